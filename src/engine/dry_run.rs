//! The workload that advances a plan as far as the caches' records allow, without changing the store.

use super::{
    context::BuildContext,
    plan::{Plan, Status, Task},
    scheduler::{ReadyStage, Resource, Work, Workload, run_workload},
    sources::list_unverified_sources,
};
use crate::{
    cache::SignedRecord,
    model::{Input, Key, StageId},
};
use anyhow::Result;
use std::collections::{BTreeMap, HashMap, HashSet};

pub struct DryRun<'a> {
    pub plan: Plan<'a>,
    /// The archive sizes of each stage that would be downloaded.
    pub download_bytes: HashMap<StageId, u64>,
    /// The sources that would be fetched only to verify them, with the keys of their source records.
    pub unverified_sources: BTreeMap<StageId, Key>,
}

pub fn plan_dry_run<'a>(context: &'a BuildContext<'a>, targets: &[Input]) -> Result<DryRun<'a>> {
    let plan = context.create_plan(targets)?;
    let unverified_sources: BTreeMap<_, _> = list_unverified_sources(context.store, &plan)?.into_iter().collect();
    let mut workload = DryRunWorkload {
        context,
        source_queries: unverified_sources.clone(),
        result: DryRun { plan, download_bytes: HashMap::new(), unverified_sources },
        sized_output_counts: HashMap::new(),
        active_stages: HashSet::new(),
    };
    run_workload(&mut workload, 1, &context.cancellation)?;
    Ok(workload.result)
}

enum Completion {
    SourceQueried {
        is_found: bool,
    },
    RecordQueried(Option<Box<SignedRecord>>),
    /// `None` if no cache has one of the archives.
    Sized(Option<u64>),
}

struct DryRunWorkload<'a> {
    context: &'a BuildContext<'a>,
    result: DryRun<'a>,
    /// The source records that have not been queried yet.
    source_queries: BTreeMap<StageId, Key>,
    /// A stage is sized again if more of its outputs become required.
    sized_output_counts: HashMap<StageId, usize>,
    /// The stages that are queued or running.
    active_stages: HashSet<StageId>,
}

impl DryRunWorkload<'_> {
    fn needs_query(&self, stage: StageId) -> bool {
        let plan = &self.result.plan;
        let needs_size = plan.get_status(stage) == Status::Downloads
            && self.sized_output_counts.get(&stage) != Some(&plan.list_missing_outputs(stage).len());
        needs_size || matches!(plan.get_task(stage), Task::QueryCache(_)) || self.source_queries.contains_key(&stage)
    }
}

impl<'a> Workload<'a> for DryRunWorkload<'a> {
    type Completion = Completion;

    fn take_ready_stages(&mut self) -> Result<Vec<ReadyStage>> {
        // Nothing is downloaded, so the plan never reports a stage with references as ready. The whole plan is scanned
        // instead, once for each batch of queries.
        if !self.active_stages.is_empty() {
            return Ok(Vec::new());
        }
        let stages = self.result.plan.stages().iter().copied();
        self.active_stages = stages.filter(|&stage| self.needs_query(stage)).collect();
        Ok(self.active_stages.iter().map(|&stage| ReadyStage::new(stage, Resource::Connection, 0)).collect())
    }

    fn start_stage(&mut self, stage: StageId) -> Result<Option<Work<'a, Completion>>> {
        let caches = self.context.caches;
        let label = self.context.graph.label(stage);
        if let Some(key) = self.source_queries.remove(&stage) {
            return Ok(Some(Box::new(move |_| Completion::SourceQueried {
                is_found: caches.find_record(&key, label).is_some(),
            })));
        }
        if let Task::QueryCache(key) = self.result.plan.get_task(stage) {
            return Ok(Some(Box::new(move |_| {
                Completion::RecordQueried(caches.find_record(&key, label).map(Box::new))
            })));
        }
        let outputs = self.result.plan.list_missing_outputs(stage);
        self.sized_output_counts.insert(stage, outputs.len());
        Ok(Some(Box::new(move |_| {
            Completion::Sized(outputs.iter().map(|output| caches.get_archive_size(output)).sum())
        })))
    }

    fn finish_stage(&mut self, stage: StageId, completion: Completion) -> Result<()> {
        self.active_stages.remove(&stage);
        let DryRun { plan, download_bytes, unverified_sources } = &mut self.result;
        match completion {
            Completion::SourceQueried { is_found: true } => {
                unverified_sources.remove(&stage);
            }
            Completion::SourceQueried { is_found: false } => {}
            Completion::RecordQueried(response) => plan.complete_query(stage, response.map(|signed| *signed))?,
            Completion::Sized(Some(bytes)) => {
                download_bytes.insert(stage, bytes);
            }
            Completion::Sized(None) => {
                download_bytes.remove(&stage);
                plan.fall_back_to_build(stage)?;
            }
        }
        (self.context.validate_plan)(plan)
    }
}

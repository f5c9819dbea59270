//! Derives roots and cache uploads from a plan.
//!
//! A cache gets the records of the whole graph, but only the archives of closures.

use super::{plan::Plan, sources::SourceIdentity};
use crate::{
    cache::{CacheRoot, PushBatch},
    model::{Input, Key, Kind, Output, Record, StageId},
    store::{Root, Store},
};
use anyhow::Result;
use std::{collections::HashSet, path::PathBuf};

/// Returns `None` unless `target` is present.
pub fn create_root(plan: &Plan, attr: &str, target: &Input, link: PathBuf, defs: Option<PathBuf>) -> Option<Root> {
    let output = plan.get_present_output(target)?;
    Some(Root {
        link,
        attr: attr.trim_end_matches('/').to_owned(),
        defs,
        output,
        keys: collect_dependency_keys(plan, target),
    })
}

/// Covers the attributes that are present. The dependencies that `includes_archives` selects get archives too.
pub fn create_push_batch<'t>(
    store: &Store,
    plan: &Plan,
    attrs: impl IntoIterator<Item = (&'t String, &'t Input)>,
    includes_archives: impl Fn(StageId) -> bool,
) -> Result<PushBatch> {
    let mut batch = PushBatch::default();
    for (attr, target) in attrs {
        let Some(output) = plan.get_present_output(target).and(plan.output(target)) else { continue };
        let mut archives = collect_closure_archives(store, plan, vec![target])?;
        for stage in plan.graph().collect_dependencies([target.stage]) {
            for (label, record) in read_stage_records(store, plan, stage)? {
                if includes_archives(stage) {
                    archives.extend(collect_stage_archives(store, plan, stage, &record)?);
                }
                batch.records.push((label, record));
            }
        }
        batch.roots.push(CacheRoot {
            attr: attr.clone(),
            output: output.clone(),
            keys: collect_dependency_keys(plan, target),
            archives: archives.iter().map(|output| output.digest).collect(),
        });
        batch.archives.extend(archives);
    }
    Ok(batch)
}

/// Creates a batch for each stage as it is committed, without repeating records.
#[derive(Default)]
pub struct PushBatchBuilder {
    included_keys: HashSet<Option<Key>>,
}

impl PushBatchBuilder {
    /// Includes the records of the stage's dependencies, which a client needs to compute its key.
    pub fn add_stage(&mut self, store: &Store, plan: &Plan, stage: StageId, record: &Record) -> Result<PushBatch> {
        let graph = plan.graph();
        let mut records = vec![(graph.label(stage).to_owned(), record.clone())];
        self.included_keys.insert(Some(record.key));
        let mut inputs = graph[stage].inputs();
        while let Some(input) = inputs.pop() {
            if self.included_keys.insert(plan.compute_key(input.stage)) {
                records.extend(read_stage_records(store, plan, input.stage)?);
                inputs.extend(graph[input.stage].inputs());
            }
        }
        Ok(PushBatch { records, archives: collect_stage_archives(store, plan, stage, record)?, roots: Vec::new() })
    }
}

/// Lists the key of the stage's source record, if that differs, and then its own key.
pub fn list_stage_keys(plan: &Plan, stage: StageId) -> impl Iterator<Item = Key> {
    let own_key = plan.compute_key(stage);
    let source_key = SourceIdentity::from_derivation(&plan.graph()[stage]).map(|identity| identity.key);
    source_key.filter(|&key| Some(key) != own_key).into_iter().chain(own_key)
}

fn collect_dependency_keys(plan: &Plan, target: &Input) -> Vec<Key> {
    let stages = plan.graph().collect_dependencies([target.stage]);
    stages.into_iter().flat_map(|stage| list_stage_keys(plan, stage)).collect()
}

/// Reads the records that the plan did not need from the store. Each is returned with the stage's label.
fn read_stage_records(store: &Store, plan: &Plan, stage: StageId) -> Result<Vec<(String, Record)>> {
    let mut records = Vec::new();
    for key in list_stage_keys(plan, stage) {
        let record = match plan.record(stage) {
            Some(record) if record.key == key => Some(record.clone()),
            _ => store.records().read_record(&key)?,
        };
        records.extend(record.map(|record| (plan.graph().label(stage).to_owned(), record)));
    }
    Ok(records)
}

fn collect_stage_archives(store: &Store, plan: &Plan, stage: StageId, record: &Record) -> Result<Vec<Output>> {
    let mut archives = collect_closure_archives(store, plan, plan.graph()[stage].refs())?;
    for output in record.outputs.values() {
        if needs_archive(store, plan, stage, output)? {
            archives.push(output.clone());
        }
    }
    Ok(archives)
}

fn collect_closure_archives<'a>(store: &Store, plan: &Plan<'a>, mut pending: Vec<&'a Input>) -> Result<Vec<Output>> {
    let mut visited = HashSet::new();
    let mut archives = Vec::new();
    while let Some(input) = pending.pop() {
        if let Some(output) = plan.output(input).filter(|_| visited.insert(input)) {
            if needs_archive(store, plan, input.stage, output)? {
                archives.push(output.clone());
            }
            pending.extend(plan.graph()[input.stage].refs());
        }
    }
    Ok(archives)
}

/// A client rebuilds a merge from its parts, so each file is transferred once.
fn needs_archive(store: &Store, plan: &Plan, stage: StageId, output: &Output) -> Result<bool> {
    Ok(!matches!(plan.graph()[stage].kind, Kind::Merge(_)) && store.outputs().acquire_for_use(&output.compute_id())?)
}

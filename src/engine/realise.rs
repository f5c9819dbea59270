//! The workload that makes targets present, by querying caches, downloading and building.

use super::{
    build::{BuildResult, build_stage},
    context::BuildContext,
    download::{DownloadRequest, download_stage},
    estimate::DurationEstimator,
    event::Event,
    failure::{Failure, FailureCause},
    plan::{Plan, Status, Task, is_always_built_locally},
    scheduler::{ReadyStage, Resource, Work, Workload, run_workload},
    verify_sources::verify_sources,
};
use crate::{
    cache::SignedRecord,
    model::{Diagnostic, Input, Record, StageId},
    store::{BuildConditions, BuildLockAttempt, Store},
};
use anyhow::{Context, Result};
use std::{
    collections::{BTreeSet, HashSet},
    sync::mpsc,
    time::Duration,
};

/// One sync covers all the commits of this interval.
const FLUSH_INTERVAL: Duration = Duration::from_millis(500);
/// A download of this size is synced at once, in parallel with the remaining downloads.
const MIN_EAGER_FLUSH_BYTES: u64 = 4 << 20;

pub struct Outcome<'a> {
    pub plan: Plan<'a>,
    /// The stages whose scripts ran, in order of completion.
    pub built: Vec<StageId>,
    /// The stages that were downloaded from a cache.
    pub substituted: BTreeSet<StageId>,
    pub failures: Vec<Failure>,
}

/// Makes `targets` present in the store. The caller must flush the store afterwards.
pub fn realise_targets<'a>(context: &'a BuildContext<'a>, targets: &[Input]) -> Result<Outcome<'a>> {
    let mut targets = targets.to_vec();
    let mut plan = context.create_plan(&targets)?;
    let verification = verify_sources(context, &plan)?;
    if !verification.failures.is_empty() {
        // A target may be present and yet be built from another source than its recipe names.
        let is_failed = |stage| verification.failures.iter().any(|failure| failure.stage == stage);
        let is_affected =
            |target: &Input| context.graph.collect_dependencies([target.stage]).into_iter().any(is_failed);
        targets.retain(|target| context.options.keep_going && !is_affected(target));
    }
    if verification.has_changed_store || !verification.failures.is_empty() {
        context.store.flush()?;
        plan = context.create_plan(&targets)?;
    }

    let mut outcome = Outcome { plan, built: Vec::new(), substituted: BTreeSet::new(), failures: Vec::new() };
    while outcome.plan.unfinished_stages().next().is_some() && !execute_plan(context, &mut outcome)? {
        context.store.flush()?;
        outcome.plan = context.create_plan(&targets)?;
        if !outcome.failures.is_empty() {
            break;
        }
    }
    if targets.iter().any(|target| outcome.plan.get_present_output(target).is_some()) {
        import_cached_records(context.store, &mut outcome.plan)?;
    }
    for id in outcome.plan.list_present_outputs() {
        context.store.outputs().update_last_use(&id);
    }
    outcome.failures.extend(verification.failures);
    Ok(outcome)
}

/// Adds the cached records that needed no download to the store, so that later plans need no cache for them.
fn import_cached_records(store: &Store, plan: &mut Plan) -> Result<()> {
    for signed in plan.take_cached_records() {
        // Another process may have built the stage in the meantime.
        if store.records().read_record(&signed.record.key)?.is_none() {
            signed.add_to_store(store)?;
        }
    }
    Ok(())
}

/// Returns false if the plan became invalid, and must be created again.
fn execute_plan<'a>(context: &'a BuildContext<'a>, outcome: &mut Outcome<'a>) -> Result<bool> {
    let conditions = context.options.resolve_conditions(&(context.measure_machine)());
    std::thread::scope(|scope| {
        let (flush_trigger, flush_requests) = mpsc::sync_channel(1);
        scope.spawn(move || {
            while flush_requests.recv_timeout(FLUSH_INTERVAL) != Err(mpsc::RecvTimeoutError::Disconnected) {
                // The caller's flush reports the error.
                if context.store.flush().is_err() {
                    context.cancellation.cancel();
                }
            }
        });
        let mut workload = RealiseWorkload {
            context,
            conditions,
            estimate: DurationEstimator::new(context.store, &outcome.plan)?,
            outcome,
            flush_trigger,
            reported_locks: HashSet::new(),
            is_executor_checked: false,
            has_cached_records: false,
            is_plan_valid: true,
        };
        run_workload(&mut workload, conditions.jobs, &context.cancellation)?;
        Ok(workload.is_plan_valid)
    })
}

enum Completion {
    Queried(Option<Box<SignedRecord>>),
    /// Whether the caches had all the missing outputs.
    Downloaded(Result<bool>),
    Built(Result<BuildResult, FailureCause>),
}

struct RealiseWorkload<'a, 'outcome> {
    context: &'a BuildContext<'a>,
    conditions: BuildConditions,
    outcome: &'outcome mut Outcome<'a>,
    estimate: DurationEstimator,
    /// Wakes the flush thread, which exits when this is dropped.
    flush_trigger: mpsc::SyncSender<()>,
    reported_locks: HashSet<StageId>,
    is_executor_checked: bool,
    /// The plan has records from a cache that are not in the store.
    has_cached_records: bool,
    is_plan_valid: bool,
}

impl<'a> Workload<'a> for RealiseWorkload<'a, '_> {
    type Completion = Completion;

    fn take_ready_stages(&mut self) -> Result<Vec<ReadyStage>> {
        if self.context.options.no_build && !self.context.cancellation.is_cancelled() {
            self.reject_forbidden_build();
        }
        let plan = &mut self.outcome.plan;
        let stages = plan.take_ready_stages();
        let describe_stage = |stage| {
            let resource = match plan.get_task(stage) {
                Task::Build => Resource::for_building(&self.context.graph[stage]),
                Task::QueryCache(_) | Task::Download => Resource::Connection,
            };
            ReadyStage::new(stage, resource, self.estimate.critical_path_ms(stage))
        };
        Ok(stages.into_iter().map(describe_stage).collect())
    }

    fn start_stage(&mut self, stage: StageId) -> Result<Option<Work<'a, Completion>>> {
        let context = self.context;
        let task = self.outcome.plan.get_task(stage);
        if let Task::QueryCache(key) = task {
            let label = context.graph.label(stage);
            return Ok(Some(Box::new(move |_| {
                Completion::Queried(context.caches.find_record(&key, label).map(Box::new))
            })));
        }
        if task == Task::Build {
            self.prepare_build(stage)?;
        }
        let plan = &self.outcome.plan;
        let key = plan.compute_key(stage).context("a ready stage has no key")?;
        let lock = match context.store.try_lock_build(&key)? {
            BuildLockAttempt::Acquired(lock) => lock,
            BuildLockAttempt::HeldBy(process) => {
                if process != std::process::id() && self.reported_locks.insert(stage) {
                    (context.observer)(&Event::Waiting { stage, process });
                }
                return Ok(None);
            }
        };
        if task == Task::Download {
            let outputs = plan.list_missing_outputs(stage);
            let request = DownloadRequest { stage, outputs, cached_record: plan.cached_record(stage).cloned() };
            return Ok(Some(Box::new(move |_| Completion::Downloaded(download_stage(context, &request, lock)))));
        }
        let job = plan.create_job(stage)?;
        let conditions = self.conditions;
        self.estimate.record_start(stage);
        Ok(Some(Box::new(move |connect| Completion::Built(build_stage(context, &job, lock, conditions, connect)))))
    }

    fn finish_stage(&mut self, stage: StageId, completion: Completion) -> Result<()> {
        let plan = &mut self.outcome.plan;
        match completion {
            Completion::Queried(response) => {
                self.has_cached_records |= response.is_some();
                plan.complete_query(stage, response.map(|signed| *signed))?;
            }
            Completion::Downloaded(Ok(true)) => {
                self.outcome.substituted.insert(stage);
                let record = plan.record(stage).context("a downloaded stage has no record")?.clone();
                if record.outputs.values().any(|output| output.size >= MIN_EAGER_FLUSH_BYTES) {
                    let _ = self.flush_trigger.try_send(());
                }
                self.accept_record(stage, record)?;
            }
            Completion::Downloaded(Ok(false)) => plan.fall_back_to_build(stage)?,
            Completion::Built(Ok(BuildResult { record, is_built_here })) => {
                if is_built_here && self.context.graph[stage].is_script() {
                    self.outcome.built.push(stage);
                    (self.context.observer)(&Event::Committed { stage, record: &record, plan });
                }
                self.accept_record(stage, record)?;
            }
            Completion::Downloaded(Err(error)) => self.record_failure(stage, error.into()),
            Completion::Built(Err(cause)) => self.record_failure(stage, cause),
        }
        (self.context.validate_plan)(&self.outcome.plan)
    }

    fn is_draining(&self) -> bool {
        !self.is_plan_valid
    }

    fn report_progress(&self) {
        let plan = &self.outcome.plan;
        (self.context.observer)(&Event::Remaining {
            stage_count: plan.unfinished_stages().count(),
            time: self.estimate.compute_remaining_time(plan, self.conditions.jobs),
            is_complete: self.estimate.is_complete(plan),
        });
    }
}

impl RealiseWorkload<'_, '_> {
    fn reject_forbidden_build(&mut self) {
        let plan = &self.outcome.plan;
        let is_forbidden = |&stage: &StageId| {
            plan.get_status(stage) == Status::Builds && !is_always_built_locally(&plan.graph()[stage])
        };
        if let Some(stage) = plan.unfinished_stages().rfind(is_forbidden) {
            let diagnostic = Diagnostic::failure("no cache provides it, and --no-build forbids building it")
                .hint("check --from and --trust, and that the cache was filled from the same definitions");
            self.outcome.failures.push(Failure { stage, cause: FailureCause::Other(diagnostic.into()) });
            self.context.cancellation.cancel();
        }
    }

    fn prepare_build(&mut self, stage: StageId) -> Result<()> {
        let graph = self.context.graph;
        let plan = &mut self.outcome.plan;
        // Check before the first source is fetched, so that an unavailable sandbox is reported before any download.
        if Resource::for_building(&graph[stage]) == Resource::Connection
            && !std::mem::replace(&mut self.is_executor_checked, true)
            && plan
                .unfinished_stages()
                .any(|stage| graph[stage].is_script() && plan.get_status(stage) != Status::Downloads)
        {
            self.context.executor.check_availability()?;
        }
        // A later command needs the records of the inputs to compute this stage's key and find its log.
        if graph[stage].is_script() && std::mem::take(&mut self.has_cached_records) {
            import_cached_records(self.context.store, plan)?;
        }
        Ok(())
    }

    fn accept_record(&mut self, stage: StageId, record: Record) -> Result<()> {
        if !self.outcome.plan.complete_stage(stage, record)? {
            self.is_plan_valid = false;
            (self.context.observer)(&Event::NotReproducible(stage));
        }
        Ok(())
    }

    fn record_failure(&mut self, stage: StageId, cause: FailureCause) {
        // A stage that fails after cancellation was stopped by it.
        if self.context.cancellation.is_cancelled() {
            return;
        }
        self.outcome.failures.push(Failure { stage, cause });
        if !self.context.options.keep_going {
            self.context.cancellation.cancel();
        }
    }
}

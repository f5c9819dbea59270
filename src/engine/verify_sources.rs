//! The workload that obtains missing source records, from a cache or by downloading the source.

use super::{
    build::build_stage,
    context::BuildContext,
    event::Event,
    failure::{Failure, FailureCause},
    job::Job,
    plan::Plan,
    scheduler::{ReadyStage, Resource, Work, Workload, run_workload},
    sources::list_unverified_sources,
};
use crate::{
    model::{Diagnostic, Key, Kind, StageId},
    store::{BuildConditions, BuildDir, BuildLock, BuildLockAttempt},
};
use anyhow::Result;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct SourceVerification {
    pub has_changed_store: bool,
    pub failures: Vec<Failure>,
}

pub fn verify_sources(context: &BuildContext, plan: &Plan) -> Result<SourceVerification> {
    let source_keys: BTreeMap<_, _> = list_unverified_sources(context.store, plan)?.into_iter().collect();
    if source_keys.is_empty() || !context.store.is_writable() {
        source_keys.keys().for_each(|&stage| (context.observer)(&Event::SourceUnverified(stage)));
        return Ok(SourceVerification::default());
    }
    let ready = source_keys.keys().map(|&stage| ReadyStage::new(stage, Resource::Connection, 0)).collect();
    let mut workload = VerifyWorkload { context, plan, source_keys, ready, result: SourceVerification::default() };
    run_workload(&mut workload, 1, &context.cancellation)?;
    Ok(workload.result)
}

struct VerifyWorkload<'a> {
    context: &'a BuildContext<'a>,
    plan: &'a Plan<'a>,
    source_keys: BTreeMap<StageId, Key>,
    ready: Vec<ReadyStage>,
    result: SourceVerification,
}

impl<'a> Workload<'a> for VerifyWorkload<'a> {
    /// Whether a record was added to the store.
    type Completion = Result<bool, FailureCause>;

    fn take_ready_stages(&mut self) -> Result<Vec<ReadyStage>> {
        Ok(std::mem::take(&mut self.ready))
    }

    fn start_stage(&mut self, stage: StageId) -> Result<Option<Work<'a, Self::Completion>>> {
        let context = self.context;
        let source_key = self.source_keys[&stage];
        let job = self.plan.create_job(stage)?;
        let BuildLockAttempt::Acquired(lock) = context.store.try_lock_build(&job.key)? else { return Ok(None) };
        Ok(Some(Box::new(move |_| verify_source(context, &job, &source_key, lock))))
    }

    fn finish_stage(&mut self, stage: StageId, completion: Self::Completion) -> Result<()> {
        match completion {
            Ok(has_changed_store) => self.result.has_changed_store |= has_changed_store,
            Err(cause) => self.result.failures.push(Failure { stage, cause }),
        }
        Ok(())
    }

    fn report_progress(&self) {
        // Releases the build locks of finished stages. The caller's flush reports an error.
        if self.context.store.flush().is_err() {
            self.context.cancellation.cancel();
        }
    }
}

fn verify_source(context: &BuildContext, job: &Job, source_key: &Key, lock: BuildLock) -> Result<bool, FailureCause> {
    if let Some(signed) = context.caches.find_record(source_key, context.graph.label(job.stage)) {
        signed.add_to_store(context.store)?;
        return Ok(true);
    }
    if matches!(&context.graph[job.stage].kind, Kind::Fetch(fetch) if !context.builtin_executor.fetcher.is_reachable(fetch))
    {
        (context.observer)(&Event::SourceUnverified(job.stage));
        return Ok(false);
    }
    if context.options.no_build {
        let message = "no cache has seen this file name with this SHA-256, and --no-build forbids downloading it";
        let hint = "check that the SHA-256 belongs to the URL, and that the cache was filled from the same definitions";
        return Err(FailureCause::Other(Diagnostic::failure(message).hint(hint).into()));
    }
    // A `fetch` runs no script, so it ignores the conditions and the jobserver.
    build_stage(context, job, lock, BuildConditions { jobs: 1, build_dir: BuildDir::Disk }, &drop)?;
    Ok(true)
}

//! The workload that runs stages again under varied conditions, and commits nothing.

use super::{
    build::{Attempt, report_stage, run_action, stage_builtin},
    context::BuildContext,
    job::Job,
    plan::Plan,
    scheduler::{ReadyStage, Resource, Work, Workload, run_workload},
    variation::{Factor, vary_action, vary_conditions},
};
use crate::{
    model::{Action, Hash, Input, StageId},
    store::{BuildConditions, StagingDirectory},
};
use anyhow::{Context, Result};
use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

/// File timestamps come from a clock that lags by up to one kernel tick.
const KERNEL_TICK: Duration = Duration::from_millis(10);

pub enum Rebuild {
    Script(Box<Action>, Attempt),
    /// The tree digest of the only output.
    Builtin(Hash),
}

/// Runs `stages` in parallel, and passes each result to `receive_result`. `libraries` is the stage of `check.star`.
pub fn rebuild_stages(
    context: &BuildContext,
    plan: &Plan,
    stages: &[StageId],
    factors: &[Factor],
    libraries: &Input,
    receive_result: &mut dyn FnMut(StageId, Result<Rebuild>),
) -> Result<()> {
    let machine = (context.measure_machine)();
    let default_conditions = context.options.resolve_conditions(&machine);
    let available =
        BuildConditions { build_dir: machine.choose_build_dir(default_conditions.jobs), ..default_conditions };
    let mut job_count = 1;
    let mut tasks: BTreeMap<_, Work<_>> = BTreeMap::new();
    for &stage in stages {
        let job = plan.create_job(stage)?;
        if !context.graph[stage].is_script() {
            tasks.insert(stage, Box::new(move |_| rebuild_builtin(context, &job)));
            continue;
        }
        let last_build = context.store.history().read_last_build(context.graph.label(stage))?;
        let original = last_build.filter(|build| build.fields == job.key_fields).map(|build| build.conditions);
        let conditions = vary_conditions(original.unwrap_or(default_conditions), factors, available);
        job_count = job_count.max(conditions.jobs);
        let mut action = Box::new(job.create_action(context.graph, context.options.default_timeouts)?);
        vary_action(&mut action, factors, plan.get_present_output(libraries).context("check.star was not built")?);
        let work: Work<_> = Box::new(move |connect| {
            let attempt = report_stage(context, stage, || run_action(context, stage, &action, conditions, connect))?;
            Ok(Rebuild::Script(action, attempt))
        });
        tasks.insert(stage, work);
    }
    if stages.iter().any(|&stage| context.graph[stage].is_script()) {
        wait_for_next_second()?;
    }
    let ready = stages.iter().map(|&stage| ReadyStage::new(stage, Resource::JobToken, 0)).collect();
    let job_count = job_count.min(context.options.jobs.unwrap_or_else(|| machine.compute_max_job_count()));
    run_workload(&mut RebuildWorkload { ready, tasks, receive_result }, job_count, &context.cancellation)
}

fn rebuild_builtin(context: &BuildContext, job: &Job) -> Result<Rebuild> {
    let staging = StagingDirectory::new(context.store)?;
    Ok(Rebuild::Builtin(stage_builtin(context, job, &staging)?.tree().compute_digest()))
}

/// File timestamps come from the real clock, so that must differ from the original build's too.
fn wait_for_next_second() -> Result<()> {
    let fraction = Duration::from_nanos(SystemTime::UNIX_EPOCH.elapsed()?.subsec_nanos().into());
    std::thread::sleep(Duration::from_secs(1) - fraction + KERNEL_TICK);
    Ok(())
}

struct RebuildWorkload<'a, 'receiver> {
    ready: Vec<ReadyStage>,
    tasks: BTreeMap<StageId, Work<'a, Result<Rebuild>>>,
    receive_result: &'receiver mut dyn FnMut(StageId, Result<Rebuild>),
}

impl<'a> Workload<'a> for RebuildWorkload<'a, '_> {
    type Completion = Result<Rebuild>;

    fn take_ready_stages(&mut self) -> Result<Vec<ReadyStage>> {
        Ok(std::mem::take(&mut self.ready))
    }

    fn start_stage(&mut self, stage: StageId) -> Result<Option<Work<'a, Self::Completion>>> {
        self.tasks.remove(&stage).context("a stage was started twice").map(Some)
    }

    fn finish_stage(&mut self, stage: StageId, completion: Self::Completion) -> Result<()> {
        (self.receive_result)(stage, completion);
        Ok(())
    }
}

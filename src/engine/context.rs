//! The options and services that one run of the engine uses.

use super::{event::Observer, plan::Plan};
use crate::{
    cache::Caches,
    executor::{BuiltinExecutor, Cancellation, Executor, Machine},
    model::{Graph, Input, Key, StageId, TimeLimits},
    store::{BuildConditions, BuildDir, KeptStage, Store},
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// The default is as many as the machine's cores and memory allow.
    pub jobs: Option<usize>,
    /// The default is memory if enough is available.
    pub build_dir: Option<BuildDir>,
    pub keep_going: bool,
    pub keep_failed: bool,
    pub offline: bool,
    /// Fail instead of running a script, or fetching or unpacking a source.
    pub no_build: bool,
    /// The timeouts of stages that set none.
    pub default_timeouts: TimeLimits,
    /// The user's definitions. Labels are unique only within one project, so a kept directory records this too.
    pub defs_directory: Option<PathBuf>,
}

impl BuildOptions {
    pub(super) fn resolve_conditions(&self, machine: &Machine) -> BuildConditions {
        let jobs = self.jobs.unwrap_or_else(|| machine.compute_default_job_count());
        // A build directory in memory disappears with its sandbox, so it cannot be kept.
        let build_dir = if self.keep_failed { Some(BuildDir::Disk) } else { self.build_dir };
        BuildConditions { jobs, build_dir: build_dir.unwrap_or_else(|| machine.choose_build_dir(jobs)) }
    }
}

pub struct BuildContext<'a> {
    pub graph: &'a Graph,
    pub store: &'a Store,
    pub options: &'a BuildOptions,
    pub executor: &'a dyn Executor,
    pub builtin_executor: &'a BuiltinExecutor<'a>,
    pub caches: &'a Caches<'a>,
    pub observer: Observer<'a>,
    /// Called whenever the plan may have gained records. An error ends the run.
    pub validate_plan: &'a (dyn Fn(&Plan) -> Result<()> + Sync),
    pub measure_machine: fn() -> Machine,
    pub cancellation: Cancellation,
}

impl<'a> BuildContext<'a> {
    pub(super) fn create_plan(&self, targets: &[Input]) -> Result<Plan<'a>> {
        let plan = Plan::with_caches(self.graph, self.store, targets, !self.caches.is_empty())?;
        (self.validate_plan)(&plan)?;
        Ok(plan)
    }

    pub(super) fn identify_kept_stage(&self, stage: StageId, key: Key) -> KeptStage {
        KeptStage { label: self.graph.label(stage).into(), key, defs: self.options.defs_directory.clone() }
    }
}

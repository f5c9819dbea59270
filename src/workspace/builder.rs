//! Assembles the engine for an operation: its options, executors, caches and pin check.

use super::{
    caches::CacheSelection,
    evaluation::{Evaluation, evaluate_attrs, get_built_output},
    pins::check_pins,
    progress::EventTranslator,
    state::Workspace,
};
use crate::{
    cache::Caches,
    diagnosis::Diagnoser,
    engine::{BuildContext, BuildOptions, Event, Failure, Observer, Plan, realise_targets},
    executor::{BuiltinExecutor, Machine, SandboxedExecutor},
    fetch::{DEBIAN_MIRRORS, Fetcher},
    model::{Graph, Input, OutputId, TimeLimits},
    store::{BuildDir, Store},
};
use anyhow::{Context, Result};
use std::{num::NonZeroU16, path::PathBuf, time::Duration};

/// The options of every operation that may build or download. `None` selects the settings' value or the default.
#[derive(Clone, Default)]
pub struct BuildSettings {
    /// How many compilers may run at once, over all stages.
    pub jobs: Option<NonZeroU16>,
    /// Where build directories are created.
    pub build_dir: Option<BuildDir>,
    /// Use no network.
    pub offline: bool,
    /// Fail if no cache provides what is missing.
    pub no_build: bool,
    /// After a failure, build the stages that do not depend on it.
    pub keep_going: bool,
    /// Keep the build directory of a stage that fails.
    pub keep_failed: bool,
    /// The limit on the duration of a stage that sets none.
    pub timeout: Option<Duration>,
    /// The limit on the time without output, for a stage that sets none.
    pub max_silence: Option<Duration>,
    /// The URLs from which Debian's files are downloaded when apt cannot provide them.
    pub debian_mirrors: Option<Vec<String>>,
    /// The caches to download from, and the keys to trust.
    pub caches: CacheSelection,
}

pub struct Builder<'a> {
    pub workspace: &'a Workspace,
    pub store: &'a Store,
    pub settings: &'a BuildSettings,
}

impl Builder<'_> {
    /// Calls `operation` with the engine. However it ends, the finished stages are flushed to the store.
    pub fn run_engine<T>(
        &self,
        evaluation: &Evaluation,
        operation: impl for<'c> FnOnce(&'c BuildContext<'c>) -> Result<T>,
    ) -> Result<T> {
        self.run_engine_with_subscriber(evaluation, &|_| {}, operation)
    }

    pub fn run_engine_with_subscriber<T>(
        &self,
        evaluation: &Evaluation,
        subscriber: Observer,
        operation: impl for<'c> FnOnce(&'c BuildContext<'c>) -> Result<T>,
    ) -> Result<T> {
        let Self { workspace, store, settings } = *self;
        let options = self.resolve_options();
        limit_thread_pool(options.jobs)?;
        let warn = |text| workspace.report_warning(text);
        let caches = Caches::new(settings.caches.resolve_options(&workspace.settings, store, options.offline)?, &warn)?;
        let translator = EventTranslator::new(&evaluation.graph);
        let observer = |event: &Event| {
            subscriber(event);
            if let Some(event) = translator.translate_event(event) {
                workspace.frontend.report_progress(event);
            }
        };
        let mut operation = Some(operation);
        let mut result = None;
        workspace.frontend.supervise_run(&|| store.flush(), &mut || {
            let fetcher = Fetcher::new(store, self.resolve_debian_mirrors(), options.offline);
            let context = BuildContext {
                graph: &evaluation.graph,
                store,
                options: &options,
                executor: &SandboxedExecutor::new(store),
                builtin_executor: &BuiltinExecutor { store, fetcher },
                caches: &caches,
                observer: &observer,
                validate_plan: &|plan| check_pins(&evaluation.pins, plan),
                measure_machine: Machine::measure,
                cancellation: Default::default(),
            };
            result = operation.take().map(|operation| operation(&context)).map(|result| store.flush().and(result));
        })?;
        result.context("the frontend did not start the build")?
    }

    /// The store must have been flushed, which [`Self::run_engine`] does.
    pub fn describe_failures(&self, graph: &Graph, failures: Vec<Failure>) -> Vec<anyhow::Error> {
        let diagnoser = Diagnoser {
            graph,
            store: self.store,
            load_defs: &|| self.workspace.load_defs(),
            warn: &|text| self.workspace.report_warning(text),
        };
        failures.into_iter().map(|failure| diagnoser.describe_failure(failure)).collect()
    }

    /// Builds or downloads attributes, for an operation that uses them.
    pub fn realise_attrs(&self, attrs: &[impl AsRef<str>]) -> Result<Vec<OutputId>> {
        self.realise_evaluation(&evaluate_attrs(self.workspace, attrs)?)
    }

    /// Like [`Self::realise_attrs`] for one attribute. Returns its directory.
    pub fn realise_path(&self, attr: &str) -> Result<PathBuf> {
        Ok(self.store.output_path(&self.realise_attrs(&[attr])?[0]))
    }

    pub fn realise_evaluation(&self, evaluation: &Evaluation) -> Result<Vec<OutputId>> {
        self.realise_inputs(evaluation, &evaluation.targets, |plan| {
            let get_output = |target| get_built_output(plan, target, evaluation.graph.label(target.stage));
            evaluation.targets.iter().map(get_output).collect()
        })
    }

    /// Fails if any stage does. Otherwise, returns the result of `read_plan` on the finished plan.
    pub fn realise_inputs<T>(
        &self,
        evaluation: &Evaluation,
        inputs: &[Input],
        read_plan: impl FnOnce(&Plan) -> Result<T>,
    ) -> Result<T> {
        let (result, failures) = self.run_engine(evaluation, |context| {
            let outcome = realise_targets(context, inputs)?;
            Ok((read_plan(&outcome.plan), outcome.failures))
        })?;
        let mut errors = self.describe_failures(&evaluation.graph, failures);
        let last_error = errors.pop();
        errors.iter().for_each(|error| self.workspace.report_error(error));
        last_error.map_or(result, Err)
    }

    fn resolve_options(&self) -> BuildOptions {
        let requested = self.settings;
        let configured = &self.workspace.settings;
        BuildOptions {
            jobs: requested.jobs.or(configured.jobs).map(|jobs| jobs.get().into()),
            build_dir: requested.build_dir.or(configured.build_dir),
            keep_going: requested.keep_going,
            keep_failed: requested.keep_failed,
            offline: requested.offline,
            no_build: requested.no_build,
            default_timeouts: TimeLimits { total: requested.timeout, silence: requested.max_silence },
            defs_directory: self.workspace.resolve_defs_directory(),
        }
    }

    fn resolve_debian_mirrors(&self) -> Vec<String> {
        let mirrors = self.settings.debian_mirrors.as_ref().or(self.workspace.settings.debian_mirrors.as_ref());
        mirrors.cloned().unwrap_or_else(|| DEBIAN_MIRRORS.map(String::from).into())
    }
}

/// Limits hashing and unpacking to the requested job count.
fn limit_thread_pool(job_count: Option<usize>) -> Result<()> {
    if let Some(job_count) = job_count {
        let thread_count = job_count.min(std::thread::available_parallelism()?.get());
        // This fails if the pool has already been used, and it then keeps its size.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build_global();
    }
    Ok(())
}

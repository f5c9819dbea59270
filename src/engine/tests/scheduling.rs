use super::{
    fake_executor::{FakeExecutor, InjectedFailures},
    graphs::{GraphShape, create_config, create_targets, generate_shapes},
};
use crate::{
    cache::Caches,
    engine::{BuildContext, BuildOptions, FailureCause, realise_targets},
    executor::{BuiltinExecutor, ExecutionFailure, Machine},
    fetch::Fetcher,
    filesystem::remove_tree,
    model::OutputId,
    store::Store,
};
use proptest::prelude::*;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

/// In memory, because every run syncs the store's file system.
struct TemporaryStore(PathBuf);

impl TemporaryStore {
    fn new() -> Self {
        Self(tempfile::tempdir_in("/dev/shm").unwrap().keep())
    }
}

impl Drop for TemporaryStore {
    fn drop(&mut self) {
        remove_tree(&self.0).unwrap();
    }
}

struct RunSummary {
    outputs: BTreeMap<usize, OutputId>,
    built: BTreeSet<usize>,
    failed: BTreeSet<usize>,
    executions: Vec<usize>,
}

/// Realises every stage, and checks the invariants that hold for any run.
fn realise_all(
    store: &TemporaryStore,
    shape: &GraphShape,
    options: &BuildOptions,
    failures: InjectedFailures,
) -> RunSummary {
    let store = Store::open(&store.0).unwrap();
    let graph = shape.create_graph(None);
    let executor = FakeExecutor::new(&store, failures);
    let context = BuildContext {
        graph: &graph,
        store: &store,
        options,
        executor: &executor,
        builtin_executor: &BuiltinExecutor { store: &store, fetcher: Fetcher::new(&store, Vec::new(), true) },
        caches: &Caches::default(),
        observer: &|_| {},
        validate_plan: &|_| Ok(()),
        measure_machine: || Machine { cores: 4, memory: 64 << 30 },
        cancellation: Default::default(),
    };
    let targets = create_targets(&(0..shape.0.len()).collect());
    let outcome = realise_targets(&context, &targets).unwrap();
    store.flush().unwrap();

    assert!(executor.max_running_count.load(std::sync::atomic::Ordering::SeqCst) <= options.jobs.unwrap());
    for failure in &outcome.failures {
        let FailureCause::Action(failed) = &failure.cause else { panic!("{failure:?}") };
        assert!(matches!(failed.failure, ExecutionFailure::Exit { .. }), "{failure:?}");
    }
    let present = targets.iter().filter_map(|target| Some((target.stage.0, outcome.plan.get_present_output(target)?)));
    let executions = executor.executions.lock().clone();
    RunSummary {
        outputs: present.collect(),
        built: outcome.built.iter().map(|stage| stage.0).collect(),
        failed: outcome.failures.iter().map(|failure| failure.stage.0).collect(),
        executions,
    }
}

fn create_options(job_count: usize, keep_going: bool) -> BuildOptions {
    BuildOptions { jobs: Some(job_count), keep_going, ..Default::default() }
}

proptest! {
    #![proptest_config(create_config(48))]

    #[test]
    fn keep_going_builds_exactly_the_stages_that_depend_on_no_failure(
        shape in generate_shapes(),
        choices in prop::collection::vec(any::<usize>(), 0..3),
        job_count in 1..5usize,
    ) {
        let exits = shape.select_stages(&choices);
        let is_blocked = |&index: &usize| !shape.collect_reachable(&shape.0[index], |_| true).is_disjoint(&exits);
        let runnable: BTreeSet<_> = (0..shape.0.len()).filter(|index| !is_blocked(index)).collect();
        let failures = InjectedFailures { exits: exits.clone(), ..Default::default() };
        let mut run = realise_all(&TemporaryStore::new(), &shape, &create_options(job_count, true), failures);
        assert_eq!(run.built, &runnable - &exits);
        assert_eq!(run.failed, &runnable & &exits);
        run.executions.sort();
        assert_eq!(run.executions, Vec::from_iter(runnable));
    }

    #[test]
    fn a_run_that_resumes_after_a_failure_equals_a_serial_one(
        shape in generate_shapes(),
        choices: [usize; 2],
        job_count in 1..5usize,
    ) {
        let expected = realise_all(&TemporaryStore::new(), &shape, &create_options(1, false), Default::default());
        let store = TemporaryStore::new();
        let options = create_options(job_count, false);
        let failures = InjectedFailures { exits: shape.select_stages(&choices), ..Default::default() };
        let failed_run = realise_all(&store, &shape, &options, failures.clone());
        assert_eq!(failed_run.failed.len(), 1);
        assert!(failed_run.failed.is_subset(&failures.exits));

        let resumed_run = realise_all(&store, &shape, &options, Default::default());
        assert!(resumed_run.built.is_disjoint(&failed_run.built));
        assert_eq!(resumed_run.outputs, expected.outputs);
        assert_eq!(resumed_run.outputs.len(), shape.0.len());
    }

    #[test]
    fn a_stage_that_fills_its_memory_runs_once_more_on_disk(shape in generate_shapes(), choices: [usize; 2]) {
        let out_of_space = shape.select_stages(&choices);
        let failures = InjectedFailures { out_of_space: out_of_space.clone(), ..Default::default() };
        let run = realise_all(&TemporaryStore::new(), &shape, &create_options(3, false), failures);
        assert_eq!(run.outputs.len(), shape.0.len());
        assert_eq!(run.executions.len(), shape.0.len() + out_of_space.len());
    }
}

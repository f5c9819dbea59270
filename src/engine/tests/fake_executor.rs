//! An executor that starts no process, with injected failures.

use crate::{
    executor::{ExecutionContext, ExecutionFailure, Executor, StagedOutput, StagedOutputs, Step},
    model::{Action, Blob, Name, Node, Tree, TreePath},
    store::{BuildDir, Store},
};
use parking_lot::Mutex;
use std::{
    collections::BTreeSet,
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

#[derive(Clone, Default)]
pub struct InjectedFailures {
    pub exits: BTreeSet<usize>,
    /// These stages fail unless their build directory is on disk.
    pub out_of_space: BTreeSet<usize>,
}

pub struct FakeExecutor<'a> {
    store: &'a Store,
    failures: InjectedFailures,
    running_count: AtomicUsize,
    pub max_running_count: AtomicUsize,
    /// The index of each stage that was executed.
    pub executions: Mutex<Vec<usize>>,
}

impl<'a> FakeExecutor<'a> {
    pub fn new(store: &'a Store, failures: InjectedFailures) -> Self {
        Self { store, failures, running_count: 0.into(), max_running_count: 0.into(), executions: Mutex::default() }
    }

    /// The output contains the stage's index and a hash of its inputs' files.
    fn write_output(&self, index: usize, action: &Action, context: &ExecutionContext) -> anyhow::Result<StagedOutput> {
        let mut hasher = blake3::Hasher::new();
        for input in action.mounts.values() {
            hasher.update(&fs_err::read(self.store.output_path(&input.output).join("text"))?);
        }
        let text = format!("{index} {}", hasher.finalize());
        let directory = context.work_directory.join("out");
        fs_err::create_dir(&directory)?;
        fs_err::write(directory.join("text"), &text)?;
        let mut tree = Tree::default();
        tree.insert(TreePath::new("text")?, Node::File(Blob::of(text.as_bytes(), false)))?;
        Ok(StagedOutput { directory, tree, unstripped_size: 0 })
    }
}

impl Executor for FakeExecutor<'_> {
    fn execute_action(&self, action: &Action, context: &ExecutionContext) -> Result<StagedOutputs, ExecutionFailure> {
        // A remote executor would receive the action in serialised form.
        let action: Action = serde_json::from_slice(&serde_json::to_vec(action).unwrap()).unwrap();
        let index = action.script.split(' ').next().unwrap().parse().unwrap();
        self.executions.lock().push(index);
        self.max_running_count.fetch_max(self.running_count.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        // Gives the executions that the scheduler has started together time to overlap.
        std::thread::sleep(Duration::from_millis(1));
        let output = self.write_output(index, &action, context);
        self.running_count.fetch_sub(1, Ordering::SeqCst);

        if self.failures.out_of_space.contains(&index) && context.conditions.build_dir == BuildDir::Memory {
            return Err(ExecutionFailure::OutOfSpace { capacity: 0 });
        }
        if self.failures.exits.contains(&index) {
            let status = ExitStatus::from_raw(1 << 8);
            return Err(ExecutionFailure::Exit { step: Step::Build, status, failed_checks: Vec::new() });
        }
        let outputs = [(Name::out(), output?)].into();
        Ok(StagedOutputs { outputs, cpu_time: Duration::ZERO, conditions: context.conditions })
    }

    fn check_availability(&self) -> anyhow::Result<()> {
        Ok(())
    }
}

use crate::{
    engine::{DebugDirectory, DebugTarget, prepare_debug_target},
    executor::run_shell,
    store::{KeptDirectory, Store},
    workspace::{
        builder::{BuildSettings, Builder},
        evaluation::{evaluate_attrs, require_script},
        state::Workspace,
    },
};
use anyhow::Result;
use std::{os::fd::OwnedFd, path::Path, process::ExitStatus};

/// A stage's sandbox, with its inputs in the store. Nothing that is created in it is committed.
pub struct DebugSandbox {
    /// Declared first, so that its directory is removed while the store is still open.
    target: DebugTarget,
    store: Store,
}

/// Realises the inputs of the script `attr`. Unless `is_fresh`, the sandbox has the files of its last kept failure.
pub fn prepare_debug(
    workspace: &Workspace,
    settings: &BuildSettings,
    attr: &str,
    is_fresh: bool,
) -> Result<DebugSandbox> {
    let evaluation = evaluate_attrs(workspace, &[attr])?;
    require_script(&evaluation, attr, "sandbox")?;
    let script = &evaluation.targets[0];
    let store = workspace.open_store()?;
    let builder = Builder { workspace, store: &store, settings };
    let inputs: Vec<_> = evaluation.graph[script.stage].inputs().into_iter().cloned().collect();
    builder.realise_inputs(&evaluation, &inputs, |_| Ok(()))?;
    let target = builder.run_engine(&evaluation, |context| prepare_debug_target(context, script, is_fresh))?;
    Ok(DebugSandbox { target, store })
}

impl DebugSandbox {
    fn get_kept_directory(&self) -> Option<&KeptDirectory> {
        match &self.target.directory {
            DebugDirectory::Kept(kept) => Some(kept),
            DebugDirectory::Empty(_) => None,
        }
    }

    /// The directory of the failure that it continues from, if any.
    pub fn kept_directory(&self) -> Option<&Path> {
        self.get_kept_directory().map(|kept| &*kept.path)
    }

    /// Whether the recipe or an input has changed since that failure.
    pub fn is_outdated(&self) -> bool {
        self.get_kept_directory().is_some_and(|kept| kept.stage.key != self.target.action.key)
    }

    /// Runs `command`, or bash if it is empty. `streams` are standard input, output and error.
    pub fn run_command(&self, streams: [OwnedFd; 3], command: &[String]) -> Result<ExitStatus> {
        let DebugTarget { action, directory, job_count } = &self.target;
        run_shell(&self.store, action, directory.path(), *job_count, streams, command)
    }
}

//! Selects the action and the directory in which a stage is debugged.

use super::{context::BuildContext, plan::Plan};
use crate::{
    model::{Action, Input},
    store::{KeptDirectory, KeptStage, ScratchDirectory},
};
use anyhow::Result;
use std::path::Path;

pub enum DebugDirectory {
    Empty(ScratchDirectory),
    /// Left by a failure with `keep_failed`.
    Kept(KeptDirectory),
}

impl DebugDirectory {
    pub fn path(&self) -> &Path {
        match self {
            Self::Empty(directory) => directory,
            Self::Kept(directory) => &directory.path,
        }
    }
}

pub struct DebugTarget {
    pub action: Action,
    pub directory: DebugDirectory,
    pub job_count: usize,
}

/// `target` must be a script whose inputs are in the store. With `is_fresh`, a kept directory is not used.
pub fn prepare_debug_target(context: &BuildContext, target: &Input, is_fresh: bool) -> Result<DebugTarget> {
    let derivation = &context.graph[target.stage];
    context.store.flush()?;
    let required: Vec<_> = derivation.inputs().into_iter().chain([target]).cloned().collect();
    let job = Plan::new(context.graph, context.store, &required)?.create_job(target.stage)?;
    let current = context.identify_kept_stage(job.stage, job.key);
    // Reuse a directory if its key matches, or if its label matches and the current key has no record.
    let is_reusable = |kept: &KeptStage| {
        let is_same_project = kept.defs.is_none() || kept.defs == current.defs;
        let is_earlier_attempt = is_same_project && kept.label == current.label && job.record.is_none();
        !is_fresh && (kept.key == current.key || is_earlier_attempt)
    };
    let directory = match context.store.kept_directories().open_newest(&derivation.name, is_reusable)? {
        Some(kept) => DebugDirectory::Kept(kept),
        None => DebugDirectory::Empty(context.store.create_scratch_directory()?),
    };
    Ok(DebugTarget {
        action: job.create_action(context.graph, context.options.default_timeouts)?,
        directory,
        job_count: context.options.resolve_conditions(&(context.measure_machine)()).jobs,
    })
}

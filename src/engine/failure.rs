//! Why a stage failed, as data. The `diagnosis` module turns it into a message.

use crate::{
    executor::ExecutionFailure,
    model::{Action, StageId},
};
use std::path::PathBuf;

#[derive(Debug)]
pub struct Failure {
    pub stage: StageId,
    pub cause: FailureCause,
}

#[derive(Debug)]
pub enum FailureCause {
    Action(Box<FailedAction>),
    Other(anyhow::Error),
}

#[derive(Debug)]
pub struct FailedAction {
    pub action: Action,
    pub failure: ExecutionFailure,
    /// In zstd. `None` if the script printed nothing.
    pub compressed_log: Option<Vec<u8>>,
    pub kept_directory: Option<PathBuf>,
    /// The action was a rebuild by `check`, whose log is in `kept_directory` and not in the store.
    pub is_rebuild: bool,
}

impl From<anyhow::Error> for FailureCause {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}

//! The interface between the engine and an executor of actions.

use super::config_log::FailedCheck;
use crate::{
    model::{Action, Name, Tree},
    sandbox::JobPipes,
    store::BuildConditions,
};
use std::{
    collections::BTreeMap,
    fmt, io,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::ExitStatus,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

pub trait Executor: Sync {
    /// Runs the script, then audits, strips and hashes its outputs. The inputs must be in the store.
    fn execute_action(&self, action: &Action, context: &ExecutionContext) -> Result<StagedOutputs, ExecutionFailure>;

    /// Fails, with the remedy, if this executor cannot run any action.
    fn check_availability(&self) -> anyhow::Result<()>;
}

/// The parameters of one execution that must not affect its outputs.
pub struct ExecutionContext<'a> {
    /// An executor that has no memory left for a build directory uses the disk instead.
    pub conditions: BuildConditions,
    /// An empty directory on the store's file system. It receives the outputs, and a build directory that is on disk.
    pub work_directory: &'a Path,
    pub cancellation: &'a Cancellation,
    /// Receives the script's standard output and standard error.
    pub write_log: &'a dyn Fn(&[u8]) -> io::Result<()>,
    /// Registers the script's `make` with the jobserver.
    pub connect_jobserver: &'a dyn Fn(JobPipes),
}

/// A flag that requests the cancellation of running tasks.
#[derive(Default)]
pub struct Cancellation(AtomicBool);

impl Cancellation {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check_cancelled(&self) -> io::Result<()> {
        if self.is_cancelled() { Err(io::Error::other("cancelled")) } else { Ok(()) }
    }
}

pub struct StagedOutputs {
    pub outputs: BTreeMap<Name, StagedOutput>,
    pub cpu_time: Duration,
    /// The conditions that the action ran under.
    pub conditions: BuildConditions,
}

/// An output that is hashed but not committed.
pub struct StagedOutput {
    /// A subdirectory of [`ExecutionContext::work_directory`].
    pub directory: PathBuf,
    pub tree: Tree,
    pub unstripped_size: u64,
}

/// The two scripts of an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Build,
    Strip,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Build => "build script",
            Self::Strip => "strip step",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeoutKind {
    Total,
    Silence,
}

#[derive(Debug, thiserror::Error)]
pub enum ExecutionFailure {
    #[error("{step} {}", describe_exit_status(*.status))]
    Exit { step: Step, status: ExitStatus, failed_checks: Vec<FailedCheck> },
    #[error("{step} {}", describe_timeout(*.kind, .limit.as_secs()))]
    Timeout { step: Step, kind: TimeoutKind, limit: Duration },
    /// The script failed after it filled a build directory in memory.
    #[error("build script filled its in-memory build directory of {} MiB", .capacity >> 20)]
    OutOfSpace { capacity: u64 },
    /// An output cannot be stored, or refers to a path that exists only in the sandbox.
    #[error("{0:#}")]
    Audit(anyhow::Error),
    #[error("cancelled")]
    Cancelled,
    /// The executor failed, not the script.
    #[error("{0:#}")]
    Infrastructure(#[from] anyhow::Error),
}

fn describe_exit_status(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with code {code}"),
        None => format!("was killed by signal {}", status.signal().unwrap_or_default()),
    }
}

fn describe_timeout(kind: TimeoutKind, seconds: u64) -> String {
    match kind {
        TimeoutKind::Total => format!("ran for more than {seconds} s (timeout = {seconds})"),
        TimeoutKind::Silence => format!("produced no output for {seconds} s (max_silence = {seconds})"),
    }
}

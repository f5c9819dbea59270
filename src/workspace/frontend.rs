//! How an operation reports progress to its caller, and how the caller protects its process.

use anyhow::Result;
use std::time::Duration;

/// The program that runs operations. Every method has a default that does nothing.
pub trait Frontend: Sync {
    /// Receives progress, from any thread.
    fn report_progress(&self, _event: ProgressEvent) {}

    /// Calls `run` once, to build or download. If the process is interrupted, `flush_store` saves the finished stages.
    fn supervise_run(&self, _flush_store: &(dyn Fn() -> Result<()> + Sync), run: &mut dyn FnMut()) -> Result<()> {
        run();
        Ok(())
    }
}

/// What is done to produce a stage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    /// Its outputs come from a cache.
    Download,
    /// Its script runs.
    Build,
    /// A source file is downloaded.
    Fetch,
    /// Archives are unpacked.
    Unpack,
    /// Outputs are combined.
    Merge,
    /// Files of the definitions are copied into the store.
    Add,
}

/// `stage` identifies a stage from its `Started` event to its `Ended` event.
#[expect(missing_docs, reason = "each variant documents its fields")]
pub enum ProgressEvent<'a> {
    /// A stage has started. `label` is its attribute or a description, and `name` is its short name.
    Started { stage: usize, activity: Activity, label: String, name: &'a str },
    /// A script has written to standard output or standard error.
    Logged { stage: usize, bytes: &'a [u8] },
    /// A download has advanced.
    Downloaded { stage: usize, bytes: u64, total: Option<u64> },
    /// A stage has ended. `build_time` is set if its script ran.
    Ended { stage: usize, build_time: Option<Duration> },
    /// An upper bound on the stages left. `time` comes from earlier builds, and is a lower bound unless `is_complete`.
    Remaining { stage_count: usize, time: Option<Duration>, is_complete: bool },
    /// Information that is part of the progress.
    Note(String),
    /// A problem that does not end the operation.
    Warning(String),
    /// A failure other than the one that the operation returns.
    Error(&'a anyhow::Error),
}

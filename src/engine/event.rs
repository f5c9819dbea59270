//! What a run reports while it is in progress. Events are emitted from any thread.

use super::{plan::Plan, variation::Factor};
use crate::model::{Record, StageId};
use std::time::Duration;

pub enum Event<'a> {
    Started(StageId),
    /// Replaces `Started` for a stage that is downloaded from a cache.
    Substituting(StageId),
    Logged(StageId, &'a [u8]),
    Downloaded {
        stage: StageId,
        bytes: u64,
        total: Option<u64>,
    },
    /// Another process holds the stage's build lock. `process` is 0 if it is in another PID namespace.
    Waiting {
        stage: StageId,
        process: u32,
    },
    Finished(StageId, Duration),
    /// The stage failed, was cancelled, or was downloaded.
    Ended(StageId),
    /// A script's outputs were committed. They are not yet flushed, and `plan` does not yet have `record`.
    Committed {
        stage: StageId,
        record: &'a Record,
        plan: &'a Plan<'a>,
    },
    /// Emitted about once a second. `time` comes from earlier builds; `is_complete` if every script has one.
    Remaining {
        stage_count: usize,
        time: Option<Duration>,
        is_complete: bool,
    },
    /// The stage filled its build directory in memory, and runs again on disk.
    RetryingOnDisk(StageId),
    /// A rebuild differs from the stage's record, and replaces it.
    NotReproducible(StageId),
    /// The caches have the script's record, but no valid archive.
    ArchiveMissing(StageId),
    /// A source has not been verified under its current file name, and the run is offline or read-only.
    SourceUnverified(StageId),
    /// `check --explain` starts a rebuild that varies this factor, or none.
    Varying(Option<Factor>),
}

pub type Observer<'a> = &'a (dyn Fn(&Event) + Sync);

//! The result of a collection.

use crate::model::OutputId;
use serde::Serialize;

/// Sizes are file lengths, with identical files counted once. The serialised form is the output of `gc --json`.
#[derive(Debug, Default, Serialize)]
pub struct GcReport {
    /// The outputs that were removed, or that a dry run would remove, referrers first.
    pub removed: Vec<OutputId>,
    /// Stale roots, records, logs, and directories that belong to no output.
    #[serde(rename = "leftovers")]
    pub orphan_count: usize,
    /// The size of the removed orphans, plus that of the removed files that no kept output shares.
    pub freed_bytes: u64,
    /// The number of outputs that remain registered.
    #[serde(rename = "kept")]
    pub kept_count: usize,
    /// The total size of the files in the remaining outputs.
    pub kept_bytes: u64,
    /// The kept outputs that only a running process needs.
    #[serde(rename = "in_use")]
    pub in_use_count: usize,
}

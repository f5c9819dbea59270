//! The options of a collection.

use std::{
    path::Path,
    time::{Duration, SystemTime},
};

/// Each option except `runtime_only` reduces what is removed.
#[derive(Clone, Debug, Default)]
pub struct GcPolicy {
    /// Compute the report without deleting files.
    pub dry_run: bool,
    /// Remove only outputs that have been unused for at least this duration.
    pub older_than: Option<Duration>,
    /// Stop removing outputs once the remaining ones total at most this many bytes.
    pub max_size: Option<u64>,
    /// Keep only the closures of roots, not their build inputs.
    pub runtime_only: bool,
}

impl GcPolicy {
    pub(super) fn is_recent(&self, last_use: SystemTime) -> bool {
        self.older_than.is_some_and(|min_age| last_use.elapsed().unwrap_or_default() < min_age)
    }

    pub(super) fn is_recently_modified(&self, path: &Path) -> bool {
        self.older_than.is_some()
            && path.symlink_metadata().and_then(|metadata| metadata.modified()).is_ok_and(|time| self.is_recent(time))
    }
}

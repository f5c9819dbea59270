//! Shrinks a cache by dropping roots, least recently pushed first. Every remaining root keeps all
//! of its files.

use super::{
    destination::{Destination, WriteLock},
    layout::{CacheRoot, Entry},
    parallel::try_for_each_parallel,
    transport::{Location, StoredEntry, Transport},
    warning::WarningHandler,
};
use crate::model::Diagnostic;
use anyhow::{Context, Result};
use serde::Serialize;
use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    time::{Duration, SystemTime},
};

/// A file that no root references may belong to a `realise --push` that is still building.
const ORPHAN_GRACE_PERIOD: Duration = Duration::from_hours(6);
const MAX_CONCURRENT_DELETIONS: usize = 8;

/// The limits that a prune enforces on a cache.
pub struct PruneOptions {
    /// The maximum total size of the kept files, in bytes.
    pub max_size: Option<u64>,
    /// A root is dropped if its last push is older than this.
    pub max_age: Option<Duration>,
    /// Compute the report without locking the cache or deleting files.
    pub dry_run: bool,
}

/// The result of a prune. The serialised form is the output of `prune --json`.
#[derive(Default, Serialize)]
pub struct PruneReport {
    /// The attributes of the kept roots, newest first.
    pub kept: Vec<String>,
    /// The attributes of the dropped roots, newest first.
    pub dropped: Vec<String>,
    /// The total size of the kept files, excluding the format file and leases.
    pub kept_bytes: u64,
    /// The total size of the files that were deleted, or that a dry run would delete.
    pub removed_bytes: u64,
    /// Counts archives, records, signatures, logs and roots.
    pub removed_files: usize,
}

pub fn prune_cache(location: &Location, options: &PruneOptions, warn: WarningHandler) -> Result<PruneReport> {
    let prune = || {
        let destination = Destination::new(location)?;
        let transport = &*destination.transport;
        transport.require_cache()?;
        if options.dry_run {
            return plan_deletions(transport, options).map(|(report, _)| report);
        }
        destination.run_locked(warn, |lock| {
            let (report, to_delete) = plan_deletions(transport, options)?;
            delete_entries(transport, lock, to_delete)?;
            Ok(report)
        })
    };
    prune().with_context(|| format!("cannot prune {location}"))
}

/// The files that are kept so far.
struct RetainedSet<'a> {
    options: &'a PruneOptions,
    file_sizes: HashMap<Entry, u64>,
    entries: HashSet<Entry>,
    total_bytes: u64,
}

impl RetainedSet<'_> {
    /// Adds all of `entries` if they are within the limits, and otherwise none.
    fn try_extend(&mut self, entries: HashSet<Entry>, age: Duration) -> bool {
        let added_bytes: u64 = entries.difference(&self.entries).filter_map(|entry| self.file_sizes.get(entry)).sum();
        let is_within_limits = self.options.max_age.is_none_or(|max_age| age <= max_age)
            && self.options.max_size.is_none_or(|max_size| self.total_bytes + added_bytes <= max_size);
        if is_within_limits {
            self.total_bytes += added_bytes;
            self.entries.extend(entries);
        }
        is_within_limits
    }
}

fn plan_deletions(transport: &dyn Transport, options: &PruneOptions) -> Result<(PruneReport, Vec<Entry>)> {
    let mut files = transport.list_entries()?;
    files.retain(|file| !matches!(file.entry, Entry::Format | Entry::Lease(_)));
    files.sort_by_key(|file| Reverse(file.modified));
    let now = SystemTime::now();
    let get_age = |file: &StoredEntry| now.duration_since(file.modified).unwrap_or_default();
    let file_sizes = files.iter().map(|file| (file.entry, file.size)).collect();
    let mut retained = RetainedSet { options, file_sizes, entries: HashSet::new(), total_bytes: 0 };
    let mut report = PruneReport::default();

    let mut referenced = HashSet::new();
    for file in files.iter().filter(|file| matches!(file.entry, Entry::Root(_))) {
        let Some(bytes) = transport.read_entry(file.entry)? else { continue };
        let root = CacheRoot::parse(file.entry, &bytes).map_err(|_| {
            Diagnostic::failure(format!("{} is corrupt, so the files that it references are unknown", file.entry))
                .hint("push its attribute again, or delete the file")
        })?;
        let entries: HashSet<_> = root.list_required_entries().chain([file.entry]).collect();
        referenced.extend(entries.iter().copied());
        if retained.try_extend(entries, get_age(file)) {
            report.kept.push(root.attr);
        } else {
            report.dropped.push(root.attr);
        }
    }
    for file in files.iter().filter(|file| !referenced.contains(&file.entry) && get_age(file) < ORPHAN_GRACE_PERIOD) {
        retained.try_extend([file.entry].into(), get_age(file));
    }

    files.retain(|file| !retained.entries.contains(&file.entry));
    report.kept_bytes = retained.total_bytes;
    report.removed_files = files.len();
    report.removed_bytes = files.iter().map(|file| file.size).sum();
    Ok((report, files.iter().map(|file| file.entry).collect()))
}

/// Deletes roots, then records, then the rest, so that an interruption leaves no record without its archives.
fn delete_entries(transport: &dyn Transport, lock: &WriteLock, mut entries: Vec<Entry>) -> Result<()> {
    let get_phase = |entry: &Entry| match entry {
        Entry::Root(_) => 0,
        Entry::Record(_) => 1,
        _ => 2,
    };
    entries.sort_by_key(get_phase);
    for phase in entries.chunk_by(|left, right| get_phase(left) == get_phase(right)) {
        try_for_each_parallel(phase, MAX_CONCURRENT_DELETIONS, |&entry| {
            lock.ensure_held()?;
            transport.remove_entry(entry)
        })?;
    }
    Ok(())
}

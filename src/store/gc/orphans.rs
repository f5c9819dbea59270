//! Finds and removes garbage other than valid outputs: stale roots, metadata and directories.

use super::{inventory::Inventory, policy::GcPolicy, report::GcReport};
use crate::{
    filesystem::{self, DirectoryLock},
    model::{Key, OutputId},
    store::{
        context::StoreContext,
        history::LastBuild,
        layout::Directory,
        records::Records,
        roots::{GcRoots, RootEntry},
    },
};
use anyhow::Result;
use rayon::prelude::*;
use std::{
    collections::HashSet,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// Adds `paths` to `report`, and removes them unless this is a dry run.
pub fn remove_orphans(paths: &[impl AsRef<Path> + Sync], policy: &GcPolicy, report: &mut GcReport) -> Result<()> {
    let remove_path = |path: &Path| {
        let size = measure_unshared_size(path);
        if !policy.dry_run {
            filesystem::remove_file_or_tree(path)?;
        }
        Ok(size)
    };
    report.freed_bytes += paths.par_iter().map(|path| remove_path(path.as_ref())).sum::<Result<u64>>()?;
    report.orphan_count += paths.len();
    Ok(())
}

/// Sums the sizes of the files under `path` that have no other hard link. Unreadable entries count as 0.
fn measure_unshared_size(path: &Path) -> u64 {
    let get_unshared_size =
        |metadata: Metadata| if metadata.is_file() && metadata.nlink() == 1 { metadata.len() } else { 0 };
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {
            let entries = walkdir::WalkDir::new(path).into_iter().flatten();
            entries.filter_map(|entry| entry.path().symlink_metadata().ok()).map(get_unshared_size).sum()
        }
        result => result.map_or(0, get_unshared_size),
    }
}

/// Removes the kept build directories that are neither recent nor in use.
pub fn remove_kept_directories(context: &StoreContext, policy: &GcPolicy, report: &mut GcReport) -> Result<()> {
    for path in context.layout.list_paths(Directory::Kept)? {
        if policy.is_recently_modified(&path) {
            continue;
        }
        // Held during the removal. An entry that cannot be opened as a directory is not in use.
        let lock = DirectoryLock::try_lock_exclusive(&path);
        if !matches!(lock, Ok(None)) {
            remove_orphans(&[path], policy, report)?;
        }
    }
    Ok(())
}

pub fn find_stale_roots(context: &StoreContext) -> Result<Vec<PathBuf>> {
    let mut files = GcRoots { context }.read_files()?;
    files.retain(|(_, entry)| entry.as_ref().is_ok_and(|entry| !entry.is_live()));
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

/// Returns the records, logs and history files of stages that have no output left in `remaining` and no root.
pub fn find_orphaned_metadata(
    context: &StoreContext,
    remaining: &Inventory,
    roots: &[RootEntry],
    rooted: &HashSet<OutputId>,
    policy: &GcPolicy,
) -> Result<Vec<PathBuf>> {
    let has_output = |key: &Key| match (Records { context }).read_without_lease(key) {
        Ok(Some(record)) => record.outputs.values().any(|output| remaining.outputs.contains_key(&output.compute_id())),
        Ok(None) => false,
        Err(_) => true,
    };
    let records = context.layout.list_keyed_paths(Directory::Records)?;
    let mut live_keys: HashSet<Key> = records.par_iter().map(|(key, _)| *key).filter(has_output).collect();
    live_keys.extend(roots.iter().flat_map(|entry| &entry.root.keys));

    let mut candidates = context.layout.list_keyed_paths(Directory::Logs)?;
    for path in context.layout.list_paths(Directory::History)? {
        let build: Option<LastBuild> = filesystem::read_json(&path, u64::MAX)?;
        candidates.push((build.map_or_default(|build| build.fields).compute_key(), path));
    }
    // A recipe reaches an output through the records of all its dependencies, and only a root lists those. So while
    // an unrooted output remains, any record may be needed.
    if remaining.outputs.keys().all(|id| rooted.contains(id)) {
        candidates.extend(records);
    }
    candidates.retain(|(key, path)| !live_keys.contains(key) && !policy.is_recently_modified(path));
    Ok(candidates.into_iter().map(|(_, path)| path).collect())
}

/// Returns the signature files whose record is missing or is in `orphaned_metadata`.
pub fn find_orphaned_signatures(context: &StoreContext, orphaned_metadata: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let orphaned_metadata: HashSet<_> = orphaned_metadata.iter().collect();
    let mut signatures = context.layout.list_keyed_paths(Directory::Signatures)?;
    signatures.retain(|(key, _)| {
        let record_path = context.layout.record_path(key);
        orphaned_metadata.contains(&record_path) || !record_path.exists()
    });
    Ok(signatures.into_iter().map(|(_, path)| path).collect())
}

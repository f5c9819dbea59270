//! Build directories that are kept for inspection, as `kept/NAME`, `kept/NAME.2` and so on. Many stages share a name
//! (every toolchain has a `libc`), so a file in each directory identifies its stage. A directory that is in use has a
//! shared `flock`, and is neither replaced nor collected.

use super::{
    context::StoreContext,
    layout::Directory,
    scratch::{PRIVATE_MODE, ScratchDirectory},
};
use crate::{
    filesystem::{self, DirectoryLock},
    model::{Hash, Key, Name, limits},
};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
};

const STAGE_FILE: &str = "stage.json";

/// The stage that a kept directory belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptStage {
    #[serde(rename = "stage")]
    pub label: String,
    pub key: Key,
    /// The user's definitions directory, since labels are unique only within one project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defs: Option<PathBuf>,
}

impl KeptStage {
    /// Whether both are builds of one stage, possibly with an edit in between.
    fn is_same_stage(&self, other: &Self) -> bool {
        self.key == other.key || (self.label == other.label && self.defs == other.defs)
    }
}

/// A kept directory that is protected from replacement and collection until this value is dropped.
pub struct KeptDirectory {
    pub path: PathBuf,
    pub stage: KeptStage,
    _lock: DirectoryLock,
}

#[derive(Clone, Copy)]
pub struct KeptDirectories<'a> {
    pub(super) context: &'a StoreContext,
}

impl KeptDirectories<'_> {
    /// Moves `directory` to `kept/` and returns its new path. It replaces the earlier directories with this `name` that
    /// belong to the same `stage` and are not in use.
    pub fn keep_directory(&self, directory: ScratchDirectory, name: &Name, stage: &KeptStage) -> Result<PathBuf> {
        self.context.access.ensure_writable()?;
        filesystem::set_mode(&directory, PRIVATE_MODE)?;
        fs_err::write(directory.join(STAGE_FILE), filesystem::to_json(stage)?)?;
        // Emptied after the lock is released, because that may be slow.
        let removal_directory = self.context.scratch.create_directory()?;
        self.context.lock_file.with_replacement_lock(&Hash::of(Directory::Kept.name().as_bytes()).0, || {
            for (index, path) in self.list_paths_with_name(name)?.iter().enumerate() {
                if read_stage(path).is_some_and(|existing| existing.is_same_stage(stage))
                    && let Some(_lock) = DirectoryLock::try_lock_exclusive(path)?
                    && fs_err::rename(path, removal_directory.join(index.to_string())).is_err()
                {
                    // Overlayfs cannot move a directory of its lower layer.
                    filesystem::remove_tree(path)?;
                }
            }
            let destination = self.find_unused_path(name);
            fs_err::rename(&*directory, &destination)?;
            Ok(destination)
        })
    }

    /// Opens the newest directory with this `name` whose stage satisfies `predicate`. Returns `None` in a read-only
    /// store, because the caller would write to the directory.
    pub fn open_newest(&self, name: &Name, predicate: impl Fn(&KeptStage) -> bool) -> Result<Option<KeptDirectory>> {
        if !self.context.access.is_writable() {
            return Ok(None);
        }
        let mut paths = self.list_paths_with_name(name)?;
        let read_mtime = |path: &Path| path.join(STAGE_FILE).metadata().and_then(|file| file.modified()).ok();
        paths.sort_by_cached_key(|path| Reverse(read_mtime(path)));
        for path in paths {
            if let Some(lock) = DirectoryLock::lock_shared(&path)?
                && let Some(stage) = read_stage(&path).filter(&predicate)
            {
                return Ok(Some(KeptDirectory { path, stage, _lock: lock }));
            }
        }
        Ok(None)
    }

    fn list_paths_with_name(&self, name: &Name) -> Result<Vec<PathBuf>> {
        let has_name = |path: &PathBuf| {
            let Some(suffix) = path.file_name().and_then(|text| text.to_str()?.strip_prefix(&**name)) else {
                return false;
            };
            suffix.is_empty() || suffix.strip_prefix('.').is_some_and(|number| number.parse::<u64>().is_ok())
        };
        Ok(self.context.layout.list_paths(Directory::Kept)?.into_iter().filter(has_name).collect())
    }

    fn find_unused_path(&self, name: &Name) -> PathBuf {
        let mut path = self.context.layout.entry_path(Directory::Kept, name);
        let mut number = 1;
        while path.symlink_metadata().is_ok() {
            number += 1;
            path.set_file_name(format!("{name}.{number}"));
        }
        path
    }
}

fn read_stage(directory: &Path) -> Option<KeptStage> {
    filesystem::read_json(&directory.join(STAGE_FILE), limits::MAX_RECORD_BYTES).ok().flatten()
}

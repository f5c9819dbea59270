//! Temporary directories. Each process that needs one has a private parent directory, which it keeps locked. A later
//! process removes the parent directories that are not locked.

use super::lock_file::{LockFile, Region};
use crate::{
    filesystem::{self, DirectoryLock},
    model::Diagnostic,
};
use anyhow::{Context, Result};
use parking_lot::Mutex;
use std::{
    fs::{DirBuilder, Permissions},
    ops::Deref,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

/// Prevents other users from accessing a set-uid file or a socket of a running build.
pub(super) const PRIVATE_MODE: u32 = 0o700;
const EXTERNAL_PREFIX: &str = "tcstore-scratch-";

/// A temporary directory, removed on drop. It is on the store's file system, unless the store is read-only.
pub struct ScratchDirectory(PathBuf);

impl Deref for ScratchDirectory {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchDirectory {
    fn drop(&mut self) {
        // A later process removes what cannot be removed now.
        let _ = filesystem::remove_tree(&self.0);
    }
}

/// The parent of all scratch directories of this process.
struct ProcessDirectory {
    directory: ScratchDirectory,
    child_count: u64,
    /// Only outside the store, where the store's lock file does not apply.
    _lock: Option<DirectoryLock>,
}

pub(super) struct ScratchSpace {
    /// Created on first use. Declared before `lock_file`, so that it is removed while it is still locked.
    process_directory: Mutex<Option<ProcessDirectory>>,
    /// The store's `tmp/`, or `None` if the store is read-only.
    store_directory: Option<PathBuf>,
    lock_file: Arc<LockFile>,
}

impl ScratchSpace {
    pub fn new(store_directory: Option<PathBuf>, lock_file: Arc<LockFile>) -> Self {
        Self { process_directory: Mutex::default(), store_directory, lock_file }
    }

    pub fn create_directory(&self) -> Result<ScratchDirectory> {
        let path = self.allocate_path()?;
        fs_err::create_dir(&path)?;
        Ok(ScratchDirectory(path))
    }

    fn allocate_path(&self) -> Result<PathBuf> {
        let mut slot = self.process_directory.lock();
        let parent = match &mut *slot {
            Some(parent) => parent,
            None => slot.insert(match &self.store_directory {
                Some(directory) => self.create_internal_directory(directory)?,
                None => create_external_directory(&std::env::temp_dir())?,
            }),
        };
        parent.child_count += 1;
        Ok(parent.directory.join(parent.child_count.to_string()))
    }

    fn create_internal_directory(&self, parent: &Path) -> Result<ProcessDirectory> {
        self.visit_stale_directories(None, remove_best_effort)?;
        let mut number = u64::from(std::process::id());
        // A process in another PID namespace may have the same PID.
        while !self.lock_file.try_lock_exclusive(Region::Scratch.get_byte_at(number))? {
            number += 1;
        }
        let path = parent.join(number.to_string());
        filesystem::remove_tree(&path)?;
        DirBuilder::new()
            .mode(PRIVATE_MODE)
            .create(&path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        Ok(ProcessDirectory { directory: ScratchDirectory(path), child_count: 0, _lock: None })
    }

    /// Removes the store's scratch directories of exited processes, unless this process has already done so.
    pub fn remove_stale_directories(&self) -> Result<()> {
        let process_directory = self.process_directory.lock();
        if process_directory.is_some() {
            return Ok(());
        }
        self.visit_stale_directories(None, remove_best_effort)
    }

    /// Calls `visit` on each of the store's scratch directories whose process has exited, while holding its lock.
    pub fn for_each_stale_directory(&self, visit: impl FnMut(&Path) -> Result<()>) -> Result<()> {
        let process_directory = self.process_directory.lock();
        self.visit_stale_directories(process_directory.as_ref().map(|own| &*own.directory), visit)
    }

    /// `own_path` is skipped, because a process can always acquire a lock that it already holds.
    fn visit_stale_directories(
        &self,
        own_path: Option<&Path>,
        mut visit: impl FnMut(&Path) -> Result<()>,
    ) -> Result<()> {
        let Some(parent) = &self.store_directory else { return Ok(()) };
        for entry in fs_err::read_dir(parent)? {
            let path = entry?.path();
            let Some(number) = path.file_name().and_then(|name| name.to_str()?.parse().ok()) else { continue };
            if Some(path.as_path()) != own_path
                && let Some(_guard) = self.lock_file.try_acquire_guard(Region::Scratch.get_byte_at(number))?
            {
                visit(&path)?;
            }
        }
        Ok(())
    }
}

/// A directory that cannot be removed must not stop a build. The collector reports it.
fn remove_best_effort(directory: &Path) -> Result<()> {
    let _ = filesystem::remove_tree(directory);
    Ok(())
}

fn create_external_directory(parent: &Path) -> Result<ProcessDirectory> {
    remove_stale_external_directories(parent);
    loop {
        let created = tempfile::Builder::new()
            .prefix(EXTERNAL_PREFIX)
            .permissions(Permissions::from_mode(PRIVATE_MODE))
            .tempdir_in(parent)
            .map_err(|error| {
                Diagnostic::failure(format!("cannot create scratch space for a read-only store: {error}"))
                    .hint("set TMPDIR to a writable directory")
            })?;
        let directory = ScratchDirectory(created.keep());
        // Until it is locked, another process may remove it as stale.
        if let Some(lock) = DirectoryLock::lock_shared(&directory)? {
            return Ok(ProcessDirectory { directory, child_count: 0, _lock: Some(lock) });
        }
    }
}

fn remove_stale_external_directories(parent: &Path) {
    let own_uid = nix::unistd::geteuid().as_raw();
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(EXTERNAL_PREFIX)
            && entry.metadata().is_ok_and(|metadata| metadata.uid() == own_uid)
            && let Ok(Some(_lock)) = DirectoryLock::try_lock_exclusive(&entry.path())
        {
            let _ = filesystem::remove_tree(&entry.path());
        }
    }
}

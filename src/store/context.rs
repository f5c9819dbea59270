//! The state of an open store, which all views of it share.

use super::{
    access::Access,
    build_lock::BuildLocks,
    layout::{Directory, Layout},
    leases::Leases,
    lock_file::LockFile,
    publish::{FileRole, PublishQueue},
    scratch::ScratchSpace,
};
use anyhow::Result;
use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

pub(super) struct StoreContext {
    pub layout: Layout,
    pub access: Access,
    pub scratch: ScratchSpace,
    pub queue: PublishQueue,
    pub leases: Leases,
    pub build_locks: Arc<BuildLocks>,
    pub lock_file: Arc<LockFile>,
}

impl StoreContext {
    pub fn open(layout: Layout) -> io::Result<Self> {
        let (file, access) = Access::open_lock_file(&layout)?;
        let lock_file = Arc::new(LockFile::new(file));
        let scratch_directory = access.is_writable().then(|| layout.directory_path(Directory::Scratch));
        Ok(Self {
            layout,
            access,
            scratch: ScratchSpace::new(scratch_directory, lock_file.clone()),
            queue: PublishQueue::default(),
            leases: Leases::new(lock_file.clone()),
            build_locks: BuildLocks::new(lock_file.clone()),
            lock_file,
        })
    }

    /// Queues a file for the next [`Self::flush`].
    pub fn queue_file(&self, path: PathBuf, content: Vec<u8>, role: FileRole) -> Result<()> {
        self.access.ensure_writable()?;
        self.queue.push(path, content, role);
        Ok(())
    }

    /// Removes a file of the store, if it exists.
    pub fn remove_file(&self, path: &Path) -> Result<()> {
        self.access.ensure_writable()?;
        crate::filesystem::ignore_not_found(fs_err::remove_file(path))?;
        Ok(())
    }

    pub fn flush(&self) -> Result<()> {
        self.queue.flush(&self.scratch, self.lock_file.file())
    }
}

//! Advisory locks on directories that other processes may remove or replace.

use super::files::ignore_not_found;
use fs_err::os::unix::fs::OpenOptionsExt;
use std::{
    fs::{File, TryLockError},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
};

/// An `flock` on a directory, released on drop.
pub struct DirectoryLock {
    _directory: File,
}

impl DirectoryLock {
    /// Blocks while the directory is locked exclusively. Returns `None` if it was removed or replaced.
    pub fn lock_shared(path: &Path) -> io::Result<Option<Self>> {
        let Some(directory) = ignore_not_found(open_directory(path))? else { return Ok(None) };
        directory.lock_shared()?;
        Self::check_identity(directory, path)
    }

    /// Returns `None` if the directory is locked, or was removed or replaced. Fails if `path` is not a directory.
    pub fn try_lock_exclusive(path: &Path) -> io::Result<Option<Self>> {
        let directory = match open_directory(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => result?,
        };
        match directory.try_lock() {
            Ok(()) => Self::check_identity(directory, path),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The previous holder of the lock may have removed the directory after it was opened.
    fn check_identity(directory: File, path: &Path) -> io::Result<Option<Self>> {
        let Some(current) = ignore_not_found(path.symlink_metadata())? else { return Ok(None) };
        let locked = directory.metadata()?;
        let is_same = current.dev() == locked.dev() && current.ino() == locked.ino();
        Ok(is_same.then_some(Self { _directory: directory }))
    }
}

fn open_directory(path: &Path) -> io::Result<File> {
    let flags = libc::O_DIRECTORY | libc::O_NOFOLLOW;
    Ok(fs_err::OpenOptions::new().read(true).custom_flags(flags).open(path)?.into_file())
}

//! Small helpers around `std::fs`.

use anyhow::Result;
use nix::{
    fcntl::{OFlag, open},
    sys::stat::Mode,
};
use serde::{Serialize, de::DeserializeOwned};
use std::{
    fs::Permissions,
    io::{self, ErrorKind, Read},
    os::{fd::OwnedFd, unix::fs::PermissionsExt},
    path::Path,
};

/// Whether `error` means that a path does not exist.
pub fn is_not_found(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Converts the error for a path that does not exist to `None`.
pub fn ignore_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_not_found(&error) => Ok(None),
        result => result.map(Some),
    }
}

/// Reads at most `max_bytes + 1` bytes, so that the caller can detect a file that exceeds the limit.
pub(super) fn read_with_limit(path: &Path, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let Some(file) = ignore_not_found(fs_err::File::open(path))? else { return Ok(None) };
    let mut bytes = Vec::with_capacity(1024);
    file.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Returns `None` if the file is missing, malformed or longer than `max_bytes`.
pub fn read_json<T: DeserializeOwned>(path: &Path, max_bytes: u64) -> Result<Option<T>> {
    Ok(read_with_limit(path, max_bytes)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

/// Serialises `value` as one line of JSON with a final newline.
pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs_err::set_permissions(path, Permissions::from_mode(mode))
}

/// Makes the entries of the directory at `path` durable.
pub fn sync_directory(path: &Path) -> Result<()> {
    Ok(fs_err::File::open(path)?.sync_all()?)
}

/// Opens `path` with `O_PATH`. The file's blocks are not freed while the descriptor is open, even if it is unlinked.
pub fn open_inode(path: &Path) -> Option<OwnedFd> {
    open(path, OFlag::O_PATH | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty()).ok()
}

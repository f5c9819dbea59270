//! Hashes and copies the files of the store, and makes them read-only.

use crate::{
    filesystem,
    model::{Blob, Diagnostic, EPOCH, Hash},
};
use anyhow::{Context, Result};
use fs_err::os::unix::fs::OpenOptionsExt;
use std::{
    fs::{self, FileTimes},
    io,
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

pub fn hash_file(path: &Path, executable: bool) -> io::Result<Blob> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(fs_err::File::open(path)?)?;
    Ok(Blob { hash: Hash(hasher.finalize().into()), size: hasher.count(), executable })
}

/// Whether the file at `path` is readable and has the hash and size of `blob`.
pub(super) fn has_content(path: &Path, blob: &Blob) -> bool {
    hash_file(path, blob.executable).is_ok_and(|actual| actual == *blob)
}

/// The error for a file of the store that does not match its hash.
pub fn describe_corrupt_file(path: &Path) -> Diagnostic {
    Diagnostic::failure(format!("{} is corrupt", path.display())).hint("run `tcstore verify --repair`")
}

/// Sets the access and modification times of `path` to [`EPOCH`], without following a symlink.
pub fn set_epoch_timestamp(path: &Path) -> Result<()> {
    let time = UNIX_EPOCH + Duration::from_secs(EPOCH);
    fs::set_times_nofollow(path, FileTimes::new().set_accessed(time).set_modified(time))
        .with_context(|| format!("cannot set the timestamp of {}", path.display()))
}

/// The only two modes in the store. Directories count as executable.
pub fn get_read_only_mode(executable: bool) -> u32 {
    if executable { 0o555 } else { 0o444 }
}

/// Gives `path` the read-only mode and the fixed timestamp of a stored file.
pub fn make_read_only(path: &Path, executable: bool) -> Result<()> {
    filesystem::set_mode(path, get_read_only_mode(executable))?;
    set_epoch_timestamp(path)
}

/// Copies `source` to the new, writable file `destination`, and checks the copy against `blob`.
pub(super) fn copy_verified(source: &Path, destination: &Path, blob: &Blob) -> Result<()> {
    let mode = if blob.executable { 0o777 } else { 0o666 };
    let mut copy = fs_err::OpenOptions::new().write(true).create_new(true).mode(mode).open(destination)?;
    io::copy(fs_err::File::open(source)?.file_mut(), copy.file_mut())
        .with_context(|| format!("cannot write {}", destination.display()))?;
    // NFS writes buffered data on close, which would update the timestamp again.
    drop(copy);
    if hash_file(destination, blob.executable)? != *blob {
        return Err(describe_corrupt_file(source).into());
    }
    set_epoch_timestamp(destination)
}

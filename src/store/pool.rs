//! The file pool: one hard link to each distinct file, so that identical files share an inode.

use super::{
    files,
    layout::{Directory, Layout},
};
use crate::{filesystem, model::Blob};
use anyhow::Result;
use nix::{
    fcntl::{AT_FDCWD, AtFlags},
    sys::stat::fstat,
    unistd::linkat,
};
use rayon::prelude::*;
use std::{
    io::ErrorKind,
    os::{fd::AsRawFd, unix::fs::MetadataExt},
    path::Path,
};

/// Creates `destination` as a link to the pool's copy of `blob`. If the pool has no intact copy, `staged_path`
/// becomes that copy and is moved to `destination`.
pub(super) fn install_file(layout: &Layout, staged_path: &Path, destination: &Path, blob: &Blob) -> Result<()> {
    let pool_path = layout.pool_path(blob);
    files::make_read_only(staged_path, blob.executable)?;
    loop {
        match fs_err::hard_link(staged_path, &pool_path) {
            Ok(()) => return Ok(fs_err::rename(staged_path, destination)?),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error.into()),
        }
        match fs_err::hard_link(&pool_path, destination) {
            // Pool entries are created before any sync, so after a power failure their content may be wrong.
            Ok(()) if is_read_only_copy(destination, blob) => return Ok(()),
            Ok(()) => fs_err::remove_file(destination)?,
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) if error.kind() == ErrorKind::TooManyLinks => {}
            Err(error) => return Err(error.into()),
        }
        filesystem::ignore_not_found(fs_err::remove_file(&pool_path))?;
    }
}

fn is_read_only_copy(path: &Path, blob: &Blob) -> bool {
    let Ok(metadata) = path.symlink_metadata() else { return false };
    metadata.is_file()
        && metadata.mode() & 0o7777 == files::get_read_only_mode(blob.executable)
        && files::has_content(path, blob)
}

/// Removes the pool's files that no output links to.
pub(super) fn remove_unshared_files(layout: &Layout) -> Result<()> {
    // NFS renames an open file to `.nfsNNNN` instead of unlinking it, so its link count would never reach 0.
    let can_restore = !filesystem::is_on_nfs(layout.root());
    layout.list_paths(Directory::Pool)?.par_iter().try_for_each(|shard| {
        let mut unshared_paths = Vec::new();
        for entry in fs_err::read_dir(shard)? {
            let entry = entry?;
            if filesystem::ignore_not_found(entry.metadata())?.is_some_and(|metadata| metadata.nlink() == 1) {
                unshared_paths.push(entry.path());
            }
        }
        unshared_paths.par_iter().try_for_each(|path| remove_pool_entry(path, can_restore))
    })
}

/// A concurrent commit may link to the file just before its removal. With `can_restore`, the entry is then recreated,
/// so that later outputs still share the file.
fn remove_pool_entry(path: &Path, can_restore: bool) -> Result<()> {
    let inode = if can_restore { filesystem::open_inode(path) } else { None };
    filesystem::ignore_not_found(fs_err::remove_file(path))?;
    if let Some(inode) = inode
        && fstat(&inode).is_ok_and(|status| status.st_nlink > 0)
    {
        let descriptor_path = format!("/proc/self/fd/{}", inode.as_raw_fd());
        let _ = linkat(AT_FDCWD, descriptor_path.as_str(), AT_FDCWD, path, AtFlags::AT_SYMLINK_FOLLOW);
    }
    Ok(())
}

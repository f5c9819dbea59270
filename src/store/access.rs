//! Decides whether this process may write to a store.

use super::{
    guard::find_enclosing_store,
    layout::{Directory, Layout},
};
use crate::model::Diagnostic;
use anyhow::{Result, bail};
use std::{
    fs::File,
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

#[derive(Clone)]
pub(super) enum Access {
    Writable,
    ReadOnly { root: PathBuf, reason: String },
}

impl Access {
    /// Opens the store's lock file with the widest access that is allowed. Completes the creation of a new store.
    pub fn open_lock_file(layout: &Layout) -> io::Result<(File, Self)> {
        let reason = match find_write_restriction(layout)? {
            Some(reason) => reason,
            None => match open_for_writing(layout) {
                Ok(file) => return Ok((file, Self::Writable)),
                Err(error) if !layout.lock_path().exists() => return Err(error),
                Err(error) => match error.kind() {
                    ErrorKind::ReadOnlyFilesystem => "its file system is mounted read-only".into(),
                    ErrorKind::PermissionDenied => "its files are not writable".into(),
                    _ => return Err(error),
                },
            },
        };
        // Shared locks need only read access, so a reader is still protected from the owner's collector.
        let file = fs_err::File::open(layout.lock_path())?.into_file();
        Ok((file, Self::ReadOnly { root: layout.root().to_owned(), reason }))
    }

    pub fn is_writable(&self) -> bool {
        matches!(self, Self::Writable)
    }

    pub fn ensure_writable(&self) -> Result<()> {
        if let Self::ReadOnly { root, reason } = self {
            let diagnostic = Diagnostic::input(format!("the store {} is read-only: {reason}", root.display()));
            bail!(
                diagnostic.hint("run this where the store is writable, as its owner, or choose another with --store")
            );
        }
        Ok(())
    }
}

/// Fails if `root` is a store that this process must not write to. Does not open the store.
pub fn ensure_store_is_own(root: &Path) -> Result<()> {
    match find_write_restriction(&Layout::new(root.to_owned()))? {
        Some(reason) => Access::ReadOnly { root: root.to_owned(), reason }.ensure_writable(),
        None => Ok(()),
    }
}

/// Returns a reason not to write to the store, even though file permissions may allow it.
fn find_write_restriction(layout: &Layout) -> io::Result<Option<String>> {
    let root = layout.root();
    if let Some(outer_store) = root.parent().and_then(find_enclosing_store)
        && root.starts_with(outer_store.join(Directory::Outputs.name()))
    {
        return Ok(Some(format!("it is inside an output of the store {}", outer_store.display())));
    }
    // The owner could not remove or hard-link the files that another user adds.
    let owner_uid = fs_err::symlink_metadata(layout.format_path())?.uid();
    let own_uid = nix::unistd::geteuid().as_raw();
    if owner_uid == own_uid || find_uid_of_new_files(layout) == Some(owner_uid) {
        return Ok(None);
    }
    Ok(Some(format!("it belongs to uid {owner_uid}, and this process runs as uid {own_uid}")))
}

/// NFS with `root_squash` and the shared directories of virtual machines give new files another uid than the
/// process has. The probe file has no name.
fn find_uid_of_new_files(layout: &Layout) -> Option<u32> {
    Some(tempfile::tempfile_in(layout.root()).ok()?.metadata().ok()?.uid())
}

fn open_for_writing(layout: &Layout) -> io::Result<File> {
    let lock_path = layout.lock_path();
    // The lock file is created last, so its absence marks a new store or an interrupted creation.
    let is_incomplete = !lock_path.exists();
    if is_incomplete {
        layout.create_directories()?;
    }
    File::options().read(true).write(true).create(is_incomplete).truncate(false).open(lock_path)
}

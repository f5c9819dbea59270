//! Validates and creates the symlinks of roots.

use crate::{
    filesystem,
    model::Diagnostic,
    store::{guard::find_enclosing_store, layout::parse_output_id},
};
use anyhow::Result;
use nix::unistd::{AccessFlags, access};
use std::{
    fmt::Display,
    io,
    path::{Path, PathBuf},
};

fn describe_link_error(link: &Path, reason: impl Display) -> anyhow::Error {
    Diagnostic::input(format!("cannot create the link {}: {reason}", link.display()))
        .hint("choose another path with -o, or pass --no-link")
        .into()
}

/// Makes `link` absolute, and resolves the symlinks in its directory but not the link itself.
pub(super) fn normalise_link_path(link: &Path) -> io::Result<PathBuf> {
    let absolute = std::path::absolute(link)?;
    let (Some(directory), Some(name)) = (absolute.parent(), absolute.file_name()) else {
        return Err(io::Error::other("it has no file name"));
    };
    Ok(filesystem::resolve_path(directory)?.join(name))
}

/// Returns the absolute path for a user's `link`, after checking that the link can be created there.
pub(in crate::store) fn resolve_link_path(link: &Path) -> Result<PathBuf> {
    let path = normalise_link_path(link).map_err(|error| describe_link_error(link, error))?;
    let directory = path.parent().unwrap_or(&path);
    if path.to_str().is_none() {
        return Err(describe_link_error(link, "its path is not UTF-8"));
    }
    if let Some(store) = find_enclosing_store(directory) {
        return Err(describe_link_error(link, format_args!("it would be inside the store {}", store.display())));
    }
    // The trailing slash gives ENOTDIR if the parent is a file.
    if let Err(errno) = access(&directory.join(""), AccessFlags::W_OK | AccessFlags::X_OK) {
        return Err(describe_link_error(
            link,
            format_args!("cannot write to {}: {}", directory.display(), errno.desc()),
        ));
    }
    ensure_replaceable(&path)?;
    Ok(path)
}

fn ensure_replaceable(link: &Path) -> Result<()> {
    let is_output_link = || link.read_link().is_ok_and(|target| parse_output_id(&target).is_some());
    if link.symlink_metadata().is_ok() && !is_output_link() {
        return Err(describe_link_error(link, "it exists, and is not a link to an output"));
    }
    Ok(())
}

/// Atomically points `link` at `target`, by renaming `temporary_link`. Replaces only a link to an output.
pub(super) fn replace_link(link: &Path, target: &Path, temporary_link: &Path) -> Result<()> {
    filesystem::ignore_not_found(fs_err::remove_file(temporary_link))?;
    fs_err::os::unix::fs::symlink(target, temporary_link)?;
    let result = ensure_replaceable(link).and_then(|()| Ok(fs_err::rename(temporary_link, link)?));
    if result.is_err() {
        let _ = fs_err::remove_file(temporary_link);
    }
    result
}

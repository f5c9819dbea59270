//! Reads the directory or archive that a profile's `sysroot` names.

use super::{
    archive::stage_archive,
    directory::{hash_directory, stage_directory},
};
use crate::{
    model::{Diagnostic, Hash},
    store::{StagedTree, StagingDirectory},
};
use anyhow::{Result, ensure};
use std::path::Path;

/// Returns a hash that changes whenever the result of [`stage_path`] does.
pub fn hash_path(path: &Path) -> Result<Hash> {
    let hash_archive = || Ok(Hash(blake3::Hasher::new().update_reader(fs_err::File::open(path)?)?.finalize().into()));
    read_root(path, || hash_directory(path), hash_archive)
}

pub fn stage_path(path: &Path, staging: &StagingDirectory) -> Result<StagedTree> {
    read_root(path, || stage_directory(path, staging), || stage_archive(path, staging))
}

fn read_root<T>(
    path: &Path,
    read_directory: impl FnOnce() -> Result<T>,
    read_archive: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let result = std::fs::metadata(path).map_err(Into::into).and_then(|metadata| {
        ensure!(metadata.is_dir() || metadata.is_file(), "it is neither a directory nor a regular file");
        if metadata.is_dir() { read_directory() } else { read_archive() }
    });
    result.map_err(|error| {
        let context = format!("cannot use {} as a sysroot", path.display());
        if error.is::<Diagnostic>() {
            return error.context(context);
        }
        let hint = "set `sysroot` to a readable directory or tar archive of the target's root file system";
        Diagnostic::input(format!("{context}: {error:#}")).hint(hint).into()
    })
}

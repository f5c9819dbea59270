use crate::{
    fetch,
    model::{Diagnostic, Hash, Sha256},
    store::scan::{self, Origin},
};
use anyhow::Result;
use serde::Serialize;
use std::path::Path;

/// The result of [`hash_path`].
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum HashReport {
    /// The tree digest of a directory.
    Digest(Hash),
    /// The SHA-256 of a file.
    Sha256(Sha256),
}

/// Computes the hash by which a file or a directory is pinned.
pub fn hash_path(path: &Path) -> Result<HashReport> {
    if path.is_dir() {
        return Ok(HashReport::Digest(scan::hash_directory(path, Origin::Stored)?.compute_digest()));
    }
    Ok(HashReport::Sha256(fetch::compute_sha256(fs_err::File::open(path).map_err(Diagnostic::input)?)?))
}

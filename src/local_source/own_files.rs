//! Recognises tcstore's own files inside a project.

use super::bundle_marker::BUNDLE_MARKER_FILE;
use crate::store::is_store;
use crate::{
    model::{
        OutputId,
        secret::{MAX_SECRET_KEY_BYTES, SECRET_KEY_PREFIX, is_secret_key},
    },
    store::scan::EntryKind,
};
use anyhow::Result;
use std::path::Path;

/// Part of the name of an export's temporary directory.
pub const PARTIAL_EXPORT_INFIX: &str = ".tcstore-partial-";
/// Allows for a CRLF line ending.
const MAX_KEY_FILE_BYTES: u64 = MAX_SECRET_KEY_BYTES as u64 + 2;

/// Whether tcstore created `path`: a store, a cache, a partial export, an imported bundle, a result link or a key file.
pub fn is_created_by_tcstore(path: &Path, kind: &EntryKind) -> Result<bool> {
    Ok(match kind {
        EntryKind::Directory => is_store(path) || is_cache(path) || is_partial_export(path) || is_imported_bundle(path),
        EntryKind::Link(target) => is_output_path(target),
        EntryKind::File { size, .. } => {
            (SECRET_KEY_PREFIX.len() as u64..=MAX_KEY_FILE_BYTES).contains(size) && is_secret_key(&fs_err::read(path)?)
        }
    })
}

/// Whether `path` is named like a recipe, a profile or a settings file: the files that give tcstore URLs.
pub fn is_configuration_file(path: &Path) -> bool {
    let has_extension = |extension: &str| path.extension().is_some_and(|actual| actual == extension);
    let is_profile = has_extension("toml") && path.parent().is_some_and(|parent| parent.ends_with("targets"));
    has_extension("star") || is_profile || path.ends_with("tcstore.toml")
}

/// A binary cache, or the evaluation cache.
fn is_cache(directory: &Path) -> bool {
    let marker = directory.join("tcstore-cache");
    let has_marker = marker.is_file() && std::fs::read(marker).is_ok_and(|bytes| bytes.starts_with(b"tcstore-cache-"));
    has_marker || directory.ends_with("tcstore/evaluations")
}

fn is_partial_export(directory: &Path) -> bool {
    let name = directory.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') && name.contains(PARTIAL_EXPORT_INFIX)
}

fn is_imported_bundle(directory: &Path) -> bool {
    directory.join(BUNDLE_MARKER_FILE).is_file()
}

/// Examines only the text of `target`, so that the result is the same after the output or the store is deleted.
fn is_output_path(target: &Path) -> bool {
    let is_output_id = target.file_name().is_some_and(|name| name.to_string_lossy().parse::<OutputId>().is_ok());
    is_output_id && target.parent().is_some_and(|parent| parent.ends_with("outputs"))
}

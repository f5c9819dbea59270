//! Prevents commands from writing a user's files into any store.

use super::layout::is_store;
use crate::{filesystem, model::Diagnostic};
use anyhow::{Context, Result, bail};
use std::path::Path;

/// Fails if `path` is a store or is inside one, after symlinks are resolved. `path` need not exist.
pub fn ensure_outside_store(path: &Path) -> Result<()> {
    let resolved = filesystem::resolve_path(path).with_context(|| format!("cannot resolve {}", path.display()))?;
    if let Some(store) = find_enclosing_store(&resolved) {
        let message = format!("cannot write {}: it is inside the store {}", path.display(), store.display());
        bail!(Diagnostic::input(message).hint("choose a path outside the store"));
    }
    Ok(())
}

/// Returns the nearest store that is `canonical_path` or one of its ancestors.
pub(super) fn find_enclosing_store(canonical_path: &Path) -> Option<&Path> {
    canonical_path.ancestors().find(|directory| is_store(directory))
}

//! Normalizes the paths that object files and symlinks refer to.

use std::path::{Component, Path, PathBuf};

/// Resolves `.` and `..` lexically. Returns the relative result, and whether a `..` went above the start of `path`.
pub fn normalize_path(path: &Path) -> (PathBuf, bool) {
    let mut normalized = PathBuf::new();
    let mut escapes = false;
    for component in path.components() {
        match component {
            Component::Normal(name) => normalized.push(name),
            Component::ParentDir => escapes |= !normalized.pop(),
            _ => {}
        }
    }
    (normalized, escapes)
}

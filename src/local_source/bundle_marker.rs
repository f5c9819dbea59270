//! In an imported bundle, `local` must select the entries that it selected in the original project. The `.gitignore`
//! files that decided this may be missing, and those around the import directory are unrelated. So a marker file
//! disables them, and lists the entries that are in the bundle only because evaluation used them elsewhere.

use crate::{
    filesystem,
    model::{Diagnostic, LocalSource, TreePath, limits},
};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A JSON list of [`BundledDirectory`], at the root of the directory that `import` creates.
pub const BUNDLE_MARKER_FILE: &str = ".tcstore-bundle.json";

/// One call of `local` on a directory.
#[derive(Serialize, Deserialize)]
pub struct BundledDirectory {
    /// Relative to the bundle's root.
    pub path: TreePath,
    /// The call's `exclude` argument.
    pub exclude: Vec<String>,
    /// The entries to omit, relative to `path`.
    pub omitted: BTreeSet<TreePath>,
}

/// Returns the paths to omit from `source`, or `None` if it is not inside an imported bundle.
pub(super) fn read_bundle_omissions(source: &LocalSource) -> Result<Option<BTreeSet<TreePath>>> {
    let Some(root) = source.path.ancestors().find(|directory| directory.join(BUNDLE_MARKER_FILE).is_file()) else {
        return Ok(None);
    };
    let marker = root.join(BUNDLE_MARKER_FILE);
    let directories: Vec<BundledDirectory> =
        filesystem::read_json(&marker, limits::MAX_RECORD_BYTES)?.ok_or_else(|| {
            Diagnostic::input(format!("{} is malformed", marker.display())).hint("import the bundle again")
        })?;
    let directory = directories
        .into_iter()
        .find(|directory| root.join(&directory.path) == source.path && directory.exclude == source.exclude);
    Ok(Some(directory.map_or_default(|directory| directory.omitted)))
}

//! Finds the files of an output that are stripped or audited.

use crate::{model::TreePath, object_file::FileSummary, store::scan::EntryKind};
use anyhow::Result;
use rayon::prelude::*;
use std::path::Path;

/// A program, library, object file or script in an output.
pub struct ScannedFile {
    pub path: TreePath,
    pub inode: u64,
    pub summary: FileSummary,
}

/// `entries` is the listing of the directory `root`.
pub fn scan_files(root: &Path, entries: &[(TreePath, EntryKind)]) -> Result<Vec<ScannedFile>> {
    let scan_entry = |(path, entry): &(TreePath, EntryKind)| {
        let EntryKind::File { inode, .. } = *entry else { return None };
        let summary = FileSummary::read(&root.join(path)).transpose()?;
        Some(summary.map(|summary| ScannedFile { path: path.clone(), inode, summary }))
    };
    entries.par_iter().filter_map(scan_entry).collect()
}

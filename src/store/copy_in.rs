//! Copies a directory into scratch space, as a staged tree.

use super::{
    scan::{self, EntryKind, Origin},
    staged_tree::StagedTree,
    staging::StagingDirectory,
};
use crate::model::TreePath;
use anyhow::Result;
use rayon::prelude::*;
use std::path::Path;

impl StagedTree {
    pub fn copy_from_directory(root: &Path, origin: Origin, staging: &StagingDirectory) -> Result<Self> {
        let mut tree = Self::default();
        let mut files_to_copy = Vec::new();
        for (path, entry) in scan::list_entries(root, origin)? {
            match entry {
                EntryKind::Directory => tree.add_directory(path)?,
                EntryKind::Link(target) => tree.add_link(path, target)?,
                EntryKind::File { executable, .. } => files_to_copy.push((path, executable)),
            }
        }
        let copy_file = |(path, executable): (TreePath, bool)| {
            let staged_file = staging.copy_file(&root.join(&path), executable)?;
            Ok((path, staged_file))
        };
        for (path, staged_file) in files_to_copy.into_par_iter().map(copy_file).collect::<Result<Vec<_>>>()? {
            tree.add_file(path, staged_file)?;
        }
        Ok(tree)
    }
}

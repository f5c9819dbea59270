//! Hashes a local source, or copies it into scratch space.

use super::listing::list_entries;
use crate::{
    model::{LocalSource, Name, Node, Tree, TreePath},
    store::{
        StagedTree, StagingDirectory,
        scan::{self, EntryKind},
    },
};
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use std::path::Path;

/// Computes the tree that [`stage_tree`] would copy now. `name` is the path of a single file in that tree.
pub fn hash_tree(name: &Name, source: &LocalSource) -> Result<Tree> {
    let path = &source.path;
    let hash_source = || {
        if !source.is_file {
            return scan::hash_new_entries(path, list_entries(source)?);
        }
        let blob = scan::hash_new_file(path, read_executable_bit(path)?)?;
        let mut tree = Tree::default();
        tree.insert(TreePath::new(&**name)?, Node::File(blob))?;
        Ok(tree)
    };
    hash_source().with_context(|| format!("cannot use {} as a `local` source", path.display()))
}

/// Copies the files of `source` into `staging`.
pub fn stage_tree(name: &Name, source: &LocalSource, staging: &StagingDirectory) -> Result<StagedTree> {
    let root = &source.path;
    let mut tree = StagedTree::default();
    if source.is_file {
        tree.add_file(TreePath::new(&**name)?, staging.copy_file(root, read_executable_bit(root)?)?)?;
        return Ok(tree);
    }
    let mut files = Vec::new();
    for (path, kind) in list_entries(source)? {
        match kind {
            EntryKind::Directory => tree.add_directory(path)?,
            EntryKind::Link(target) => tree.add_link(path, target)?,
            EntryKind::File { executable, .. } => files.push((path, executable)),
        }
    }
    let copy_file =
        |(path, executable): (TreePath, bool)| Ok((staging.copy_file(&root.join(&path), executable)?, path));
    for (file, path) in files.into_par_iter().map(copy_file).collect::<Result<Vec<_>>>()? {
        tree.add_file(path, file)?;
    }
    Ok(tree)
}

fn read_executable_bit(path: &Path) -> Result<bool> {
    let metadata = fs_err::metadata(path)?;
    ensure!(metadata.is_file(), "it is neither a file nor a directory");
    Ok(scan::is_executable(&metadata))
}

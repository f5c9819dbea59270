//! The tree to export, and helpers that assemble it.

use crate::{
    model::{Name, TreePath},
    store::{StagedTree, StagingDirectory},
};
use anyhow::Result;
use serde::Serialize;

pub struct Export {
    /// The name of an archive's top-level directory, or of an image.
    pub name: Name,
    pub tree: StagedTree,
}

/// Returns a tree that has `tree` at `directory`.
pub fn nest_under(directory: &str, tree: StagedTree) -> Result<StagedTree> {
    let mut outer = StagedTree::default();
    outer.merge_at(&TreePath::new(directory)?, tree)?;
    Ok(outer)
}

pub fn add_bytes(tree: &mut StagedTree, path: &str, mut bytes: &[u8], staging: &StagingDirectory) -> Result<()> {
    Ok(tree.add_file(TreePath::new(path)?, staging.write_file(&mut bytes, false)?)?)
}

pub fn add_json(tree: &mut StagedTree, path: &str, value: &impl Serialize, staging: &StagingDirectory) -> Result<()> {
    add_bytes(tree, path, (serde_json::to_string_pretty(value)? + "\n").as_bytes(), staging)
}

//! An uncommitted output: a tree in memory, and a source path for each distinct file. Nothing is written under an
//! entry's own name until the complete tree is validated, so an archive cannot write outside it.

use super::files;
use crate::model::{Blob, Node, Tree, TreeError, TreePath};
use anyhow::{Context, Result};
use rayon::prelude::*;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

pub(super) enum Source {
    /// A file in scratch space, which a commit may move.
    Staged(PathBuf),
    /// A file of an output that is in the store.
    Stored(PathBuf),
}

impl Source {
    fn path(&self) -> &Path {
        let (Self::Staged(path) | Self::Stored(path)) = self;
        path
    }
}

#[derive(Default)]
pub struct StagedTree {
    pub(super) tree: Tree,
    pub(super) sources: HashMap<Blob, Source>,
}

impl StagedTree {
    /// For a `directory` in scratch space. A commit moves its files into the store.
    pub fn from_staged(directory: &Path, tree: Tree) -> Self {
        Self::with_sources(tree, |path| Source::Staged(directory.join(path)))
    }

    /// For the `directory` of an output that is in the store.
    pub fn from_stored(directory: &Path, tree: Tree) -> Self {
        Self::with_sources(tree, |path| Source::Stored(directory.join(path)))
    }

    fn with_sources(tree: Tree, make_source: impl Fn(&TreePath) -> Source) -> Self {
        let sources = tree.files().map(|(path, blob)| (*blob, make_source(path))).collect();
        Self { tree, sources }
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Returns the path from which the content of `blob` can be read, if it is in the tree.
    pub fn find_source_path(&self, blob: &Blob) -> Option<&Path> {
        self.sources.get(blob).map(Source::path)
    }

    /// Like [`Self::find_source_path`], for a `blob` that must be in the tree.
    pub fn get_source_path(&self, blob: &Blob) -> Result<&Path> {
        self.get_source(blob).map(Source::path)
    }

    fn get_source(&self, blob: &Blob) -> Result<&Source> {
        self.sources.get(blob).with_context(|| format!("the staged tree has no source for the file {}", blob.hash))
    }

    pub fn add_file(&mut self, path: TreePath, (blob, staged_path): (Blob, PathBuf)) -> Result<(), TreeError> {
        self.sources.entry(blob).or_insert(Source::Staged(staged_path));
        self.tree.insert(path, Node::File(blob))
    }

    /// Like [`Self::add_file`], for a file of an output that is in the store.
    pub fn add_stored_file(&mut self, path: TreePath, (blob, stored_path): (Blob, PathBuf)) -> Result<(), TreeError> {
        self.sources.insert(blob, Source::Stored(stored_path));
        self.tree.insert(path, Node::File(blob))
    }

    pub fn add_directory(&mut self, path: TreePath) -> Result<(), TreeError> {
        self.tree.insert(path, Node::Directory)
    }

    pub fn add_link(&mut self, path: TreePath, target: PathBuf) -> Result<(), TreeError> {
        self.tree.insert(path, Node::Link(target))
    }

    /// Adds the entries of `other` under `directory`.
    pub fn merge_at(&mut self, directory: &TreePath, other: Self) -> Result<(), TreeError> {
        self.add_directory(directory.clone())?;
        for (path, node) in other.tree.iter() {
            self.tree.insert(directory.join(path)?, node.clone())?;
        }
        self.sources.extend(other.sources);
        Ok(())
    }

    /// Creates the directory `root` with a copy of the tree. The files are writable, share no inode, have the store's
    /// fixed timestamp, and are checked against their hashes.
    pub fn copy_to(&self, root: &Path) -> Result<()> {
        fs_err::create_dir(root)?;
        self.write_entries(root, |blob, source, destinations| {
            destinations.par_iter().try_for_each(|destination| files::copy_verified(source.path(), destination, blob))
        })?;
        self.list_directory_paths(root).try_for_each(|directory| files::set_epoch_timestamp(&directory))?;
        files::set_epoch_timestamp(root)
    }

    /// Creates the directories and symlinks under `root`, which must exist. Then calls `write_blob` in parallel, once
    /// for each distinct file, with its source and its one or more destination paths.
    pub(super) fn write_entries(
        &self,
        root: &Path,
        write_blob: impl Fn(&Blob, &Source, &[PathBuf]) -> Result<()> + Sync,
    ) -> Result<()> {
        let mut paths_by_blob: HashMap<&Blob, Vec<&TreePath>> = HashMap::new();
        for (path, node) in self.tree.iter() {
            match node {
                Node::File(blob) => paths_by_blob.entry(blob).or_default().push(path),
                Node::Directory => fs_err::create_dir(root.join(path))?,
                Node::Link(target) => {
                    fs_err::os::unix::fs::symlink(target, root.join(path))?;
                    files::set_epoch_timestamp(&root.join(path))?;
                }
            }
        }
        // Path order keeps each thread within one directory, which avoids contention on directory locks.
        let mut paths_by_blob = Vec::from_iter(paths_by_blob);
        paths_by_blob.sort_unstable_by_key(|(_, paths)| paths[0]);
        paths_by_blob.par_iter().with_min_len(8).try_for_each(|(blob, paths)| {
            let destinations: Vec<_> = paths.iter().map(|path| root.join(path)).collect();
            write_blob(blob, self.get_source(blob)?, &destinations)
        })
    }

    /// The path of each of the tree's directories under `root`, without `root` itself.
    pub(super) fn list_directory_paths(&self, root: &Path) -> impl Iterator<Item = PathBuf> {
        self.tree.iter().filter(|(_, node)| **node == Node::Directory).map(move |(path, _)| root.join(path))
    }
}

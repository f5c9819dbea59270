//! Selects the entries of a root file system that a toolchain needs, and makes their symlinks relative.

use super::{
    cmake,
    index::{Entry, RootIndex},
    policy::{LIBRARY_DIRECTORIES, is_selected_by_default, is_storable},
};
use crate::{
    filesystem::make_relative,
    model::{Node, Tree, TreePath},
    store::{StagedTree, StagingDirectory},
};
use anyhow::{Context, Result};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// An empty file at the root of a sysroot. The audit of a merge does not check the prebuilt files below it.
pub const MARKER_FILE: &str = ".tcstore-sysroot";

/// A sysroot whose files have not been read yet. Every symlink is relative, and resolves in one step.
pub struct Selection<F> {
    /// The directories and symlinks.
    pub structure: Tree,
    pub files: Vec<(TreePath, F)>,
}

/// `read_references` returns the result of [`cmake::read_references`] for a file.
pub fn select_entries<F: Clone>(
    index: &RootIndex<F>,
    read_references: impl Fn(&F) -> Result<Vec<PathBuf>>,
) -> Result<Selection<F>> {
    let list_usr = || index.list_descendants(Path::new("usr"));
    let mut selector = Selector { index, selected: BTreeSet::new(), package_files: Vec::new() };
    for (path, _) in list_usr().filter(|(path, _)| is_selected_by_default(path)) {
        selector.select_with_linked_directory(path);
    }
    while let Some((package_file, file)) = selector.package_files.pop() {
        for reference in BTreeSet::from_iter(read_references(file)?) {
            cmake::list_candidate_paths(&package_file, &reference).for_each(|path| selector.select_reference(&path));
        }
    }
    // Other names of the selected directories, such as `usr/lib64 -> lib`.
    let is_selected_directory =
        |path: PathBuf| matches!(index.get(&path), Some(Entry::Directory)) && selector.selected.contains(&path);
    let links = list_usr().filter(|(_, entry)| matches!(entry, Entry::Link(_))).map(|(path, _)| path);
    let aliases: Vec<_> = links.filter(|link| index.resolve_path(link).is_some_and(is_selected_directory)).collect();
    aliases.into_iter().for_each(|link| selector.insert_path(link));
    selector.into_selection()
}

struct Selector<'a, F> {
    index: &'a RootIndex<F>,
    /// Includes the ancestors and the link target of each member.
    selected: BTreeSet<PathBuf>,
    /// The selected CMake files whose references have not been selected yet.
    package_files: Vec<(PathBuf, &'a F)>,
}

impl<F: Clone> Selector<'_, F> {
    fn insert_path(&mut self, path: &Path) {
        for ancestor in path.ancestors() {
            if !self.selected.insert(ancestor.to_owned()) {
                break;
            }
            if let Some(Entry::File(file)) = self.index.get(ancestor).filter(|_| cmake::is_package_file(ancestor)) {
                self.package_files.push((ancestor.to_owned(), file));
            }
        }
    }

    /// Selects the entry at `path` and what it links to, unless that is missing or must not be stored.
    fn select_entry(&mut self, path: &Path) -> Option<PathBuf> {
        let target = self.index.resolve_path(path).filter(|target| is_storable(target) && is_storable(path))?;
        self.insert_path(path);
        self.insert_path(&target);
        Some(target)
    }

    /// For `usr/include/x -> ../share/x/headers`, also selects the contents of that directory.
    fn select_with_linked_directory(&mut self, path: &Path) {
        let mut pending_paths = vec![path];
        let mut visited_targets = BTreeSet::new();
        while let Some(path) = pending_paths.pop() {
            if let Some(target) = self.select_entry(path)
                && !path.starts_with(&target)
                && visited_targets.insert(target.clone())
            {
                let index = self.index;
                pending_paths.extend(index.list_descendants(&target).map(|(descendant, _)| descendant.as_path()));
            }
        }
    }

    /// Like [`Self::select_entry`], for a `path` whose parent may contain symlinks.
    fn select_reference(&mut self, path: &Path) {
        if let Some(parent) = path.parent().and_then(|parent| self.index.resolve_path(parent))
            && let Some(name) = path.file_name()
        {
            self.select_entry(&parent.join(name));
        }
    }

    fn into_selection(self) -> Result<Selection<F>> {
        let mut selection = Selection { structure: Tree::default(), files: Vec::new() };
        for path in &self.selected {
            let tree_path = TreePath::from_path(path)?;
            match self.index.get(path) {
                Some(Entry::File(file)) => selection.files.push((tree_path, file.clone())),
                Some(Entry::Link(_)) => {
                    let target = self.index.resolve_path(path).context("a selected symlink is dangling")?;
                    let relative_target = make_relative(&target, tree_path.parent().as_path());
                    selection.structure.insert(tree_path, Node::Link(relative_target))?;
                }
                Some(Entry::Directory) | None => selection.structure.insert(tree_path, Node::Directory)?,
            }
        }
        for name in LIBRARY_DIRECTORIES {
            let target = Path::new("usr").join(name);
            if self.selected.contains(&target) {
                selection.structure.insert(TreePath::new(name)?, Node::Link(target))?;
            }
        }
        Ok(selection)
    }
}

impl<F> Selection<F> {
    /// Returns the sysroot without `self.files`.
    pub fn stage_structure(&self, staging: &StagingDirectory) -> Result<StagedTree> {
        // The structure has no files, so their directory is irrelevant.
        let mut tree = StagedTree::from_stored(Path::new(""), self.structure.clone());
        tree.add_file(TreePath::new(MARKER_FILE)?, staging.write_file(&mut std::io::empty(), false)?)?;
        Ok(tree)
    }
}

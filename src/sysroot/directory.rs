//! Reads a root file system that is a directory on this machine. The kernel never follows a symlink inside it.

use super::{
    cmake,
    index::{Entry, RootIndex, is_indexed, merge_into_usr},
    policy::{is_essential, is_selected_by_default},
    selection::{Selection, select_entries},
};
use crate::{
    model::{Blob, Hash, Node, TreePath},
    store::{StagedTree, StagingDirectory, scan},
};
use anyhow::{Context, Result};
use nix::unistd::{AccessFlags, access};
use rayon::prelude::*;
use std::{
    io,
    path::{Path, PathBuf},
};

/// Returns a digest of the entries that [`stage_directory`] would copy now.
pub fn hash_directory(root: &Path) -> Result<Hash> {
    let selection = select_directory_entries(root)?;
    let blobs: Vec<(_, Blob)> = read_files(&selection, scan::hash_new_file)?;
    let mut tree = selection.structure;
    for (path, blob) in blobs {
        tree.insert(path, Node::File(blob))?;
    }
    Ok(tree.compute_digest())
}

pub fn stage_directory(root: &Path, staging: &StagingDirectory) -> Result<StagedTree> {
    let selection = select_directory_entries(root)?;
    let mut tree = selection.stage_structure(staging)?;
    for (path, file) in read_files(&selection, |source, executable| staging.copy_file(source, executable))? {
        tree.add_file(path, file)?;
    }
    Ok(tree)
}

/// Calls `read_file` in parallel, with each file's path on this machine and its executable bit.
fn read_files<T: Send>(
    selection: &Selection<PathBuf>,
    read_file: impl Fn(&Path, bool) -> io::Result<T> + Sync,
) -> Result<Vec<(TreePath, T)>> {
    let read_entry = |(path, source): &(TreePath, PathBuf)| {
        let executable = scan::is_executable(&fs_err::symlink_metadata(source)?);
        Ok((path.clone(), read_file(source, executable).with_context(|| format!("cannot store `{path}`"))?))
    };
    selection.files.par_iter().map(read_entry).collect()
}

fn select_directory_entries(root: &Path) -> Result<Selection<PathBuf>> {
    let mut index = RootIndex::new();
    index_directory(root, Path::new(""), &mut index)?;
    select_entries(&index, |source| Ok(cmake::read_references(fs_err::File::open(source)?)?))
}

/// Adds the descendants of `root`/`directory` to `index`, in sorted order.
fn index_directory(root: &Path, directory: &Path, index: &mut RootIndex<PathBuf>) -> Result<()> {
    let mut entries = fs_err::read_dir(root.join(directory))?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_cached_key(fs_err::DirEntry::file_name);
    for entry in entries {
        let path = directory.join(entry.file_name());
        if !is_indexed(&path) {
            continue;
        }
        let file_type = entry.file_type()?;
        let merged_path = merge_into_usr(&path);
        let is_omitted = |mode| access(&entry.path(), mode).is_err() && !is_essential(&merged_path, file_type.is_dir());
        if file_type.is_symlink() {
            index.insert(&path, Entry::Link(fs_err::read_link(entry.path())?));
        } else if file_type.is_dir() && !is_omitted(AccessFlags::R_OK | AccessFlags::X_OK) {
            index.insert(&path, Entry::Directory);
            index_directory(root, &path, index)?;
        } else if file_type.is_file() && !(is_selected_by_default(&merged_path) && is_omitted(AccessFlags::R_OK)) {
            index.insert(&path, Entry::File(entry.path()));
        }
    }
    Ok(())
}

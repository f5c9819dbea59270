//! Reads a directory on disk as a tree. Symlinks are never followed.

use super::files;
use crate::{
    filesystem::{self, HashingReader},
    model::{Blob, Diagnostic, Hash, Node, Tree, TreeError, TreePath, limits, secret::SecretKeyGuard},
};
use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use std::{
    fs::Metadata,
    io::{self, BufReader},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

const READ_BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The files are not modified.
    Stored,
    /// A build's output. The scan makes it readable and writable, whatever modes the script set.
    Built,
}

pub enum EntryKind {
    Directory,
    File { executable: bool, size: u64, inode: u64 },
    Link(PathBuf),
}

impl EntryKind {
    /// Classifies `entry`, which has `metadata` and is at `path` in its tree.
    pub fn classify(entry: &fs_err::DirEntry, metadata: &Metadata, path: &TreePath) -> Result<Self> {
        if metadata.is_dir() {
            Ok(Self::Directory)
        } else if metadata.is_symlink() {
            Ok(Self::Link(fs_err::read_link(entry.path())?))
        } else if metadata.is_file() {
            Ok(Self::File { executable: is_executable(metadata), size: metadata.len(), inode: metadata.ino() })
        } else {
            let diagnostic = Diagnostic::failure(format!("`{path}` is a FIFO, socket or device"));
            bail!(diagnostic.hint("the store supports only files, directories and symlinks; remove it"))
        }
    }
}

/// Lists the descendants of `root`, sorted by path.
pub fn list_entries(root: &Path, origin: Origin) -> Result<Vec<(TreePath, EntryKind)>> {
    let mut entries = Vec::new();
    let mut pending_directories = vec![TreePath::default()];
    while let Some(directory) = pending_directories.pop() {
        if origin == Origin::Built {
            filesystem::set_mode(&root.join(&directory), 0o755)?;
        }
        for entry in fs_err::read_dir(root.join(&directory))? {
            let entry = entry?;
            let path = TreePath::from_path(&directory.as_path().join(entry.file_name()))?;
            let metadata = entry.metadata()?;
            let kind = EntryKind::classify(&entry, &metadata, &path)?;
            if metadata.is_dir() {
                pending_directories.push(path.clone());
            } else if origin == Origin::Built && metadata.is_file() && metadata.mode() & 0o600 != 0o600 {
                filesystem::set_mode(&entry.path(), metadata.mode() & 0o777 | 0o600)?;
            }
            if entries.len() >= limits::MAX_TREE_ENTRIES {
                bail!(TreeError::TooManyEntries);
            }
            entries.push((path, kind));
        }
    }
    entries.sort_unstable_by(|left, right| left.0.cmp(&right.0));
    Ok(entries)
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

/// Hashes `entries` of `root` that are about to enter the store. Fails if a file contains a secret key.
pub fn hash_new_entries(root: &Path, entries: Vec<(TreePath, EntryKind)>) -> Result<Tree> {
    build_tree(entries, |path, executable| {
        hash_new_file(&root.join(path), executable).with_context(|| format!("cannot store `{path}`"))
    })
}

/// Hashes a file that is about to enter the store. Fails if it contains a secret key.
pub fn hash_new_file(path: &Path, executable: bool) -> io::Result<Blob> {
    let mut reader = HashingReader::with_blake3(SecretKeyGuard::new(fs_err::File::open(path)?));
    let size = io::copy(&mut BufReader::with_capacity(READ_BUFFER_BYTES, &mut reader), &mut io::sink())?;
    Ok(Blob { hash: Hash(reader.finish_hash()), size, executable })
}

/// Hashes the directory `root`, whatever its files contain.
pub fn hash_directory(root: &Path, origin: Origin) -> Result<Tree> {
    build_tree(list_entries(root, origin)?, |path, executable| Ok(files::hash_file(&root.join(path), executable)?))
}

/// Calls `hash_file` in parallel, with each file's path and executable bit.
fn build_tree(
    entries: Vec<(TreePath, EntryKind)>,
    hash_file: impl Fn(&TreePath, bool) -> Result<Blob> + Sync,
) -> Result<Tree> {
    let build_node = |(path, kind): (TreePath, EntryKind)| {
        let node = match kind {
            EntryKind::Directory => Node::Directory,
            EntryKind::Link(target) => Node::Link(target),
            EntryKind::File { executable, .. } => Node::File(hash_file(&path, executable)?),
        };
        Ok((path, node))
    };
    let mut tree = Tree::default();
    for (path, node) in entries.into_par_iter().map(build_node).collect::<Result<Vec<_>>>()? {
        tree.insert(path, node)?;
    }
    Ok(tree)
}

//! Compares outputs with their manifests. Each inode is hashed once, however many outputs share it.

use super::{
    closure::walk_closure, context::StoreContext, files, layout::Directory, outputs::Outputs, records::Records,
    roots::GcRoots,
};
use crate::{
    filesystem,
    model::{Blob, Hash, Node, OutputId, Tree, TreePath},
};
use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;
use std::{
    collections::HashMap,
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum CorruptionKind {
    #[error("its contents have changed")]
    Changed,
    #[error("it is missing")]
    Missing,
    #[error("it is not in the manifest")]
    Extra,
    #[error("it should be a {0}")]
    WrongType(&'static str),
    #[error("its mode is {actual:o}, not {expected:o}")]
    WrongMode { actual: u32, expected: u32 },
    #[error("it cannot be read: {0}")]
    Unreadable(String),
    #[error("it is malformed")]
    Malformed,
}

impl From<io::Error> for CorruptionKind {
    fn from(error: io::Error) -> Self {
        if filesystem::is_not_found(&error) { Self::Missing } else { Self::Unreadable(error.to_string()) }
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Corruption {
    pub path: PathBuf,
    pub kind: CorruptionKind,
    /// `None` for a record or a root.
    pub output: Option<OutputId>,
}

#[derive(Default)]
pub struct VerificationReport {
    pub output_count: usize,
    pub file_count: usize,
    pub byte_count: u64,
    /// Sorted by path.
    pub corruptions: Vec<Corruption>,
}

struct InodeHash {
    size: u64,
    hash: OnceLock<Result<Hash, CorruptionKind>>,
}

/// Keyed by device and inode number.
type InodeHashes = Mutex<HashMap<(u64, u64), Arc<InodeHash>>>;

#[derive(Clone, Copy)]
pub struct Verifier<'a> {
    pub(super) context: &'a StoreContext,
    pub(super) outputs: Outputs<'a>,
}

impl Verifier<'_> {
    /// Checks every output, record and root.
    pub fn verify_store(&self) -> Result<VerificationReport> {
        let context = self.context;
        context.leases.lease_all_outputs()?;
        let mut ids = context.layout.list_output_ids(Directory::Info)?;
        let mut malformed_paths = Vec::new();
        for (path, entry) in (GcRoots { context }).read_files()? {
            match entry {
                Ok(entry) if entry.is_live() => ids.push(entry.root.output),
                Ok(_) => {}
                Err(_) => malformed_paths.push(path),
            }
        }
        let records = context.layout.list_keyed_paths(Directory::Records)?;
        malformed_paths.par_extend(records.into_par_iter().filter_map(|(key, path)| {
            let is_intact = Records { context }.read_without_lease(&key).is_ok_and(|record| record.is_some());
            // The collector may have removed the record since the listing.
            (!is_intact && path.exists()).then_some(path)
        }));
        let mut report = self.verify_closures(ids)?;
        for path in malformed_paths {
            report.corruptions.push(Corruption { path, kind: CorruptionKind::Malformed, output: None });
        }
        report.corruptions.sort();
        Ok(report)
    }

    /// Checks `ids` and every output that they reference.
    pub fn verify_closures(&self, ids: Vec<OutputId>) -> Result<VerificationReport> {
        let closure = walk_closure(ids, |id| {
            self.outputs.acquire_gc_lease(id)?;
            Ok(self.outputs.read_info(id).map_or_default(|info| info.output.refs))
        })?;
        let hashes = InodeHashes::default();
        let mut corruptions: Vec<_> = closure.par_iter().flat_map_iter(|id| self.verify_output(id, &hashes)).collect();
        corruptions.sort();
        let hashes = hashes.into_inner();
        let byte_count = hashes.values().map(|inode| inode.size).sum();
        Ok(VerificationReport { output_count: closure.len(), file_count: hashes.len(), byte_count, corruptions })
    }

    fn verify_output(&self, id: &OutputId, hashes: &InodeHashes) -> Vec<Corruption> {
        let create_corruption = |path, kind| Corruption { path, kind, output: Some(id.clone()) };
        let Ok(tree) = self.outputs.read_manifest(id) else {
            let path = self.context.layout.info_path(id);
            let kind = std::fs::File::open(&path).map_or_else(CorruptionKind::from, |_| CorruptionKind::Malformed);
            return vec![create_corruption(path, kind)];
        };
        let directory = self.context.layout.output_path(id);
        if let Err(error) = directory.symlink_metadata() {
            return vec![create_corruption(directory, error.into())];
        }
        let tree_root = TreePath::default();
        let entries: Vec<_> = tree.iter().chain([(&tree_root, &Node::Directory)]).collect();
        let verify_entry = |&(tree_path, node): &(&TreePath, &Node)| {
            let path = if tree_path.is_root() { directory.clone() } else { directory.join(tree_path) };
            let mut extra_paths = Vec::new();
            let result = check_entry(&path, node, hashes, || {
                extra_paths = list_extra_entries(&path, tree_path, &tree)?;
                Ok(())
            });
            let extras = extra_paths.into_iter().map(|extra| create_corruption(extra, CorruptionKind::Extra));
            extras.chain(result.err().map(|kind| create_corruption(path, kind)))
        };
        // One entry for each task, because a compiler's few large files are adjacent.
        entries.par_iter().with_max_len(1).flat_map_iter(verify_entry).collect()
    }
}

/// Calls `visit_directory` if `path` is a directory and should be one.
fn check_entry(
    path: &Path,
    node: &Node,
    hashes: &InodeHashes,
    visit_directory: impl FnOnce() -> io::Result<()>,
) -> Result<(), CorruptionKind> {
    let metadata = path.symlink_metadata()?;
    match node {
        Node::File(blob) if metadata.is_file() => check_file(path, &metadata, blob, hashes),
        Node::File(_) => Err(CorruptionKind::WrongType("file")),
        Node::Directory if metadata.is_dir() => {
            visit_directory()?;
            check_mode(&metadata, true)
        }
        Node::Directory => Err(CorruptionKind::WrongType("directory")),
        Node::Link(_) if !metadata.is_symlink() => Err(CorruptionKind::WrongType("symlink")),
        // Compared as bytes, because `Path` ignores repeated and trailing slashes.
        Node::Link(target) if path.read_link()?.as_os_str() != target.as_os_str() => Err(CorruptionKind::Changed),
        Node::Link(_) => Ok(()),
    }
}

fn check_file(path: &Path, metadata: &Metadata, blob: &Blob, hashes: &InodeHashes) -> Result<(), CorruptionKind> {
    if metadata.len() != blob.size {
        return Err(CorruptionKind::Changed);
    }
    let inode = hashes
        .lock()
        .entry((metadata.dev(), metadata.ino()))
        .or_insert_with(|| Arc::new(InodeHash { size: blob.size, hash: OnceLock::new() }))
        .clone();
    let actual_hash = inode.hash.get_or_init(|| Ok(files::hash_file(path, blob.executable)?.hash)).clone()?;
    if actual_hash != blob.hash {
        return Err(CorruptionKind::Changed);
    }
    check_mode(metadata, blob.executable)
}

fn check_mode(metadata: &Metadata, executable: bool) -> Result<(), CorruptionKind> {
    let actual = metadata.mode() & 0o7777;
    let expected = files::get_read_only_mode(executable);
    if actual == expected { Ok(()) } else { Err(CorruptionKind::WrongMode { actual, expected }) }
}

/// Lists the entries of `directory` that `tree` does not have under `tree_path`.
fn list_extra_entries(directory: &Path, tree_path: &TreePath, tree: &Tree) -> io::Result<Vec<PathBuf>> {
    let mut extra_paths = Vec::new();
    for entry in directory.read_dir()? {
        let name = entry?.file_name();
        if !TreePath::from_path(&tree_path.as_path().join(&name)).is_ok_and(|path| tree.get(&path).is_some()) {
            extra_paths.push(directory.join(name));
        }
    }
    Ok(extra_paths)
}

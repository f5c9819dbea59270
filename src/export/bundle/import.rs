//! Imports a bundle, which is untrusted. The store gets only self-verifying data: files whose SHA-256 is the one in
//! their key. The recipes are written but not evaluated. The settings file is generated here, never taken from the
//! bundle, because settings can name a store or a cache.

use super::index::{
    BUILTIN_DIRECTORY, DOWNLOADS_DIRECTORY, FORMAT_VERSION, INDEX_FILE, Index, README_FILE, RECIPES_DIRECTORY,
};
use crate::{
    archive::{decompress, read_tar},
    export::{
        destination::Destination,
        tree::{add_bytes, add_json},
    },
    fetch, filesystem,
    local_source::BUNDLE_MARKER_FILE,
    model::{
        Blob, Derivation, Diagnostic, Fetch, Graph, Key, KeyFields, Kind, Name, Node, OutputId, Record, Sha256, Tree,
        TreePath, limits, strip_control_characters,
    },
    store::{StagedTree, StagingDirectory, Store, files, scan},
};
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use std::{
    cell::Cell,
    collections::HashSet,
    io::Read,
    path::{Path, PathBuf},
};

/// A verified bundle in scratch space.
pub struct Bundle {
    pub index: Index,
    downloads: Vec<Download>,
    /// The content of the directory that `import` creates.
    recipes: StagedTree,
}

struct Download {
    name: Name,
    sha256: Sha256,
    blob: Blob,
    staged_path: PathBuf,
}

pub struct Imported {
    pub download_count: usize,
    pub byte_count: u64,
    /// The key and output ID of each download, so that the caller can root them.
    pub outputs: Vec<(Key, OutputId)>,
}

impl Bundle {
    /// `path` is an archive or a directory.
    pub fn read(path: &Path, staging: &StagingDirectory) -> Result<Self> {
        let tree = if path.is_dir() { stage_directory(path, staging) } else { stage_archive(path, staging) };
        tree.and_then(|tree| Self::from_tree(&tree, staging)).map_err(|error| {
            let cause = strip_control_characters(&format!("{error:#}"));
            Diagnostic::input(format!("cannot import {}: {cause}", path.display()))
                .hint("pass a complete, unmodified bundle, as `tcstore export --sources` writes it")
                .into()
        })
    }

    fn from_tree(tree: &StagedTree, staging: &StagingDirectory) -> Result<Self> {
        let index_path = TreePath::new(INDEX_FILE)?;
        let Some(Node::File(blob)) = tree.tree().get(&index_path) else { bail!("it has no {INDEX_FILE}") };
        let index = read_index(tree.get_source_path(blob)?)?;

        let mut digested_tree = Tree::default();
        let mut recipes = StagedTree::default();
        let mut downloads = Vec::new();
        let mut download_hashes = HashSet::new();
        for (path, node) in tree.tree().iter().filter(|(path, _)| **path != index_path) {
            digested_tree.insert(path.clone(), node.clone())?;
            let (top, remainder) = path.split_first_component();
            match (str::from_utf8(top.as_bytes()).unwrap_or_default(), node) {
                (DOWNLOADS_DIRECTORY, Node::Directory) => {}
                (DOWNLOADS_DIRECTORY, Node::File(blob)) => {
                    let (sha256, name) = remainder.split_first_component();
                    let (Ok(sha256), Ok(name)) = (sha256.to_string().parse(), name.to_string().parse()) else {
                        bail!("`{path}` does not have the form {DOWNLOADS_DIRECTORY}/SHA256/NAME");
                    };
                    // A commit moves its file, so a second name needs a copy.
                    let staged_path = if download_hashes.insert(blob.hash) {
                        tree.get_source_path(blob)?.to_owned()
                    } else {
                        staging.copy_file(tree.get_source_path(blob)?, false)?.1
                    };
                    // No download is executable, whatever mode the archive gives it.
                    downloads.push(Download { name, sha256, blob: Blob { executable: false, ..*blob }, staged_path });
                }
                (BUILTIN_DIRECTORY | RECIPES_DIRECTORY, Node::Directory) => recipes.add_directory(path.clone())?,
                (BUILTIN_DIRECTORY | RECIPES_DIRECTORY | README_FILE, Node::File(blob)) => {
                    recipes.add_file(path.clone(), (*blob, tree.get_source_path(blob)?.to_owned()))?
                }
                (RECIPES_DIRECTORY, Node::Link(target)) => recipes.add_link(path.clone(), target.clone())?,
                _ => bail!("`{path}` does not belong in a bundle"),
            }
        }
        downloads.par_iter().with_max_len(1).try_for_each(Download::verify_sha256)?;
        ensure!(digested_tree.compute_digest() == index.digest, "digest mismatch: a file is missing, added or changed");
        add_generated_files(&mut recipes, &index, staging)?;
        Ok(Self { index, downloads, recipes })
    }

    /// Writes the recipes to `directory`, unless it contains them already, and the downloads to `store`.
    pub fn import(&self, store: &Store, directory: &Path) -> Result<Imported> {
        if !contains_tree(directory, self.recipes.tree()) {
            Destination::for_directory(directory)?.write_directory(&self.recipes)?;
        }
        let outputs = self.downloads.iter().map(|download| download.commit(store)).collect::<Result<_>>()?;
        store.flush()?;
        let bytes = self.downloads.iter().map(|download| download.blob.size).sum();
        Ok(Imported { download_count: self.downloads.len(), byte_count: bytes, outputs })
    }
}

impl Download {
    fn verify_sha256(&self) -> Result<()> {
        let actual = fetch::compute_sha256(fs_err::File::open(&self.staged_path)?)?;
        ensure!(actual == self.sha256, "SHA-256 mismatch for {}: expected {}, got {actual}", self.name, self.sha256);
        Ok(())
    }

    /// Stores the output and the record that the equivalent `fetch` stage would.
    fn commit(&self, store: &Store) -> Result<(Key, OutputId)> {
        let mut tree = StagedTree::default();
        tree.add_file(TreePath::new(&*self.name)?, (self.blob, self.staged_path.clone()))?;
        let output = store.outputs().commit_tree(self.name.clone(), tree, Default::default(), None)?;
        let kind = Kind::Fetch(Fetch { sha256: self.sha256, urls: Vec::new(), debian: None });
        let derivation = Derivation { name: self.name.clone(), kind };
        let fields = KeyFields::compute(&Graph::default(), &derivation, |_| None, None);
        let key = fields.context("a download has no key")?.compute_key();
        let id = output.compute_id();
        let record = Record { key, outputs: [(Name::out(), output)].into() };
        if store.records().read_record(&key)?.as_ref() != Some(&record) {
            store.records().remove_signatures(&key)?;
            store.records().add_record(&record)?;
        }
        Ok((key, id))
    }
}

fn read_index(path: &Path) -> Result<Index> {
    let describe_malformed = || format!("its {INDEX_FILE} is malformed");
    let json: serde_json::Value = filesystem::read_json(path, limits::MAX_RECORD_BYTES)?.unwrap_or_default();
    let format = json["format"].as_u64().with_context(describe_malformed)?;
    ensure!(format == u64::from(FORMAT_VERSION), "it has format {format}, and this tcstore supports {FORMAT_VERSION}");
    let index: Index = serde_json::from_value(json).with_context(describe_malformed)?;
    ensure!(!index.attr.contains('\0'), describe_malformed());
    Ok(index)
}

/// Adds the settings file and the marker for `local`.
fn add_generated_files(recipes: &mut StagedTree, index: &Index, staging: &StagingDirectory) -> Result<()> {
    for directory in [BUILTIN_DIRECTORY, &index.defs] {
        let node = recipes.tree().get(&TreePath::new(directory)?);
        ensure!(node == Some(&Node::Directory), "it has no directory {directory:?}");
    }
    let defs = toml::Value::from(index.defs.as_str());
    let settings = format!("defs = {defs}\nbuiltin_defs = \"{BUILTIN_DIRECTORY}\"\n");
    add_bytes(recipes, "tcstore.toml", settings.as_bytes(), staging)?;
    add_json(recipes, BUNDLE_MARKER_FILE, &index.local_directories, staging)
}

fn stage_archive(path: &Path, staging: &StagingDirectory) -> Result<StagedTree> {
    let mut file = fs_err::File::open(path)?;
    let expansion_bytes = file.metadata()?.len().saturating_mul(limits::MAX_BUNDLE_EXPANSION_RATIO);
    let max_bytes = expansion_bytes.saturating_add(limits::MAX_BUNDLE_BYTES);
    let remaining_bytes = Cell::new(max_bytes);
    let accept_entry = |_: &TreePath, size: u64| {
        let remaining = remaining_bytes.get().checked_sub(size).with_context(|| {
            format!("its content exceeds the limit of {max_bytes} bytes; if you trust it, unpack it and import the directory")
        })?;
        remaining_bytes.set(remaining);
        Ok(true)
    };
    let entries = read_tar(&mut decompress(&mut file)?.take(max_bytes), staging, accept_entry)?;
    entries.into_staged_tree(|path| Some(path.split_first_component().1).filter(|remainder| !remainder.is_root()))
}

fn stage_directory(path: &Path, staging: &StagingDirectory) -> Result<StagedTree> {
    ensure!(path.join(INDEX_FILE).is_file(), "it has no {INDEX_FILE}");
    StagedTree::copy_from_directory(path, scan::Origin::Stored, staging)
}

/// Whether `root` has every entry of `tree`. It may have others too.
fn contains_tree(root: &Path, tree: &Tree) -> bool {
    tree.iter().all(|(path, node)| {
        let path = root.join(path);
        path.symlink_metadata().is_ok_and(|metadata| match node {
            Node::Directory => metadata.is_dir(),
            Node::Link(expected) => path.read_link().is_ok_and(|actual| actual == *expected),
            Node::File(expected) => {
                let executable = scan::is_executable(&metadata);
                metadata.is_file() && files::hash_file(&path, executable).is_ok_and(|actual| actual == *expected)
            }
        })
    })
}

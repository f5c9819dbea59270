//! Makes a sysroot from outputs in the store, such as unpacked packages. No file is copied.

use super::{
    cmake,
    index::{Entry, RootIndex},
    selection::select_entries,
};
use crate::{
    model::{Node, OutputId},
    store::{StagedTree, StagingDirectory, Store},
};
use anyhow::Result;

/// A file of a later part replaces that of an earlier one.
pub fn stage_parts(store: &Store, parts: &[&OutputId], staging: &StagingDirectory) -> Result<StagedTree> {
    let mut index = RootIndex::new();
    for id in parts {
        let directory = store.output_path(id);
        for (path, node) in store.outputs().read_manifest(id)?.iter() {
            let entry = match node {
                Node::Directory => Entry::Directory,
                Node::File(blob) => Entry::File((*blob, directory.join(path))),
                Node::Link(target) => Entry::Link(target.clone()),
            };
            index.insert(path.as_path(), entry);
        }
    }
    let selection = select_entries(&index, |(_, source)| Ok(cmake::read_references(fs_err::File::open(source)?)?))?;
    let mut tree = selection.stage_structure(staging)?;
    for (path, file) in selection.files {
        tree.add_stored_file(path, file)?;
    }
    Ok(tree)
}

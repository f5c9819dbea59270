//! Repair is an ordinary commit through a store handle in which the corrupt outputs count as missing. Whatever commits
//! one of them again replaces its directory. They stay registered in the meantime, so no closure breaks, and after an
//! interruption `verify` still finds what remains to be repaired.

use super::{
    files,
    handle::Store,
    layout::Directory,
    lock_file::ByteRange,
    staged_tree::{Source, StagedTree},
    verify::Corruption,
};
use crate::{
    filesystem,
    model::{Blob, Diagnostic, OutputId, Tree},
};
use anyhow::{Result, bail};
use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

pub struct RepairSession {
    store: Store,
}

impl RepairSession {
    /// Removes the corrupt records. Fails if another process uses a corrupt output. `store` itself is unaffected.
    pub fn begin(store: &Store, corruptions: &[Corruption]) -> Result<Self> {
        let store = Store { context: store.context.clone(), corrupt_outputs: Default::default() };
        mark_corrupt(&store, corruptions)?;
        Ok(Self { store })
    }

    /// The handle in which the corrupt outputs count as missing. Realising a stage with it repairs the stage's outputs.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Lists the outputs that are not yet repaired.
    pub fn list_corrupt_outputs(&self) -> HashSet<OutputId> {
        self.store.corrupt_outputs.lock().clone()
    }

    /// Repairs each output for which the store has an intact duplicate of every file. That needs no recipe, and covers
    /// every merge whose parts are already repaired.
    pub fn repair_from_duplicates(&self) -> Result<()> {
        repair_from_duplicates(&self.store)
    }
}

pub(super) fn mark_corrupt(store: &Store, corruptions: &[Corruption]) -> Result<()> {
    store.ensure_writable()?;
    for Corruption { path, output, .. } in corruptions {
        if let Some(id) = output {
            // Replacing the directory would delete files that another process is using.
            if let Some(conflict) = store.context.lock_file.find_conflict(ByteRange::for_output(id))? {
                let message = format!("process {} is using the corrupt output {id}", conflict.pid);
                bail!(Diagnostic::failure(message).hint("stop that process or wait for it to exit, then repair again"));
            }
            store.corrupt_outputs.lock().insert(id.clone());
        } else if path.starts_with(store.context.layout.directory_path(Directory::Records)) {
            filesystem::remove_tree(path)?;
        }
    }
    Ok(())
}

pub(super) fn repair_from_duplicates(store: &Store) -> Result<()> {
    let corrupt_ids = store.corrupt_outputs.lock().clone();
    for id in corrupt_ids {
        let Ok((info, Ok(tree))) = store.outputs().read_info_and_manifest(&id) else { continue };
        let Some(sources) = find_intact_sources(store, &id, &tree) else { continue };
        let tree = StagedTree { tree, sources };
        store.outputs().commit_tree(info.output.name, tree, info.output.refs, info.unstripped_size)?;
    }
    store.flush()
}

/// Returns `None` if some file of `tree` has no intact copy in the pool or in the output itself.
fn find_intact_sources(store: &Store, id: &OutputId, tree: &Tree) -> Option<HashMap<Blob, Source>> {
    let mut sources = HashMap::new();
    for (path, blob) in tree.files() {
        if !sources.contains_key(blob) {
            let candidates = [store.context.layout.pool_path(blob), store.output_path(id).join(path)];
            let intact_path = candidates.into_iter().find(|candidate| make_read_only_and_verify(candidate, blob))?;
            sources.insert(*blob, Source::Stored(intact_path));
        }
    }
    Some(sources)
}

fn make_read_only_and_verify(path: &Path, blob: &Blob) -> bool {
    // A symlink that replaced an ancestor directory could lead to a file outside the store.
    path.canonicalize().is_ok_and(|canonical| canonical == path && canonical.is_file())
        && files::make_read_only(path, blob.executable).is_ok()
        && files::has_content(path, blob)
}

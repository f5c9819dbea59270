//! The valid outputs of a store, and which of them must be kept.

use crate::{
    filesystem,
    model::{Blob, OutputId},
    store::{
        closure::walk_closure, files::describe_corrupt_file, layout::Directory, leases::GcBarrier, outputs::Outputs,
        records::Records, roots::RootEntry,
    },
};
use anyhow::Result;
use rayon::prelude::*;
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::SystemTime,
};

pub struct InventoryEntry {
    pub refs: BTreeSet<OutputId>,
    /// Each distinct file once.
    pub blobs: Vec<Blob>,
    pub last_use: SystemTime,
    /// If the info file is corrupt, the references are unknown.
    is_info_corrupt: bool,
}

pub struct Inventory<'a> {
    store_outputs: Outputs<'a>,
    pub outputs: HashMap<OutputId, InventoryEntry>,
}

impl<'a> Inventory<'a> {
    pub fn read(store_outputs: Outputs<'a>) -> Result<Self> {
        let mut inventory = Self { store_outputs, outputs: HashMap::new() };
        inventory.refresh()?;
        Ok(inventory)
    }

    /// Reads the info files that are new since the last call, and the last-use times of all.
    pub fn refresh(&mut self) -> Result<()> {
        let mut previous = std::mem::take(&mut self.outputs);
        let ids = self.store_outputs.context.layout.list_output_ids(Directory::Info)?;
        let cached_entries: Vec<_> = ids.into_iter().map(|id| (previous.remove(&id), id)).collect();
        self.outputs = cached_entries
            .into_par_iter()
            .map(|(cached, id)| Ok(self.read_entry(&id, cached)?.map(|entry| (id, entry))))
            .filter_map(Result::transpose)
            .collect::<Result<_>>()?;
        Ok(())
    }

    /// Returns `None` if the info file no longer exists.
    fn read_entry(&self, id: &OutputId, cached: Option<InventoryEntry>) -> Result<Option<InventoryEntry>> {
        let info_path = self.store_outputs.context.layout.info_path(id);
        let Some(metadata) = filesystem::ignore_not_found(fs_err::symlink_metadata(info_path))? else {
            return Ok(None);
        };
        let last_use = metadata.modified()?;
        if let Some(cached) = cached.filter(|entry| !entry.is_info_corrupt) {
            return Ok(Some(InventoryEntry { last_use, ..cached }));
        }
        let Ok((info, manifest)) = self.store_outputs.read_info_and_manifest(id) else {
            return Ok(Some(InventoryEntry {
                refs: BTreeSet::new(),
                blobs: Vec::new(),
                last_use,
                is_info_corrupt: true,
            }));
        };
        let blobs: BTreeSet<_> = manifest.unwrap_or_default().files().map(|(_, blob)| *blob).collect();
        let blobs = Vec::from_iter(blobs);
        Ok(Some(InventoryEntry { refs: info.output.refs, blobs, last_use, is_info_corrupt: false }))
    }

    /// Returns the outputs that `roots` keep. That includes invalid outputs, whose directories may still exist.
    pub fn find_rooted_outputs(&self, roots: &[RootEntry], runtime_only: bool) -> Result<HashSet<OutputId>> {
        let records = Records { context: self.store_outputs.context };
        let mut ids: Vec<_> = roots.iter().map(|entry| entry.root.output.clone()).collect();
        let keys: HashSet<_> = roots
            .iter()
            .filter(|entry| !runtime_only || entry.is_download_set())
            .flat_map(|entry| &entry.root.keys)
            .collect();
        for key in keys {
            let Some(record) = records.read_without_lease(key)? else { continue };
            ids.extend(
                record.outputs.values().map(|output| output.compute_id()).filter(|id| self.outputs.contains_key(id)),
            );
        }
        self.compute_closure(ids)
    }

    /// Returns `rooted`, and the closures of the outputs that running processes have leased.
    pub fn find_required_outputs(&self, rooted: &HashSet<OutputId>, barrier: &GcBarrier) -> Result<HashSet<OutputId>> {
        let leased = self.outputs.keys().filter(|id| barrier.is_leased(id));
        self.compute_closure(leased.chain(rooted).cloned())
    }

    fn compute_closure(&self, ids: impl IntoIterator<Item = OutputId>) -> Result<HashSet<OutputId>> {
        let closure = walk_closure(ids, |id| {
            let entry = self.outputs.get(id);
            // Such an output could reference anything, so nothing is safe to remove.
            if entry.is_some_and(|entry| entry.is_info_corrupt) {
                return Err(describe_corrupt_file(&self.store_outputs.context.layout.info_path(id)).into());
            }
            Ok(entry.into_iter().flat_map(|entry| entry.refs.iter().cloned()))
        })?;
        Ok(HashSet::from_iter(closure))
    }

    /// Sorts the outputs topologically. An ID hashes its output's references, so there is no cycle.
    pub fn sort_referrers_first(&self) -> Vec<&OutputId> {
        let mut referrer_counts: HashMap<&OutputId, usize> = self.outputs.keys().map(|id| (id, 0)).collect();
        for id in self.outputs.values().flat_map(|entry| &entry.refs) {
            referrer_counts.entry(id).and_modify(|count| *count += 1);
        }
        let mut sorted: Vec<_> = referrer_counts.iter().filter(|(_, count)| **count == 0).map(|(id, _)| *id).collect();
        sorted.sort_unstable();
        let mut index = 0;
        while let Some(&id) = sorted.get(index) {
            index += 1;
            for reference in &self.outputs[id].refs {
                let Some(count) = referrer_counts.get_mut(reference) else { continue };
                *count -= 1;
                if *count == 0 {
                    sorted.push(reference);
                }
            }
        }
        sorted
    }
}

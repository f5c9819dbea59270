//! Selects the outputs to remove: the least recently used first, until the policy is satisfied.

use super::{inventory::Inventory, policy::GcPolicy};
use crate::model::{Blob, OutputId};
use std::{
    collections::{HashMap, HashSet},
    time::SystemTime,
};

pub struct Eviction {
    /// Referrers first.
    pub to_delete: Vec<OutputId>,
    pub freed_bytes: u64,
    pub remaining_bytes: u64,
}

pub fn select_outputs(inventory: &Inventory, required: &HashSet<OutputId>, policy: &GcPolicy) -> Eviction {
    let mut candidates = inventory.sort_referrers_first();
    // No output is older than its referrers, so the stable sort keeps referrers first.
    let last_use = propagate_last_use(inventory, &candidates);
    candidates.retain(|id| !required.contains(id) && !policy.is_recent(last_use[id]));
    candidates.sort_by_cached_key(|id| last_use[id]);

    let mut reference_counts: HashMap<&Blob, usize> = HashMap::new();
    for blob in inventory.outputs.values().flat_map(|entry| &entry.blobs) {
        *reference_counts.entry(blob).or_default() += 1;
    }
    let total_bytes = reference_counts.keys().map(|blob| blob.size).sum();
    let mut eviction = Eviction { to_delete: Vec::new(), freed_bytes: 0, remaining_bytes: total_bytes };
    for id in candidates {
        if policy.max_size.is_some_and(|max_size| eviction.remaining_bytes <= max_size) {
            break;
        }
        eviction.to_delete.push(id.clone());
        for blob in &inventory.outputs[id].blobs {
            let reference_count = reference_counts.entry(blob).or_insert(1);
            *reference_count -= 1;
            if *reference_count == 0 {
                eviction.freed_bytes += blob.size;
                eviction.remaining_bytes -= blob.size;
            }
        }
    }
    eviction
}

/// Returns each output's last use, where a use of an output counts as a use of its closure.
fn propagate_last_use<'a>(
    inventory: &'a Inventory,
    referrers_first: &[&'a OutputId],
) -> HashMap<&'a OutputId, SystemTime> {
    let mut last_use: HashMap<_, _> = inventory.outputs.iter().map(|(id, entry)| (id, entry.last_use)).collect();
    for &id in referrers_first {
        let referrer_time = last_use[id];
        for reference in &inventory.outputs[id].refs {
            last_use.entry(reference).and_modify(|time| *time = referrer_time.max(*time));
        }
    }
    last_use
}

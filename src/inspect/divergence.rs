//! Compares two builds stage by stage. Stages are matched by the names of their outputs.

use crate::{
    model::{Hash, Key, Name, Output, OutputId},
    store::Store,
};
use anyhow::Result;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap, HashSet};

/// The outputs that contributed to a build, in dependency order, each with its stage's key if that is known.
pub type Lineage = Vec<(Output, Option<Key>)>;

pub fn read_lineage_of_keys(store: &Store, keys: impl IntoIterator<Item = Key>) -> Result<Lineage> {
    let mut lineage = Vec::new();
    for key in keys {
        let outputs = store.records().read_record(&key)?.into_iter().flat_map(|record| record.outputs.into_values());
        lineage.extend(outputs.map(|output| (output, Some(key))));
    }
    Ok(lineage)
}

/// Uses the keys stored in the GC root of `id`. Without a root, the lineage is only the output's closure.
pub fn read_lineage_of_output(store: &Store, id: &OutputId) -> Result<Lineage> {
    if let Some(root) = store.gc_roots().list_roots()?.into_iter().find(|root| root.output == *id) {
        let lineage = read_lineage_of_keys(store, root.keys)?;
        // Rebuilding a non-reproducible stage replaces its record, which then describes another output.
        if lineage.iter().any(|(output, _)| output.compute_id() == *id) {
            return Ok(lineage);
        }
    }
    Ok(store.outputs().read_closure([id.clone()])?.into_iter().rev().map(|info| (info.output, None)).collect())
}

/// The first output, in dependency order, whose content differs between two builds.
#[derive(Serialize)]
pub struct Divergence {
    /// The output name, which is the same in both builds.
    pub name: Name,
    /// If true, the stage is not reproducible. If false, its recipe or source changed. `None` if a key is unknown.
    pub same_key: Option<bool>,
}

/// Finds the first output that has the same name in both builds but different content.
pub fn find_first_divergence(lineage_a: &Lineage, lineage_b: &Lineage) -> Option<Divergence> {
    let collect_digests = |lineage: &Lineage| lineage.iter().map(|(output, _)| output.digest).collect::<HashSet<_>>();
    let digests_a = collect_digests(lineage_a);
    let digests_b = collect_digests(lineage_b);
    let mut only_in_a = lineage_a.iter().filter(|(output, _)| !digests_b.contains(&output.digest));
    let only_in_b = lineage_b.iter().filter(|(output, _)| !digests_a.contains(&output.digest));
    // Reversed so that the earliest output with a name takes precedence.
    let keys_b: HashMap<_, _> = only_in_b.rev().map(|(output, key)| (&output.name, *key)).collect();
    only_in_a.find_map(|(output, key_a)| {
        let key_b = *keys_b.get(&output.name)?;
        let same_key = key_a.zip(key_b).map(|(key_a, key_b)| key_a == key_b);
        Some(Divergence { name: output.name.clone(), same_key })
    })
}

/// The comparison of the outputs with one name in two closures.
#[derive(Serialize)]
pub struct ClosureRow {
    /// The output name by which the closures are matched.
    pub name: Name,
    /// `None` if that closure has no output with this name.
    pub size_a: Option<u64>,
    /// The equivalent of `size_a` for the second closure.
    pub size_b: Option<u64>,
    /// Whether both closures have the same set of digests for this name.
    pub same: bool,
}

/// Returns one row per output name, sorted by name.
pub fn compare_closures(closure_a: &[Output], closure_b: &[Output]) -> Vec<ClosureRow> {
    type SizesByDigest = BTreeMap<Hash, u64>;
    let mut sizes_by_name: BTreeMap<&Name, [SizesByDigest; 2]> = BTreeMap::new();
    for (side, outputs) in [closure_a, closure_b].into_iter().enumerate() {
        for output in outputs {
            sizes_by_name.entry(&output.name).or_default()[side].insert(output.digest, output.size);
        }
    }
    let sum_sizes = |sizes: &SizesByDigest| (!sizes.is_empty()).then(|| sizes.values().sum());
    sizes_by_name
        .into_iter()
        .map(|(name, [sizes_a, sizes_b])| ClosureRow {
            name: name.clone(),
            size_a: sum_sizes(&sizes_a),
            size_b: sum_sizes(&sizes_b),
            same: sizes_a == sizes_b,
        })
        .collect()
}

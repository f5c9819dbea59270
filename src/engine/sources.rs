//! Detects a source whose URL has changed while its SHA-256 has not.
//!
//! Keys depend only on the SHA-256, so such a recipe would reuse the results of the old source. A *source record*
//! proves that a file name was once downloaded with that hash. It is the record of a `fetch` named after that file, so
//! it is stored, signed and cached like any other. A source that has none is downloaded and verified.

use super::plan::{Plan, Status};
use crate::{
    model::{
        Blob, Derivation, Fetch, Graph, Hash, Key, KeyFields, Kind, Name, Node, Output, Record, StageId, Tree,
        TreePath, derive_source_name,
    },
    store::Store,
};
use anyhow::Result;
use std::collections::BTreeSet;

pub struct SourceIdentity {
    pub key: Key,
    file_name: Name,
}

impl SourceIdentity {
    /// Returns `None` unless the stage is a `fetch` that needs a source record.
    pub fn from_derivation(derivation: &Derivation) -> Option<Self> {
        let Kind::Fetch(fetch) = &derivation.kind else { return None };
        let file_name = match &fetch.debian {
            Some(file) if file.is_builtin => return None,
            Some(_) => derivation.name.clone(),
            None => combine_source_names(&fetch.urls)?,
        };
        let kind = Kind::Fetch(Fetch { sha256: fetch.sha256, urls: Vec::new(), debian: None });
        let renamed = Derivation { name: file_name.clone(), kind };
        let key = KeyFields::compute(&Graph::default(), &renamed, |_| None, None)?.compute_key();
        Some(Self { key, file_name })
    }

    pub fn create_record(&self, blob: Blob) -> Result<Record> {
        let mut tree = Tree::default();
        tree.insert(TreePath::new(&*self.file_name)?, Node::File(blob))?;
        let name = self.file_name.clone();
        let output = Output { name, digest: tree.compute_digest(), size: tree.size(), refs: Default::default() };
        Ok(Record { key: self.key, outputs: [(Name::out(), output)].into() })
    }
}

/// Any one of `urls` may have served the file, so URLs with different names are verified only as that set.
fn combine_source_names(urls: &[String]) -> Option<Name> {
    let names: BTreeSet<_> = urls.iter().filter_map(|url| derive_source_name(url)).collect();
    if names.len() <= 1 {
        return names.first().map(|name| Name::sanitise(name));
    }
    Some(Name::sanitise(&Hash::of(Vec::from_iter(names).join("\n").as_bytes()).to_string()))
}

/// Returns the key of the stage's source record, if it needs one and the store has none.
pub fn find_missing_source_record(store: &Store, derivation: &Derivation) -> Result<Option<Key>> {
    let Some(identity) = SourceIdentity::from_derivation(derivation) else { return Ok(None) };
    Ok(store.records().read_record(&identity.key)?.is_none().then_some(identity.key))
}

/// Lists the sources that have no source record, except those that the plan fetches anyway.
pub fn list_unverified_sources(store: &Store, plan: &Plan) -> Result<Vec<(StageId, Key)>> {
    let mut sources = Vec::new();
    for &stage in plan.stages().iter().filter(|&&stage| plan.get_status(stage) != Status::Builds) {
        if let Some(key) = find_missing_source_record(store, &plan.graph()[stage])? {
            sources.push((stage, key));
        }
    }
    Ok(sources)
}

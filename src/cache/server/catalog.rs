//! The index of the store's files that are served. Records are signed in advance, so that serving
//! one costs a single lookup.

use super::{config::RootSelection, response::InMemoryFile};
use crate::{
    cache::{keys::SecretKey, layout::Entry, signatures::SignedRecord},
    model::{Hash, Key, Output, OutputId},
    store::{Root, Store},
};
use anyhow::Result;
use parking_lot::{Mutex, RwLock};
use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, SystemTime},
};

/// A root's file is written before its link, so a more recent change of `roots/` may be incomplete.
const MIN_ROOT_CHANGE_AGE: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq)]
pub struct ServedAttribute {
    pub attr: String,
    pub output: Output,
}

#[derive(Default)]
pub struct Catalog {
    pub attributes: Vec<ServedAttribute>,
    pub(super) records: HashMap<Key, SignedRecord>,
    /// The record file and signatures file of each of `records`.
    pub(super) files: HashMap<Entry, InMemoryFile>,
    pub(super) archives: HashMap<Hash, OutputId>,
    pub(super) logs: HashSet<Key>,
}

impl Catalog {
    fn build(store: &Store, secret_key: &SecretKey, roots: &[Root], serve_all_stages: bool) -> Result<Self> {
        let mut catalog = Self::default();
        let mut served_outputs = HashSet::new();
        for root in roots {
            // No GC lease is taken, so an output that loses its root can be collected while the server runs.
            let Ok(closure) = store.outputs().read_closure([root.output.clone()]) else { continue };
            if let Some(info) = closure.first() {
                let attribute = ServedAttribute { attr: root.attr.clone(), output: info.output.clone() };
                if !catalog.attributes.contains(&attribute) {
                    catalog.attributes.push(attribute);
                }
            }
            catalog.archives.extend(closure.iter().map(|info| (info.output.digest, info.output.compute_id())));
            served_outputs.extend(closure.iter().map(|info| info.output.compute_id()));
            for key in &root.keys {
                if !catalog.records.contains_key(key)
                    && let Some(record) = store.records().read_record(key)?
                {
                    catalog.records.insert(*key, SignedRecord::sign_record(secret_key, store, record)?);
                }
            }
        }
        for (&key, signed) in &catalog.records {
            catalog.files.insert(Entry::Record(key), InMemoryFile::new(signed.json().to_vec()));
            catalog.files.insert(Entry::Signatures(key), InMemoryFile::new(signed.encode_signatures()));
            for output in signed.record.outputs.values() {
                if serve_all_stages && store.outputs().read_info(&output.compute_id()).is_ok() {
                    catalog.archives.insert(output.digest, output.compute_id());
                }
                if serve_all_stages || served_outputs.contains(&output.compute_id()) {
                    catalog.logs.insert(key);
                }
            }
        }
        catalog.attributes.sort_by(|left, right| left.attr.cmp(&right.attr));
        Ok(catalog)
    }
}

/// A [`Catalog`] that is rebuilt when the store's roots change.
pub struct LiveCatalog {
    store: Arc<Store>,
    secret_key: SecretKey,
    serve_all_stages: bool,
    tracks_store_roots: bool,
    current: RwLock<Arc<Catalog>>,
    /// The modification time of `roots/` at the last refresh.
    roots_modified_at: RwLock<Option<SystemTime>>,
    /// The store's roots at the last rebuild. Locked for the duration of a refresh.
    roots: Mutex<Vec<Root>>,
}

impl LiveCatalog {
    pub fn new(
        store: Arc<Store>,
        secret_key: SecretKey,
        roots: &RootSelection,
        serve_all_stages: bool,
    ) -> Result<Self> {
        let initial = match roots {
            RootSelection::Fixed(roots) => Catalog::build(&store, &secret_key, roots, serve_all_stages)?,
            RootSelection::Unspecified | RootSelection::All => Catalog::default(),
        };
        let catalog = Self {
            store,
            secret_key,
            serve_all_stages,
            tracks_store_roots: !matches!(roots, RootSelection::Fixed(_)),
            current: Arc::new(initial).into(),
            roots_modified_at: RwLock::default(),
            roots: Mutex::default(),
        };
        catalog.refresh()?;
        Ok(catalog)
    }

    pub fn current(&self) -> Arc<Catalog> {
        self.current.read().clone()
    }

    fn read_roots_mtime(&self) -> Option<SystemTime> {
        self.store.root().join("roots").metadata().and_then(|metadata| metadata.modified()).ok()
    }

    /// Whether a root may have been added since the last refresh. Cheap enough to call on every miss.
    pub fn is_stale(&self) -> bool {
        self.tracks_store_roots && *self.roots_modified_at.read() != self.read_roots_mtime()
    }

    pub fn refresh(&self) -> Result<()> {
        if !self.tracks_store_roots {
            return Ok(());
        }
        let mut previous_roots = self.roots.lock();
        let modified_at = self.read_roots_mtime();
        let roots = self.store.gc_roots().list_roots()?;
        if !previous_roots.iter().map(get_served_fields).eq(roots.iter().map(get_served_fields)) {
            let catalog = Catalog::build(&self.store, &self.secret_key, &roots, self.serve_all_stages)?;
            *self.current.write() = Arc::new(catalog);
            *previous_roots = roots;
        }
        let is_recent = |time: &SystemTime| time.elapsed().is_ok_and(|age| age < MIN_ROOT_CHANGE_AGE);
        *self.roots_modified_at.write() = modified_at.filter(|time| !is_recent(time));
        Ok(())
    }
}

fn get_served_fields(root: &Root) -> (&str, &OutputId, &[Key]) {
    (&root.attr, &root.output, &root.keys)
}

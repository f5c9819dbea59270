//! Compresses each output on its first request. Concurrent requests share one compression. The
//! archives are kept in a scratch directory, which is removed when the server exits.

use super::{
    catalog::Catalog,
    config::{EventHandler, ServerEvent},
};
use crate::{
    cache::archive,
    model::{Hash, OutputId},
    store::{ScratchDirectory, Store},
};
use anyhow::Result;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use std::{collections::HashMap, path::PathBuf, sync::Arc};
use tokio::sync::{Semaphore, watch};

/// Each compression uses all cores and a long window, so more would only cost memory.
const MAX_CONCURRENT_COMPRESSIONS: usize = 2;

pub struct ArchiveCache {
    store: Arc<Store>,
    directory: ScratchDirectory,
    compression_level: i32,
    /// A value becomes `true` when its archive is complete. On failure its sender is dropped instead.
    completions: Mutex<HashMap<Hash, watch::Receiver<bool>>>,
    permits: Semaphore,
    compression_count: Counter,
    on_event: EventHandler,
}

impl ArchiveCache {
    pub fn new(
        store: Arc<Store>,
        compression_level: i32,
        compression_count: Counter,
        on_event: EventHandler,
    ) -> Result<Self> {
        Ok(Self {
            directory: store.create_scratch_directory()?,
            store,
            compression_level,
            completions: Mutex::default(),
            permits: Semaphore::new(MAX_CONCURRENT_COMPRESSIONS),
            compression_count,
            on_event,
        })
    }

    fn path(&self, digest: Hash) -> PathBuf {
        self.directory.join(digest.to_string())
    }

    /// Deletes the complete archives that are not in `catalog`.
    pub fn evict_unserved(&self, catalog: &Catalog) {
        self.completions.lock().retain(|&digest, is_complete| {
            if catalog.archives.contains_key(&digest) || !*is_complete.borrow() {
                return true;
            }
            std::fs::remove_file(self.path(digest)).is_err()
        });
    }

    /// Returns the archive's path, or `None` if compression failed. Compression continues if the
    /// future is dropped.
    pub async fn get_or_compress(self: &Arc<Self>, digest: Hash, id: &OutputId) -> Option<PathBuf> {
        let start_compression = || {
            let (sender, receiver) = watch::channel(false);
            tokio::spawn(self.clone().compress_output(digest, id.clone(), sender));
            receiver
        };
        let mut completion = self.completions.lock().entry(digest).or_insert_with(start_compression).clone();
        completion.wait_for(|&is_complete| is_complete).await.ok()?;
        Some(self.path(digest))
    }

    async fn compress_output(self: Arc<Self>, digest: Hash, id: OutputId, completion: watch::Sender<bool>) {
        let _permit = self.permits.acquire().await;
        let cache = self.clone();
        let compress =
            move || match archive::pack_output(&cache.store, &id, cache.compression_level, &cache.path(digest)) {
                Ok(()) => {
                    cache.compression_count.inc();
                    completion.send_replace(true);
                }
                Err(error) => {
                    (cache.on_event)(ServerEvent::Warning(format!("cannot compress {id}: {error:#}")));
                    cache.completions.lock().remove(&digest);
                }
            };
        let _ = tokio::task::spawn_blocking(compress).await;
    }
}

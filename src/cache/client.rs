//! Queries caches, in order, for records and archives. A cache failure is only a warning, because the caller can
//! always build.

use super::{
    download::{SyncProgressCallback, Unreachable, download_archive},
    layout::Entry,
    logs::decode_log,
    signatures::{SignedRecord, TrustPolicy},
    transport::{Location, Transport},
    warning::WarningHandler,
};
use crate::{
    model::{Diagnostic, Key, Output},
    store::{StagedTree, StagingDirectory},
};
use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use std::{
    collections::HashSet,
    sync::Once,
    time::{Duration, Instant},
};

/// How long a cache is skipped after a failure. A long build then uses it again if it has recovered.
const FAILURE_COOLDOWN: Duration = Duration::from_secs(120);

/// The caches to read and the keys to trust. The default has none.
#[derive(Clone, Default)]
pub struct CacheOptions {
    pub locations: Vec<Location>,
    pub trust: TrustPolicy,
    /// Reported at the first query, so that a run with nothing to do prints nothing.
    pub warning: Option<String>,
}

struct Cache {
    name: String,
    transport: Box<dyn Transport>,
    last_failure_time: Mutex<Option<Instant>>,
    format_check: Once,
}

impl Cache {
    fn open(location: &Location) -> Result<Self> {
        Ok(Self {
            name: location.to_string(),
            transport: location.open_transport().with_context(|| format!("cannot use the cache {location}"))?,
            last_failure_time: Mutex::default(),
            format_check: Once::new(),
        })
    }

    fn is_available(&self) -> bool {
        self.last_failure_time.lock().is_none_or(|time| time.elapsed() >= FAILURE_COOLDOWN)
    }
}

pub struct Caches<'a> {
    caches: Vec<Cache>,
    trust: TrustPolicy,
    deferred_warning: Mutex<Option<String>>,
    warn: WarningHandler<'a>,
    /// Deduplicates warnings, because many records may be rejected for the same reason.
    reported_rejections: Mutex<HashSet<String>>,
}

impl Default for Caches<'_> {
    fn default() -> Self {
        Self {
            caches: Vec::new(),
            trust: TrustPolicy::default(),
            deferred_warning: Mutex::default(),
            warn: &drop,
            reported_rejections: Mutex::default(),
        }
    }
}

impl<'a> Caches<'a> {
    /// Does not connect to any cache.
    pub fn new(options: CacheOptions, warn: WarningHandler<'a>) -> Result<Self> {
        let caches = options.locations.iter().map(Cache::open).collect::<Result<_>>()?;
        Ok(Self { caches, trust: options.trust, deferred_warning: options.warning.into(), warn, ..Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.caches.is_empty()
    }

    /// Whether at least one cache is not in its cooldown after a failure.
    pub fn is_any_available(&self) -> bool {
        self.caches.iter().any(Cache::is_available)
    }

    /// Returns the first record for `key` that enough trusted keys have signed. `label` names the stage in warnings.
    pub fn find_record(&self, key: &Key, label: &str) -> Option<SignedRecord> {
        if let Some(warning) = self.deferred_warning.lock().take() {
            (self.warn)(warning);
        }
        if self.trust.keys.is_empty() {
            return None;
        }
        // Signatures of the same record are combined, so builders may publish to separate caches.
        let mut untrusted: Vec<(&Cache, SignedRecord)> = Vec::new();
        for cache in self.iter_available() {
            let Some(mut signed) = self.query_record(cache, key, label) else { continue };
            if let Some(index) = untrusted.iter().position(|(_, earlier)| earlier.record == signed.record) {
                let (_, earlier) = untrusted.remove(index);
                signed.add_signatures(&earlier.encode_signatures());
            }
            if self.trust.check_signers(&signed).is_ok() {
                return Some(signed);
            }
            untrusted.push((cache, signed));
        }
        for (cache, signed) in untrusted {
            if let Err(error) = self.trust.check_signers(&signed) {
                self.report_rejection(cache, label, &error);
            }
        }
        None
    }

    /// Returns the record for `key` regardless of its signers, for comparison only: it must not enter the store.
    /// Fails if no cache has the record and some cache could not be queried.
    pub fn find_unverified_record(&self, key: &Key, label: &str) -> Result<Option<SignedRecord>> {
        let signed = self.iter_available().find_map(|cache| self.query_record(cache, key, label));
        if signed.is_none()
            && let Some(cache) = self.caches.iter().find(|cache| !cache.is_available())
        {
            bail!(Diagnostic::failure(format!("the cache {} cannot be read", cache.name)));
        }
        Ok(signed)
    }

    /// Returns the tree of `output` from the first cache whose archive matches its digest and size.
    /// Fails only if `on_progress` does.
    pub fn download_tree(
        &self,
        output: &Output,
        staging: &StagingDirectory,
        on_progress: SyncProgressCallback,
    ) -> Result<Option<StagedTree>> {
        for cache in self.iter_available() {
            match download_archive(&*cache.transport, output, staging, on_progress) {
                Ok(None) => {}
                Ok(staged) => return Ok(staged),
                Err(error) if error.is::<Unreachable>() => self.record_failure(cache, &error),
                Err(error) => {
                    on_progress(0, None)?;
                    let entry = Entry::Archive(output.digest);
                    (self.warn)(format!("ignoring the archive of {}, {}/{entry}: {error:#}", output.name, cache.name));
                }
            }
        }
        Ok(None)
    }

    /// Returns the download size of `output` in bytes, or `None` if no cache has its archive.
    pub fn get_archive_size(&self, output: &Output) -> Option<u64> {
        let entry = Entry::Archive(output.digest);
        self.iter_available().find_map(|cache| self.run_query(cache, |transport| transport.get_size(entry))?)
    }

    /// Returns the build log for `key`. Logs are not signed.
    pub fn read_log(&self, key: &Key) -> Option<Vec<u8>> {
        self.iter_available().find_map(|cache| {
            let compressed = self.run_query(cache, |transport| transport.read_entry(Entry::Log(*key)))??;
            decode_log(&compressed)
        })
    }

    fn iter_available(&self) -> impl Iterator<Item = &Cache> {
        self.caches.iter().filter(|cache| cache.is_available())
    }

    fn query_record(&self, cache: &Cache, key: &Key, label: &str) -> Option<SignedRecord> {
        let (record, signatures) = self.run_query(cache, |transport| read_record(transport, key))?;
        let Some(record) = record else {
            // A mistyped URL is otherwise indistinguishable from a cache miss.
            cache.format_check.call_once(|| {
                self.run_query(cache, |transport| transport.require_cache());
            });
            return None;
        };
        SignedRecord::parse(key, &record, &signatures)
            .inspect_err(|error| self.report_rejection(cache, label, error))
            .ok()
    }

    /// Returns `None` and starts the cache's cooldown if `query` fails.
    fn run_query<T>(&self, cache: &Cache, query: impl FnOnce(&dyn Transport) -> Result<T>) -> Option<T> {
        query(&*cache.transport).inspect_err(|error| self.record_failure(cache, error)).ok()
    }

    /// Starts the cache's cooldown. Only its first failure is reported.
    fn record_failure(&self, cache: &Cache, error: &anyhow::Error) {
        let previous_failure = cache.last_failure_time.lock().replace(Instant::now());
        if previous_failure.is_none() {
            let hint = error.downcast_ref::<Diagnostic>().and_then(|diagnostic| diagnostic.hint.as_ref());
            let hint = hint.map_or_default(|hint| format!("; {hint}"));
            (self.warn)(format!("continuing without the cache {}: {error:#}{hint}", cache.name));
        }
    }

    fn report_rejection(&self, cache: &Cache, label: &str, error: &anyhow::Error) {
        if self.reported_rejections.lock().insert(format!("{} {error}", cache.name)) {
            (self.warn)(format!("ignoring the record of {label} in {}: {error}", cache.name));
        }
    }
}

/// Reads the record file and the signatures file of `key` concurrently, to save a round trip.
pub(super) fn read_record(transport: &dyn Transport, key: &Key) -> Result<(Option<Vec<u8>>, Vec<u8>)> {
    let mut signatures = Ok(None);
    let record = std::thread::scope(|scope| {
        scope.spawn(|| signatures = transport.read_entry(Entry::Signatures(*key)));
        transport.read_entry(Entry::Record(*key))
    });
    Ok((record?, signatures?.unwrap_or_default()))
}

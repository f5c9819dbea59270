//! Stores uploads in a separate cache directory, so that they never become outputs of the store.
//!
//! A file is published only after validation, and a record only together with a valid signature.
//! Roots and signatures are written under the directory's write lock. A client therefore knows that
//! no earlier prune is still running once its root is stored, and that later ones see that root.

use super::{
    catalog::{Catalog, ServedAttribute},
    config::UploadConfig,
};
use crate::{
    cache::{
        archive,
        layout::{CacheRoot, Entry},
        logs::ensure_publishable_log,
        signatures::{NO_REPLACE_LINE, SignedRecord, TrustPolicy},
        transport::{Directory, Transport},
    },
    fetch::http::RequestBody,
    filesystem::ignore_not_found,
    model::Key,
    store::{ScratchDirectory, StagingDirectory, Store},
};
use anyhow::{Context, Result};
use axum::body::{Body, HttpBody};
use parking_lot::Mutex;
use std::{
    collections::BTreeMap,
    fmt::Display,
    io,
    path::{Path, PathBuf},
    pin::Pin,
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::{io::AsyncWriteExt, sync::Semaphore};

const BODY_READ_TIMEOUT: Duration = Duration::from_secs(60);
/// The wait for the write lock before a client is asked to retry. Below the smallest `--cache-timeout`.
const LOCK_TIMEOUT: Duration = Duration::from_millis(800);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(10);
/// Each validation may need a zstd window of 128 MiB.
const MAX_CONCURRENT_VALIDATIONS: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    /// The client sent something invalid.
    #[error("{0}")]
    Rejected(String),
    #[error("a prune or push has locked the uploads directory; try again")]
    Locked,
    #[error(transparent)]
    Internal(#[from] anyhow::Error),
}

impl UploadError {
    fn from_client_error(cause: impl Display) -> Self {
        Self::Rejected(format!("{cause:#}"))
    }
}

impl From<io::Error> for UploadError {
    fn from(error: io::Error) -> Self {
        Self::Internal(error.into())
    }
}

pub struct Uploads {
    store: Arc<Store>,
    directory: Directory,
    trust: TrustPolicy,
    max_archive_bytes: u64,
    /// The records whose signatures have not arrived yet.
    pending_records: Mutex<ScratchDirectory>,
    validation_permits: Semaphore,
}

impl Uploads {
    pub fn new(store: Arc<Store>, config: UploadConfig) -> Result<Self> {
        let directory = Directory(config.directory);
        directory.initialize_cache().with_context(|| format!("cannot store uploads in {}", directory.0.display()))?;
        // Creates the lock file as the server's user, before a prune by another user can.
        directory.open_lock_file()?;
        Ok(Self {
            directory,
            trust: TrustPolicy { keys: config.trusted_keys, builders: 1 },
            max_archive_bytes: config.max_archive_bytes,
            pending_records: store.create_scratch_directory()?.into(),
            validation_permits: Semaphore::new(MAX_CONCURRENT_VALIDATIONS),
            store,
        })
    }

    pub fn path(&self, entry: Entry) -> PathBuf {
        self.directory.path(entry)
    }

    /// Validates `body` and stores it as `entry`. The records in `catalog` cannot be replaced.
    pub async fn receive_file(
        self: &Arc<Self>,
        entry: Entry,
        body: Body,
        catalog: Arc<Catalog>,
    ) -> Result<(), UploadError> {
        let max_bytes = if matches!(entry, Entry::Archive(_)) { self.max_archive_bytes } else { entry.max_bytes() };
        let scratch = self.store.create_scratch_directory()?;
        let path = scratch.join("upload");
        write_body(body, &path, max_bytes).await?;
        let _permit = self.validation_permits.acquire().await.context("the server is shutting down")?;
        let uploads = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            // The task may outlive the request.
            let _scratch = scratch;
            uploads.publish_file(entry, &path, &catalog)
        });
        task.await.context("the validation was interrupted")?
    }

    fn publish_file(&self, entry: Entry, path: &Path, catalog: &Catalog) -> Result<(), UploadError> {
        let copy_file = || Ok(self.directory.write_entry(entry, RequestBody::File(path))?);
        match entry {
            Entry::Format => Ok(()),
            Entry::Lease(_) => Err(UploadError::from_client_error("only buckets have leases")),
            Entry::Archive(digest) => {
                let staging = StagingDirectory::new(&self.store)?;
                archive::unpack(fs_err::File::open(path)?, digest, self.max_archive_bytes, &staging)
                    .map_err(UploadError::from_client_error)?;
                archive::ensure_no_secret_key(fs_err::File::open(path)?).map_err(UploadError::from_client_error)?;
                copy_file()
            }
            Entry::Log(_) => {
                ensure_publishable_log(&fs_err::read(path)?).map_err(UploadError::from_client_error)?;
                copy_file()
            }
            Entry::Root(_) => {
                CacheRoot::parse(entry, &fs_err::read(path)?).map_err(UploadError::from_client_error)?;
                self.run_locked(|_| copy_file())
            }
            Entry::Record(key) => {
                SignedRecord::parse(&key, &fs_err::read(path)?, b"").map_err(UploadError::from_client_error)?;
                Ok(fs_err::rename(path, self.pending_records.lock().join(key.to_string()))?)
            }
            Entry::Signatures(key) => {
                let signatures = fs_err::read(path)?;
                self.run_locked(|pending_records| self.publish_record(key, &signatures, pending_records, catalog))
            }
        }
    }

    /// Runs `operation` with the directory's write lock and exclusive access to the pending records.
    fn run_locked(
        &self,
        operation: impl FnOnce(&ScratchDirectory) -> Result<(), UploadError>,
    ) -> Result<(), UploadError> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        let pending_records = self.pending_records.lock();
        let lock_file = self.directory.open_lock_file()?;
        while !lock_file.try_lock()? {
            if Instant::now() >= deadline {
                return Err(UploadError::Locked);
            }
            std::thread::sleep(LOCK_POLL_INTERVAL);
        }
        operation(&pending_records)
    }

    /// `signatures` may be for the pending record, the store's record, or one that was uploaded earlier.
    fn publish_record(
        &self,
        key: Key,
        signatures: &[u8],
        pending_records: &ScratchDirectory,
        catalog: &Catalog,
    ) -> Result<(), UploadError> {
        let pending_path = pending_records.join(key.to_string());
        let pending_record = ignore_not_found(fs_err::read(&pending_path))?;
        let store_record = catalog.records.get(&key).map(SignedRecord::json);
        let uploaded_record = self.directory.read_entry(Entry::Record(key))?;
        let mut signed = [pending_record.as_deref(), store_record, uploaded_record.as_deref()]
            .into_iter()
            .filter_map(|record| SignedRecord::parse(&key, record?, signatures).ok())
            .find(SignedRecord::is_signed)
            .ok_or_else(|| UploadError::from_client_error("none of the signatures is valid for the record"))?;
        if !self.trust.keys.is_empty() {
            self.trust.check_signers(&signed).map_err(UploadError::from_client_error)?;
        }
        if store_record.is_some_and(|record| record != signed.json()) {
            let reason = "the server's store has a different result, which an upload cannot replace";
            return Err(UploadError::from_client_error(reason));
        }
        let uploaded_signatures = self.directory.read_entry(Entry::Signatures(key))?.unwrap_or_default();
        if signatures.ends_with(NO_REPLACE_LINE)
            && let Some(record) = &uploaded_record
            && let Ok(uploaded) = SignedRecord::parse(&key, record, &uploaded_signatures)
            && uploaded.conflicts_with(&signed.record, &signed.signers().collect::<Vec<_>>())
        {
            let signers = uploaded.format_signers();
            return Err(UploadError::Rejected(format!(
                "a different result was uploaded meanwhile, signed by {signers}"
            )));
        }
        signed.add_signatures(&uploaded_signatures);
        self.directory.write_entry(Entry::Signatures(key), RequestBody::Bytes(&signed.encode_signatures()))?;
        self.directory.write_entry(Entry::Record(key), RequestBody::Bytes(signed.json()))?;
        if pending_record.as_deref() == Some(signed.json()) {
            fs_err::remove_file(pending_path)?;
        }
        Ok(())
    }

    /// Returns the newest complete upload of each attribute, with the attribute's own record.
    pub fn list_attributes(&self) -> Vec<(ServedAttribute, SignedRecord)> {
        let mut roots = self.directory.list_entries().unwrap_or_default();
        roots.retain(|file| matches!(file.entry, Entry::Root(_)));
        roots.sort_by_key(|file| file.modified);
        let mut newest = BTreeMap::new();
        for (attribute, signed) in roots.iter().filter_map(|file| self.read_attribute(file.entry)) {
            newest.insert(attribute.attr.clone(), (attribute, signed));
        }
        newest.into_values().collect()
    }

    fn read_attribute(&self, root_entry: Entry) -> Option<(ServedAttribute, SignedRecord)> {
        let read_entry = |entry| self.directory.read_entry(entry).ok().flatten();
        let CacheRoot { attr, output, keys, .. } = CacheRoot::parse(root_entry, &read_entry(root_entry)?).ok()?;
        let key = *keys.last()?;
        let record = read_entry(Entry::Record(key))?;
        let signatures = read_entry(Entry::Signatures(key))?;
        Some((ServedAttribute { attr, output }, SignedRecord::parse(&key, &record, &signatures).ok()?))
    }
}

async fn write_body(mut body: Body, path: &Path, max_bytes: u64) -> Result<(), UploadError> {
    let mut file = tokio::fs::File::create(path).await?;
    let mut total_bytes = 0;
    loop {
        let next_frame = std::future::poll_fn(|context| Pin::new(&mut body).poll_frame(context));
        let frame = tokio::time::timeout(BODY_READ_TIMEOUT, next_frame)
            .await
            .map_err(|_| UploadError::Rejected(format!("no data arrived for {} s", BODY_READ_TIMEOUT.as_secs())))?;
        let Some(frame) = frame else { return Ok(file.flush().await?) };
        let bytes = frame.map_err(UploadError::from_client_error)?.into_data().unwrap_or_default();
        total_bytes += bytes.len() as u64;
        if total_bytes > max_bytes {
            return Err(UploadError::Rejected(format!("the upload exceeds the limit of {max_bytes} bytes")));
        }
        file.write_all(&bytes).await?;
    }
}

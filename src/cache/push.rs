//! Uploads the files that are missing or corrupt in a cache. Records are written last, so that a
//! reader that finds a record also finds its archives.

use super::{
    archive,
    client::read_record,
    destination::{Destination, WriteLock},
    download::{Unreachable, download_archive},
    keys::SecretKey,
    layout::{CacheRoot, Entry},
    logs::ensure_publishable_log,
    parallel::try_for_each_parallel,
    signatures::{NO_REPLACE_LINE, SignedRecord},
    transport::{Location, Transport},
    warning::WarningHandler,
};
use crate::{
    fetch::http::RequestBody,
    filesystem,
    model::{Hash, Output, Record},
    store::{StagingDirectory, Store},
};
use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::Serialize;
use std::{cmp::Reverse, collections::HashSet, fmt::Display, sync::OnceLock};

const MAX_CONCURRENT_ARCHIVES: usize = 3;
const MAX_CONCURRENT_RECORDS: usize = 8;

/// The parts of a store to upload. The store must have been flushed.
#[derive(Default)]
pub struct PushBatch {
    /// Each record with the label of its stage.
    pub records: Vec<(String, Record)>,
    pub archives: Vec<Output>,
    /// `records` and `archives` must include everything that these roots need.
    pub roots: Vec<CacheRoot>,
}

pub struct PushOptions {
    pub to: Location,
    pub key: SecretKey,
    pub compression_level: i32,
    /// Assume that an existing archive is valid instead of downloading it.
    pub quick: bool,
    /// Replace a different record that another key has signed.
    pub replace: bool,
}

/// The totals over all batches of a [`Pusher`].
#[derive(Clone, Default, Serialize)]
pub struct PushReport {
    /// The number of uploaded archives, excluding those that the cache already had.
    pub archives: usize,
    /// The compressed size of the uploaded archives.
    pub archive_bytes: u64,
    /// The number of records that were uploaded or whose signatures changed.
    pub records: usize,
    /// The number of uploaded build logs.
    pub logs: usize,
    /// The number of corrupt archives and records that were replaced.
    #[serde(rename = "mended")]
    pub repaired: usize,
    /// The stages for which the cache keeps another builder's different record: sorted, unique labels.
    pub conflicts: Vec<String>,
}

pub struct Pusher<'a> {
    store: &'a Store,
    options: &'a PushOptions,
    destination: Destination,
    warn: WarningHandler<'a>,
    initialized: OnceLock<()>,
    /// The digests of the archives that were uploaded or verified. A prune may have deleted them since.
    verified_archives: Mutex<HashSet<Hash>>,
    /// A record can be in several batches, but each warning is reported once.
    warnings: Mutex<HashSet<String>>,
    report: Mutex<PushReport>,
}

impl<'a> Pusher<'a> {
    /// Does not connect or write.
    pub fn new(store: &'a Store, options: &'a PushOptions, warn: WarningHandler<'a>) -> Result<Self> {
        Ok(Self {
            store,
            options,
            destination: Destination::new(&options.to)?,
            warn,
            initialized: OnceLock::new(),
            verified_archives: Mutex::default(),
            warnings: Mutex::default(),
            report: Mutex::default(),
        })
    }

    pub fn report(&self) -> PushReport {
        self.report.lock().clone()
    }

    /// Uploads `batch`. On success its roots are complete in the cache, even if a prune ran meanwhile.
    pub fn push_batch(&self, batch: PushBatch) -> Result<()> {
        self.write_batch(batch).with_context(|| format!("cannot push to {}", self.options.to))
    }

    fn transport(&self) -> &dyn Transport {
        &*self.destination.transport
    }

    fn write_batch(&self, PushBatch { mut records, mut archives, roots }: PushBatch) -> Result<()> {
        if self.initialized.get().is_none() {
            self.destination.initialize_cache()?;
            self.initialized.get_or_init(|| ());
        }
        // Roots go first, so that a prune that starts during the upload keeps their files.
        self.upload_roots(&roots)?;
        archives.sort_by_key(|output| (Reverse(output.size), output.digest));
        archives.dedup_by_key(|output| output.digest);
        try_for_each_parallel(&archives, MAX_CONCURRENT_ARCHIVES, |output| self.push_archive(output))?;
        if records.is_empty() && roots.is_empty() {
            return Ok(());
        }

        records.sort_by_key(|(_, record)| record.key);
        records.dedup_by_key(|(_, record)| record.key);
        self.destination.run_locked(self.warn, |lock| {
            // A prune may have deleted any file up to this point.
            self.upload_roots(&roots)?;
            try_for_each_parallel(&archives, MAX_CONCURRENT_ARCHIVES, |output| self.upload_archive_if_missing(output))?;
            try_for_each_parallel(&records, MAX_CONCURRENT_RECORDS, |(label, record)| {
                self.push_record(lock, label, record)
            })
        })
    }

    fn upload_roots(&self, roots: &[CacheRoot]) -> Result<()> {
        for root in roots {
            let (entry, bytes) = root.encode()?;
            self.transport().write_entry(entry, RequestBody::Bytes(&bytes))?;
        }
        Ok(())
    }

    fn push_archive(&self, output: &Output) -> Result<()> {
        if self.verified_archives.lock().contains(&output.digest) {
            return Ok(());
        }
        if self.options.quick {
            self.upload_archive_if_missing(output)?;
        } else if !self.verify_cached_archive(output)? {
            self.upload_archive(output)?;
        }
        self.verified_archives.lock().insert(output.digest);
        Ok(())
    }

    /// Downloads the archive of `output`, and returns whether it exists and is valid.
    fn verify_cached_archive(&self, output: &Output) -> Result<bool> {
        match download_archive(self.transport(), output, &StagingDirectory::new(self.store)?, &|_, _| Ok(())) {
            Ok(tree) => Ok(tree.is_some()),
            Err(error) if error.is::<Unreachable>() => Err(error),
            Err(error) => {
                self.report_repair(format_args!("archive of {}", output.name), error);
                Ok(false)
            }
        }
    }

    fn upload_archive_if_missing(&self, output: &Output) -> Result<()> {
        if self.transport().get_size(Entry::Archive(output.digest))?.is_none() {
            self.upload_archive(output)?;
        }
        Ok(())
    }

    fn upload_archive(&self, output: &Output) -> Result<()> {
        let scratch = self.store.create_scratch_directory()?;
        let path = scratch.join("archive");
        archive::pack_output(self.store, &output.compute_id(), self.options.compression_level, &path)?;
        self.transport().write_entry(Entry::Archive(output.digest), RequestBody::File(&path))?;
        let size = fs_err::metadata(&path)?.len();
        let mut report = self.report.lock();
        report.archives += 1;
        report.archive_bytes += size;
        Ok(())
    }

    /// Merges this key's signature with the cached ones. `lock` makes the read and the write atomic.
    fn push_record(&self, lock: &WriteLock, label: &str, record: &Record) -> Result<()> {
        let key = record.key;
        let mut signed = SignedRecord::sign_record(&self.options.key, self.store, record.clone())?;
        let (cached_record, cached_signatures) = read_record(self.transport(), &key)?;
        if let Some(cached_record) = &cached_record {
            match SignedRecord::parse(&key, cached_record, &cached_signatures) {
                Err(error) => self.report_repair(format_args!("record of {label}"), error),
                Ok(cached) if !cached.is_signed() => {
                    self.report_repair(format_args!("record of {label}"), "the record has no valid signature");
                }
                Ok(cached) if self.is_conflict(record, &cached) => {
                    self.report_conflict(label, &cached);
                    return Ok(());
                }
                Ok(_) => {}
            }
        }
        let is_new_record = cached_record.as_deref() != Some(signed.json());
        self.push_log(label, record, is_new_record)?;
        signed.add_signatures(&cached_signatures);
        let mut signatures = signed.encode_signatures();
        if is_new_record {
            lock.ensure_held()?;
            self.transport().write_entry(Entry::Record(key), RequestBody::Bytes(signed.json()))?;
        }
        if is_new_record || signatures != cached_signatures {
            if self.destination.is_server() && !self.options.replace {
                signatures.extend(NO_REPLACE_LINE);
            }
            lock.ensure_held()?;
            self.transport().write_entry(Entry::Signatures(key), RequestBody::Bytes(&signatures))?;
            self.report.lock().records += 1;
        }
        Ok(())
    }

    fn is_conflict(&self, record: &Record, cached: &SignedRecord) -> bool {
        !self.options.replace && cached.conflicts_with(record, &[&self.options.key.public_key()])
    }

    /// Logs differ between builders, so a valid cached log is replaced only together with its record.
    fn push_log(&self, label: &str, record: &Record, is_new_record: bool) -> Result<()> {
        let Some(log) = filesystem::ignore_not_found(fs_err::read(self.store.logs().log_path(&record.key)))? else {
            return Ok(());
        };
        if let Err(error) = ensure_publishable_log(&log) {
            self.warn_once(format!("not pushing the log of {label}: {error:#}"));
            return Ok(());
        }
        let entry = Entry::Log(record.key);
        let is_valid = |cached: Vec<u8>| cached == log || ensure_publishable_log(&cached).is_ok();
        if is_new_record || !self.transport().read_entry(entry)?.is_some_and(is_valid) {
            self.transport().write_entry(entry, RequestBody::Bytes(&log))?;
            self.report.lock().logs += 1;
        }
        Ok(())
    }

    fn report_conflict(&self, label: &str, cached: &SignedRecord) {
        self.warn_once(format!(
            "{label} is not reproducible: the cache keeps a different result, signed by {}; \
             compare them with `tcstore check --against`, or overwrite it with `tcstore push --replace`",
            cached.format_signers()
        ));
        let conflicts = &mut self.report.lock().conflicts;
        if let Err(index) = conflicts.binary_search_by(|conflict| conflict.as_str().cmp(label)) {
            conflicts.insert(index, label.to_owned());
        }
    }

    fn report_repair(&self, file_description: impl Display, cause: impl Display) {
        self.warn_once(format!("repairing the {file_description}: {cause:#}"));
        self.report.lock().repaired += 1;
    }

    fn warn_once(&self, message: String) {
        if self.warnings.lock().insert(message.clone()) {
            (self.warn)(message);
        }
    }
}

//! Records, which map a key to its outputs, and the signatures of the records that came from a cache.

use super::{build_lock::BuildLock, context::StoreContext, layout::Directory, publish::FileRole};
use crate::{
    filesystem,
    model::{Key, Record, limits},
};
use anyhow::Result;

#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub(super) context: &'a StoreContext,
}

impl Records<'_> {
    /// A corrupt record counts as missing, so the next build replaces it. From the first call until the store is
    /// closed, the collector removes no record.
    pub fn read_record(&self, key: &Key) -> Result<Option<Record>> {
        self.context.leases.lease_records()?;
        self.read_without_lease(key)
    }

    pub(super) fn read_without_lease(&self, key: &Key) -> Result<Option<Record>> {
        let path = self.context.layout.record_path(key);
        let record: Option<Record> = filesystem::read_json(&path, limits::MAX_RECORD_BYTES)?;
        Ok(record.filter(|record| record.key == *key))
    }

    /// Queues `record` for the next flush.
    pub fn add_record(&self, record: &Record) -> Result<()> {
        self.queue_record(record, FileRole::Other)
    }

    /// Queues `record` for the next flush, which releases `lock` once the record is published.
    pub fn add_record_and_unlock(&self, record: &Record, lock: BuildLock) -> Result<()> {
        self.queue_record(record, FileRole::LockedRecord(lock))
    }

    fn queue_record(&self, record: &Record, role: FileRole) -> Result<()> {
        self.context.queue_file(self.context.layout.record_path(&record.key), filesystem::to_json(record)?, role)
    }

    /// Returns `None` for a record that was built in this store.
    pub fn read_signatures(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        Ok(filesystem::ignore_not_found(fs_err::read(self.context.layout.signatures_path(key)))?)
    }

    /// Call this before adding the record. Otherwise a crash could leave a record that appears to be locally built.
    pub fn add_signatures(&self, key: &Key, content: Vec<u8>) -> Result<()> {
        self.context.access.ensure_writable()?;
        fs_err::create_dir_all(self.context.layout.directory_path(Directory::Signatures))?;
        self.context.queue_file(self.context.layout.signatures_path(key), content, FileRole::Other)
    }

    pub fn remove_signatures(&self, key: &Key) -> Result<()> {
        self.context.remove_file(&self.context.layout.signatures_path(key))
    }
}

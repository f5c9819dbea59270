//! The operations that every kind of cache storage provides.

use crate::{
    cache::layout::{Entry, FORMAT},
    fetch::http::{Body, RequestBody},
    model::Diagnostic,
};
use anyhow::{Result, bail, ensure};
use std::{io::Read, time::SystemTime};

pub struct StoredEntry {
    pub entry: Entry,
    pub size: u64,
    pub modified: SystemTime,
}

/// A result of `None` always means that the cache responded and does not have the entry.
pub trait Transport: Send + Sync {
    /// Opens `entry` for reading from `offset` onwards.
    fn open_entry(&self, entry: Entry, offset: u64) -> Result<Option<Body>>;
    fn get_size(&self, entry: Entry) -> Result<Option<u64>>;
    /// Writes `entry` atomically.
    fn write_entry(&self, entry: Entry, content: RequestBody) -> Result<()>;
    fn remove_entry(&self, entry: Entry) -> Result<()>;
    /// Lists all entries. Files whose names are not part of the cache layout are omitted.
    fn list_entries(&self) -> Result<Vec<StoredEntry>>;

    /// Reads `entry` into memory. An oversized file is truncated, and then fails to parse like any corrupt file.
    fn read_entry(&self, entry: Entry) -> Result<Option<Vec<u8>>> {
        let Some(body) = self.open_entry(entry, 0)? else { return Ok(None) };
        let mut bytes = Vec::new();
        body.reader.take(entry.max_bytes()).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// Whether the format marker is present. Fails if it names a newer format version.
    fn is_cache(&self) -> Result<bool> {
        let marker = self.read_entry(Entry::Format)?.unwrap_or_default();
        let version = str::from_utf8(&marker).ok().and_then(|text| text.strip_prefix("tcstore-cache-"));
        if let Some(version @ 2..) = version.and_then(|version| version.trim().parse::<u32>().ok()) {
            bail!(Diagnostic::failure(format!("unsupported cache format version {version}")).hint("upgrade tcstore"));
        }
        Ok(marker == FORMAT)
    }

    fn require_cache(&self) -> Result<()> {
        ensure!(self.is_cache()?, "not a tcstore cache: the file `{}` is not found or is invalid", Entry::Format);
        Ok(())
    }

    /// Writes the format marker unless it is present.
    fn write_format_marker(&self) -> Result<()> {
        if self.is_cache()? {
            return Ok(());
        }
        self.write_entry(Entry::Format, RequestBody::Bytes(FORMAT))
    }
}

//! The files of a cache. A request path is parsed into an [`Entry`] and never used as a file system
//! path, which rules out path traversal.

use crate::{
    filesystem,
    model::{Hash, Key, Output, limits, secret::contains_secret_key},
};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, fmt};

/// The content of [`Entry::Format`].
pub const FORMAT: &[u8] = b"tcstore-cache-1\n";
pub const DIRECTORIES: [&str; 4] = ["roots", "records", "logs", "archives"];
/// The limit on a log, compressed or decompressed.
pub const MAX_LOG_BYTES: u64 = 2 * limits::MAX_LOG_BYTES as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    Format,
    Root(Hash),
    Record(Key),
    Signatures(Key),
    Log(Key),
    /// Named by tree digest.
    Archive(Hash),
    /// A claim on a bucket's write lock, named by a random ID.
    Lease(Hash),
}

impl Entry {
    pub fn parse(path: &str) -> Option<Self> {
        let Some((directory, file)) = path.split_once('/') else {
            return (path == "tcstore-cache").then_some(Self::Format);
        };
        let (hash, extension) = file.split_once('.')?;
        if hash.bytes().any(|digit| digit.is_ascii_uppercase()) {
            return None;
        }
        let hash = hash.parse().ok()?;
        match (directory, extension) {
            ("roots", "json") => Some(Self::Root(hash)),
            ("records", "json") => Some(Self::Record(hash)),
            ("records", "sig") => Some(Self::Signatures(hash)),
            ("logs", "zst") => Some(Self::Log(hash)),
            ("archives", "tar.zst") => Some(Self::Archive(hash)),
            ("locks", "lease") => Some(Self::Lease(hash)),
            _ => None,
        }
    }

    /// The limit for reading the file into memory. Archives are streamed instead.
    pub fn max_bytes(self) -> u64 {
        match self {
            Self::Format | Self::Signatures(_) | Self::Lease(_) => 64 << 10,
            Self::Record(_) | Self::Archive(_) => limits::MAX_RECORD_BYTES,
            Self::Root(_) | Self::Log(_) => MAX_LOG_BYTES,
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Format => write!(f, "tcstore-cache"),
            Self::Root(hash) => write!(f, "roots/{hash}.json"),
            Self::Record(key) => write!(f, "records/{key}.json"),
            Self::Signatures(key) => write!(f, "records/{key}.sig"),
            Self::Log(key) => write!(f, "logs/{key}.zst"),
            Self::Archive(digest) => write!(f, "archives/{digest}.tar.zst"),
            Self::Lease(id) => write!(f, "locks/{id}.lease"),
        }
    }
}

/// The files that one pushed attribute needs. Pruning keeps or drops them together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CacheRoot {
    pub attr: String,
    pub output: Output,
    /// In dependency order, so the attribute's own key is last.
    pub keys: Vec<Key>,
    pub archives: BTreeSet<Hash>,
}

impl CacheRoot {
    /// Returns the root's entry and content. The entry is named by the content's hash, so a repeated
    /// push only updates its modification time.
    pub(super) fn encode(&self) -> Result<(Entry, Vec<u8>)> {
        let bytes = filesystem::to_json(self)?;
        ensure!(!contains_secret_key(&bytes), "the attribute name contains a secret key");
        Ok((Entry::Root(Hash::of(&bytes)), bytes))
    }

    /// Parses `bytes`, and fails unless they are the canonical content of `entry`.
    pub(super) fn parse(entry: Entry, bytes: &[u8]) -> Result<Self> {
        let root: Self = serde_json::from_slice(bytes)?;
        let (expected_entry, expected_bytes) = root.encode()?;
        ensure!(entry == expected_entry && bytes == expected_bytes, "the root's name is not the hash of its content");
        Ok(root)
    }

    pub(super) fn list_required_entries(&self) -> impl Iterator<Item = Entry> {
        let stages = self.keys.iter().flat_map(|&key| [Entry::Record(key), Entry::Signatures(key), Entry::Log(key)]);
        stages.chain(self.archives.iter().copied().map(Entry::Archive))
    }
}

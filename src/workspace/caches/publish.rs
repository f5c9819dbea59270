//! The options and the result of writing to a cache.

use super::{keys::load_secret_key, selection::CacheSelection};
use crate::cache::{PushOptions, PushReport, archive::DEFAULT_COMPRESSION_LEVEL};
use anyhow::Result;
use serde::Serialize;
use std::path::PathBuf;

/// How outputs are signed and compressed for a cache.
pub struct PublishSettings {
    /// Replaces `TCSTORE_SECRET_KEY`.
    pub key_file: Option<PathBuf>,
    /// The zstd level of archives.
    pub compression_level: i32,
    /// Assume that existing archives are valid instead of downloading them.
    pub quick: bool,
    /// Replace a different result that another key has signed.
    pub replace: bool,
}

impl Default for PublishSettings {
    fn default() -> Self {
        Self { key_file: None, compression_level: DEFAULT_COMPRESSION_LEVEL, quick: false, replace: false }
    }
}

impl PublishSettings {
    pub(in crate::workspace) fn resolve_push_options(
        &self,
        caches: &CacheSelection,
        offline: bool,
    ) -> Result<PushOptions> {
        Ok(PushOptions {
            to: caches.require_target(offline)?,
            key: load_secret_key(self.key_file.as_deref())?,
            compression_level: self.compression_level,
            quick: self.quick,
            replace: self.replace,
        })
    }
}

/// The result of a push.
#[derive(Serialize)]
#[serde(transparent)]
pub struct UploadReport {
    /// The cache's address, without credentials.
    #[serde(skip)]
    pub destination: String,
    /// What was uploaded.
    pub totals: PushReport,
}

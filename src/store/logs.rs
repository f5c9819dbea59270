//! The compressed log of each key's last build attempt.

use super::{context::StoreContext, publish::FileRole};
use crate::{filesystem, model::Key};
use anyhow::{Context, Result};
use std::path::PathBuf;

#[derive(Clone, Copy)]
pub struct Logs<'a> {
    pub(super) context: &'a StoreContext,
}

impl Logs<'_> {
    pub fn log_path(&self, key: &Key) -> PathBuf {
        self.context.layout.log_path(key)
    }

    /// Returns the decompressed log.
    pub fn read_log(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        let path = self.log_path(key);
        let file = filesystem::ignore_not_found(fs_err::File::open(&path))?;
        file.map(zstd::decode_all).transpose().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Queues a log for the next flush. An empty log (`None`) has no file, but still replaces an earlier attempt's.
    pub fn add_log(&self, key: &Key, compressed_log: Option<Vec<u8>>) -> Result<()> {
        match compressed_log {
            Some(content) => self.context.queue_file(self.log_path(key), content, FileRole::Other),
            None => self.context.remove_file(&self.log_path(key)),
        }
    }
}

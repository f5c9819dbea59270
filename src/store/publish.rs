//! Group commit. Info files, records and other metadata are queued in memory. One sync covers them and every tree
//! written so far, and only then are they renamed to their final paths.

use super::{build_lock::BuildLock, scratch::ScratchSpace};
use crate::model::OutputId;
use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use std::{collections::HashMap, fs::File, path::PathBuf, sync::Arc};

pub(super) enum FileRole {
    /// The info file that makes this output valid.
    Info(OutputId),
    /// A record whose build lock is released once the record is published.
    LockedRecord(BuildLock),
    Other,
}

struct PendingFile {
    path: PathBuf,
    content: Arc<[u8]>,
    role: FileRole,
}

#[derive(Default)]
pub(super) struct PublishQueue {
    files: Mutex<Vec<PendingFile>>,
    /// The content of the queued info files, whose outputs are already valid for this process.
    infos: Mutex<HashMap<OutputId, Arc<[u8]>>>,
    /// Locked during a flush, so that batches are published in order. The first error is permanent: a later batch
    /// could refer to what was lost, and a second sync would not report the error again.
    first_error: Mutex<Option<String>>,
}

impl PublishQueue {
    pub fn push(&self, path: PathBuf, content: Vec<u8>, role: FileRole) {
        let content: Arc<[u8]> = content.into();
        let mut files = self.files.lock();
        if let FileRole::Info(id) = &role {
            self.infos.lock().insert(id.clone(), content.clone());
        }
        files.push(PendingFile { path, content, role });
    }

    pub fn get_pending_info(&self, id: &OutputId) -> Option<Arc<[u8]>> {
        self.infos.lock().get(id).cloned()
    }

    /// `store_file` is any open file on the store's file system.
    pub fn flush(&self, scratch: &ScratchSpace, store_file: &File) -> Result<()> {
        let mut first_error = self.first_error.lock();
        if first_error.is_none() {
            *first_error = self.publish_batch(scratch, store_file).err().map(|error| format!("{error:#}"));
        }
        if let Some(error) = &*first_error {
            bail!("cannot write to the store: {error}");
        }
        Ok(())
    }

    fn publish_batch(&self, scratch: &ScratchSpace, store_file: &File) -> Result<()> {
        let batch = std::mem::take(&mut *self.files.lock());
        if batch.is_empty() {
            return Ok(());
        }
        let _span = tracing::info_span!("sync").entered();
        let directory = scratch.create_directory()?;
        let get_staged_path = |index: usize| directory.join(index.to_string());
        for (index, file) in batch.iter().enumerate() {
            fs_err::write(get_staged_path(index), &file.content)?;
        }
        if let [PendingFile { role: FileRole::Other, .. }] = batch.as_slice() {
            // No tree depends on this batch, so a new root need not wait for other programs' dirty pages.
            fs_err::File::open(get_staged_path(0))?.sync_all()?;
        } else {
            nix::unistd::syncfs(store_file).context("cannot sync its file system")?;
        }
        for (index, file) in batch.into_iter().enumerate() {
            fs_err::rename(get_staged_path(index), file.path)?;
            match file.role {
                FileRole::Info(id) => {
                    self.infos.lock().remove(&id);
                }
                FileRole::LockedRecord(lock) => drop(lock),
                FileRole::Other => {}
            }
        }
        Ok(())
    }
}

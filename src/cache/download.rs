//! Downloads and verifies the archive of one output.

use super::{archive, layout::Entry, transport::Transport};
use crate::{
    fetch::{ProgressReader, http::ResumingReader},
    model::{Diagnostic, Output},
    store::{StagedTree, StagingDirectory},
};
use anyhow::{Context, Result, ensure};
use std::io;

/// A [`crate::fetch::ProgressCallback`] that may be called from the decompression thread.
pub type SyncProgressCallback<'a> = &'a (dyn Fn(u64, Option<u64>) -> io::Result<()> + Sync);

/// Error context that attributes a failure to the entire cache and not to one file.
#[derive(Debug, thiserror::Error)]
#[error("the cache is unreachable")]
pub(super) struct Unreachable;

/// Returns the verified tree of `output`, or `None` if the cache has no archive for it.
pub(super) fn download_archive(
    transport: &dyn Transport,
    output: &Output,
    staging: &StagingDirectory,
    on_progress: SyncProgressCallback,
) -> Result<Option<StagedTree>> {
    let entry = Entry::Archive(output.digest);
    let body = match transport.open_entry(entry, 0) {
        Ok(Some(body)) => body,
        Ok(None) => return Ok(None),
        // A diagnostic describes a response, so the server is reachable.
        Err(error) if error.is::<Diagnostic>() => return Err(error),
        Err(error) => return Err(error.context(Unreachable)),
    };
    let reopen = |offset| transport.open_entry(entry, offset)?.context("the archive was removed from the cache");
    let reader = ProgressReader::new(ResumingReader::new(body.reader, reopen), body.length, on_progress);
    let staged = archive::unpack(reader, output.digest, output.size, staging)?;
    let actual_size = staged.tree().size();
    ensure!(actual_size == output.size, "tree size mismatch: expected {} bytes, got {actual_size}", output.size);
    Ok(Some(staged))
}

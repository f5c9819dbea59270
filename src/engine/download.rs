//! Downloads one stage's outputs from the caches, on a worker thread.

use super::{context::BuildContext, event::Event};
use crate::{
    cache::SignedRecord,
    model::{Output, StageId},
    store::{BuildLock, StagingDirectory},
};
use anyhow::Result;
use std::sync::Once;

pub struct DownloadRequest {
    pub stage: StageId,
    /// Their references are already in the store.
    pub outputs: Vec<Output>,
    /// `None` if the store already has the record.
    pub cached_record: Option<SignedRecord>,
}

/// Returns false if no cache has a valid archive of one of the outputs.
pub fn download_stage(context: &BuildContext, request: &DownloadRequest, lock: BuildLock) -> Result<bool> {
    let _span = tracing::info_span!("substitute", label = %context.graph.label(request.stage)).entered();
    let download_next =
        |is_complete, output| anyhow::Ok(is_complete && download_output(context, request.stage, output)?);
    let is_complete = request.outputs.iter().try_fold(true, download_next);
    (context.observer)(&Event::Ended(request.stage));
    if !is_complete? {
        return Ok(false);
    }
    // The lock is held until the outputs are visible to the processes that wait for it.
    match &request.cached_record {
        Some(signed) => {
            signed.add_to_store(context.store)?;
            context.store.records().add_record_and_unlock(&signed.record, lock)?;
        }
        None => context.store.flush()?,
    }
    Ok(true)
}

fn download_output(context: &BuildContext, stage: StageId, output: &Output) -> Result<bool> {
    // Another process may have added it since it was planned.
    if context.store.outputs().acquire_for_use(&output.compute_id())? {
        return Ok(true);
    }
    let staging = StagingDirectory::uncached(context.store)?;
    let started = Once::new();
    let report_progress = |bytes, total| {
        started.call_once(|| (context.observer)(&Event::Substituting(stage)));
        (context.observer)(&Event::Downloaded { stage, bytes, total });
        context.cancellation.check_cancelled()
    };
    let Some(tree) = context.caches.download_tree(output, &staging, &report_progress)? else {
        if context.graph[stage].is_script() && context.caches.is_any_available() {
            (context.observer)(&Event::ArchiveMissing(stage));
        }
        return Ok(false);
    };
    context.store.outputs().commit_tree(output.name.clone(), tree, output.refs.clone(), None)?;
    Ok(true)
}

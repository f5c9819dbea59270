//! Pushes each script's outputs as they are committed, on a thread of its own, so that no build waits for the network.

use crate::{
    cache::{PushBatch, Pusher, WarningHandler},
    engine::{Event, Observer, PushBatchBuilder},
    store::Store,
};
use anyhow::Result;
use parking_lot::Mutex;
use std::sync::mpsc;

/// Calls `build` with a subscriber for the engine's events, and returns once the queue is empty.
///
/// A failed upload is only a warning, because the caller's final batch repeats it.
pub fn run_with_upload_queue<T>(
    store: &Store,
    pusher: &Pusher,
    warn: WarningHandler,
    build: impl FnOnce(Observer) -> T,
) -> T {
    let (sender, batches) = mpsc::channel();
    // An empty batch reveals a wrong address before the build instead of after it.
    let _ = sender.send(Ok(PushBatch::default()));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let push_batch = |batch: Result<PushBatch>| {
                store.flush()?;
                pusher.push_batch(batch?)
            };
            if let Err(error) = batches.into_iter().try_for_each(push_batch) {
                warn(format!("{error:#}; trying again when the build ends"));
            }
        });
        let batch_builder = Mutex::new(PushBatchBuilder::default());
        build(&move |event| {
            if let Event::Committed { stage, record, plan } = *event {
                // The receiver has been dropped if an upload failed.
                let _ = sender.send(batch_builder.lock().add_stage(store, plan, stage, record));
            }
        })
    })
}

use anyhow::Result;
use parking_lot::Mutex;

/// Calls `operation` for each item on up to `thread_count` threads, and stops at the first error.
///
/// It spawns its own threads because `operation` mostly blocks on I/O, and rayon's pool has only
/// one thread per core.
pub fn try_for_each_parallel<T: Sync>(
    items: &[T],
    thread_count: usize,
    operation: impl Fn(&T) -> Result<()> + Sync,
) -> Result<()> {
    let queue = Mutex::new(items.iter());
    let first_error = Mutex::new(None);
    let take_next_item = || queue.lock().next().filter(|_| first_error.lock().is_none());
    std::thread::scope(|scope| {
        for _ in 0..thread_count.min(items.len()) {
            scope.spawn(|| {
                if let Err(error) = std::iter::from_fn(take_next_item).try_for_each(&operation) {
                    first_error.lock().get_or_insert(error);
                }
            });
        }
    });
    first_error.into_inner().map_or(Ok(()), Err)
}

//! Divides the spare memory among the build directories of the stages that run at the same time.

use std::sync::atomic::{AtomicUsize, Ordering};

/// The smallest useful build directory: GCC's needs more than half of this.
const MIN_DIRECTORY_BYTES: u64 = 2 << 30;

pub(super) struct MemoryPool {
    directory_bytes: u64,
    free_count: AtomicUsize,
}

/// The memory reserved for one build directory. Released on drop.
pub(super) struct MemoryReservation<'a>(&'a MemoryPool);

impl MemoryPool {
    /// Makes at most `job_count` equal shares. There is always one, because `--build-dir memory` requires it.
    pub fn new(spare_bytes: u64, job_count: usize) -> Self {
        let share_count = (spare_bytes / MIN_DIRECTORY_BYTES).min(job_count as u64).max(1);
        let directory_bytes = (spare_bytes / share_count).max(MIN_DIRECTORY_BYTES);
        Self { directory_bytes, free_count: AtomicUsize::new(share_count as usize) }
    }

    pub fn reserve_directory(&self) -> Option<MemoryReservation<'_>> {
        self.free_count.try_update(Ordering::SeqCst, Ordering::SeqCst, |count| count.checked_sub(1)).ok()?;
        Some(MemoryReservation(self))
    }
}

impl MemoryReservation<'_> {
    pub fn bytes(&self) -> u64 {
        self.0.directory_bytes
    }
}

impl Drop for MemoryReservation<'_> {
    fn drop(&mut self) {
        self.0.free_count.fetch_add(1, Ordering::SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reservations_never_exceed_the_spare_memory() {
        for (spare_gib, job_count, expected_count) in [(20, 2, 2), (20, 16, 10), (5, 64, 2), (200, 1, 1)] {
            let pool = MemoryPool::new(spare_gib << 30, job_count);
            let reservations: Vec<_> = std::iter::from_fn(|| pool.reserve_directory()).collect();
            assert_eq!(reservations.len(), expected_count);
            assert!(reservations.iter().map(MemoryReservation::bytes).sum::<u64>() <= spare_gib << 30);
            drop(reservations);
            assert!(pool.reserve_directory().is_some());
        }
    }
}

//! GC leases: shared locks that prevent the collection of outputs and records that a running process uses.

use super::lock_file::{ByteRange, GlobalLock, LockFile, LockGuard, LockMode, Region};
use crate::model::OutputId;
use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, fcntl};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, HashSet},
    fs::File,
    sync::Arc,
};

/// The kernel scans a file's locks on every call, so beyond this count a process leases all outputs with one lock.
const MAX_INDIVIDUAL_LEASES: usize = 1024;
/// Higher than the descriptors that shell scripts redirect.
const MIN_INHERITED_FD: i32 = 100;

enum LeasedOutputs {
    Individual(HashSet<OutputId>),
    All,
}

pub(super) struct Leases {
    lock_file: Arc<LockFile>,
    outputs: Mutex<LeasedOutputs>,
    has_records_lease: Mutex<bool>,
}

impl Leases {
    pub fn new(lock_file: Arc<LockFile>) -> Self {
        let outputs = Mutex::new(LeasedOutputs::Individual(HashSet::new()));
        Self { lock_file, outputs, has_records_lease: Mutex::new(false) }
    }

    pub fn lease_output(&self, id: &OutputId) -> Result<()> {
        let mut outputs = self.outputs.lock();
        let LeasedOutputs::Individual(ids) = &mut *outputs else { return Ok(()) };
        if ids.contains(id) {
            return Ok(());
        }
        if ids.len() >= MAX_INDIVIDUAL_LEASES {
            drop(outputs);
            return self.lease_all_outputs();
        }
        self.lock_file.lock(ByteRange::for_output(id), LockMode::Shared)?;
        ids.insert(id.clone());
        Ok(())
    }

    pub fn lease_all_outputs(&self) -> Result<()> {
        let mut outputs = self.outputs.lock();
        self.lock_file.lock(Region::Outputs.full_range(), LockMode::Shared)?;
        *outputs = LeasedOutputs::All;
        Ok(())
    }

    pub fn lease_records(&self) -> Result<()> {
        let mut has_lease = self.has_records_lease.lock();
        if !*has_lease {
            self.lock_file.lock(GlobalLock::Records.byte(), LockMode::Shared)?;
            *has_lease = true;
        }
        Ok(())
    }

    /// Blocks new roots and leases, and ends this process's own output leases. It locks each gap between the leases of
    /// other processes. That takes one lock for each lease, not for each output, which matters because the kernel
    /// keeps locks in a list.
    pub fn acquire_gc_barrier(&self) -> Result<GcBarrier<'_>> {
        let roots_guard = self.lock_file.acquire_guard(GlobalLock::Roots.byte(), LockMode::Exclusive)?;
        *self.outputs.lock() = LeasedOutputs::Individual(HashSet::new());
        let mut barrier = GcBarrier {
            leased_ranges: BTreeMap::new(),
            _outputs_guard: self.lock_file.unlock_on_drop(Region::Outputs.full_range()),
            _roots_guard: roots_guard,
        };
        let mut gaps = vec![Region::Outputs.full_range()];
        while let Some(gap) = gaps.pop() {
            if gap.start == gap.end || self.lock_file.try_lock_exclusive(gap)? {
                continue;
            }
            let Some(conflict) = self.lock_file.find_conflict(gap)? else {
                gaps.push(gap);
                continue;
            };
            barrier.leased_ranges.insert(conflict.range.start, conflict.range.end);
            gaps.push(ByteRange { start: gap.start, end: conflict.range.start });
            gaps.push(ByteRange { start: conflict.range.end, end: gap.end });
        }
        Ok(barrier)
    }
}

/// Leases `ids` through a duplicate of `lock_file` that survives `exec`. These locks belong to the open file
/// description, not to the process, so they last until every copy of the descriptor is closed.
pub(super) fn create_inherited_leases(lock_file: &File, ids: &[OutputId]) -> Result<()> {
    for id in ids {
        let request = ByteRange::for_output(id).to_flock(LockMode::Shared);
        fcntl(lock_file, FcntlArg::F_OFD_SETLKW(&request)).context("cannot lock the store")?;
    }
    fcntl(lock_file, FcntlArg::F_DUPFD(MIN_INHERITED_FD)).context("cannot duplicate the store's lock descriptor")?;
    Ok(())
}

/// While this value exists, no process can add a root or lease an output that had no lease.
pub(super) struct GcBarrier<'a> {
    /// The start and end of each range that another process has locked.
    leased_ranges: BTreeMap<i64, i64>,
    _outputs_guard: LockGuard<'a>,
    _roots_guard: LockGuard<'a>,
}

impl GcBarrier<'_> {
    pub fn is_leased(&self, id: &OutputId) -> bool {
        let offset = ByteRange::for_output(id).start;
        self.leased_ranges.range(..=offset).next_back().is_some_and(|(_, &end)| offset < end)
    }
}

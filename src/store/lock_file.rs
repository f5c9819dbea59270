//! All locks are POSIX record locks on single bytes of one empty file. They need no disk space, are released when
//! their process exits, and identify their holder. A process loses all of them when it closes any descriptor of that
//! file, so it must open a store only once.

use crate::model::OutputId;
use anyhow::{Context, Result};
use nix::{
    errno::Errno,
    fcntl::{FcntlArg, fcntl},
};
use parking_lot::Mutex;
use std::{fs::File, time::Duration};

const REGION_BITS: u32 = 60;
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub(super) enum Region {
    /// The bytes of [`GlobalLock`], and one for each link or directory that a process is replacing.
    Global,
    /// Exclusive while a process owns the scratch directory with that number.
    Scratch,
    /// Exclusive while a process builds that key.
    Keys,
    /// Shared while a process uses that output.
    Outputs,
}

impl Region {
    pub fn get_byte_at(self, index: u64) -> ByteRange {
        let start = self.full_range().start | (index & ((1 << REGION_BITS) - 1)) as i64;
        ByteRange { start, end: start + 1 }
    }

    pub fn get_byte_for_hash(self, hash: &[u8]) -> ByteRange {
        self.get_byte_at(hash.iter().take(8).fold(0, |index, &byte| index << 8 | u64::from(byte)))
    }

    pub fn full_range(self) -> ByteRange {
        let start = (self as i64) << REGION_BITS;
        ByteRange { start, end: start + (1 << REGION_BITS) }
    }
}

#[derive(Clone, Copy)]
pub(super) enum GlobalLock {
    /// Shared while a root is added, exclusive while the collector selects garbage.
    Roots,
    /// Exclusive while a collector runs.
    Collector,
    /// Shared from when a process first reads a record, since it may later add a root that needs the record.
    Records,
}

impl GlobalLock {
    pub fn byte(self) -> ByteRange {
        Region::Global.get_byte_at(self as u64)
    }
}

#[derive(Clone, Copy)]
pub(super) enum LockMode {
    Shared = libc::F_RDLCK as isize,
    Exclusive = libc::F_WRLCK as isize,
    Unlocked = libc::F_UNLCK as isize,
}

/// A half-open range of the lock file. It must not be empty: to the kernel, length 0 means "to the end of the file".
#[derive(Clone, Copy)]
pub(super) struct ByteRange {
    pub start: i64,
    pub end: i64,
}

impl ByteRange {
    pub fn for_output(id: &OutputId) -> Self {
        Region::Outputs.get_byte_for_hash(&id.hash)
    }

    pub fn to_flock(self, mode: LockMode) -> libc::flock {
        libc::flock {
            l_type: mode as _,
            l_whence: libc::SEEK_SET as _,
            l_start: self.start,
            l_len: self.end - self.start,
            l_pid: 0,
        }
    }
}

/// A lock of another process.
pub(super) struct Conflict {
    /// Clipped to the range that was queried.
    pub range: ByteRange,
    /// 0 if the process is in another PID namespace.
    pub pid: u32,
}

pub(super) struct LockFile {
    file: File,
    /// Record locks do not exclude the threads of one process from each other.
    replacement_mutex: Mutex<()>,
}

impl LockFile {
    pub fn new(file: File) -> Self {
        Self { file, replacement_mutex: Mutex::default() }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Blocks until `range` is locked. The lock lasts until [`Self::unlock`], or until the store is closed.
    pub fn lock(&self, range: ByteRange, mode: LockMode) -> Result<()> {
        loop {
            match fcntl(&self.file, FcntlArg::F_SETLKW(&range.to_flock(mode))) {
                // The kernel's deadlock detection treats a process as one thread, so it has false positives.
                Err(Errno::EINTR | Errno::EDEADLK) => std::thread::sleep(RETRY_INTERVAL),
                result => return result.map(drop).context("cannot lock the store"),
            }
        }
    }

    /// Returns false if another process has a lock in `range`.
    pub fn try_lock_exclusive(&self, range: ByteRange) -> Result<bool> {
        match fcntl(&self.file, FcntlArg::F_SETLK(&range.to_flock(LockMode::Exclusive))) {
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
            result => result.map(|_| true).context("cannot lock the store"),
        }
    }

    pub fn unlock(&self, range: ByteRange) {
        let _ = fcntl(&self.file, FcntlArg::F_SETLK(&range.to_flock(LockMode::Unlocked)));
    }

    pub fn acquire_guard(&self, range: ByteRange, mode: LockMode) -> Result<LockGuard<'_>> {
        self.lock(range, mode)?;
        Ok(self.unlock_on_drop(range))
    }

    /// Locks `range` exclusively, unless another process has a lock in it.
    pub fn try_acquire_guard(&self, range: ByteRange) -> Result<Option<LockGuard<'_>>> {
        Ok(self.try_lock_exclusive(range)?.then(|| self.unlock_on_drop(range)))
    }

    pub fn unlock_on_drop(&self, range: ByteRange) -> LockGuard<'_> {
        LockGuard { lock_file: self, range }
    }

    /// Runs `replace` while no other thread or process replaces the link or directory that `hash` identifies.
    pub fn with_replacement_lock<T>(&self, hash: &[u8], replace: impl FnOnce() -> Result<T>) -> Result<T> {
        let _thread_guard = self.replacement_mutex.lock();
        let _process_guard = self.acquire_guard(Region::Global.get_byte_for_hash(hash), LockMode::Exclusive)?;
        replace()
    }

    /// Returns one of the locks that other processes have in `range`.
    pub fn find_conflict(&self, range: ByteRange) -> Result<Option<Conflict>> {
        let mut lock = range.to_flock(LockMode::Exclusive);
        fcntl(&self.file, FcntlArg::F_GETLK(&mut lock)).context("cannot read the store's locks")?;
        if i32::from(lock.l_type) == libc::F_UNLCK {
            return Ok(None);
        }
        let end = if lock.l_len == 0 { i64::MAX } else { lock.l_start.saturating_add(lock.l_len) };
        let range = ByteRange { start: lock.l_start.max(range.start), end: end.min(range.end) };
        Ok(Some(Conflict { range, pid: lock.l_pid.max(0) as u32 }))
    }
}

/// Unlocks its range on drop.
pub(super) struct LockGuard<'a> {
    lock_file: &'a LockFile,
    range: ByteRange,
}

impl Drop for LockGuard<'_> {
    fn drop(&mut self) {
        self.lock_file.unlock(self.range);
    }
}

//! Ensures that only one thread of one process builds a key at a time.

use super::lock_file::{LockFile, Region};
use crate::model::Key;
use anyhow::Result;
use parking_lot::Mutex;
use std::{collections::HashSet, sync::Arc};

pub(super) struct BuildLocks {
    lock_file: Arc<LockFile>,
    /// Record locks do not exclude the threads of one process from each other.
    locked_keys: Mutex<HashSet<Key>>,
}

/// An exclusive lock on building one key. Released on drop.
pub struct BuildLock {
    pub(super) locks: Arc<BuildLocks>,
    pub(super) key: Key,
}

pub enum BuildLockAttempt {
    Acquired(BuildLock),
    /// The PID of the process that is building the key, or 0 if it is in another PID namespace.
    HeldBy(u32),
}

impl BuildLocks {
    pub fn new(lock_file: Arc<LockFile>) -> Arc<Self> {
        Arc::new(Self { lock_file, locked_keys: Mutex::default() })
    }

    pub fn try_lock(self: &Arc<Self>, key: &Key) -> Result<BuildLockAttempt> {
        let range = Region::Keys.get_byte_for_hash(&key.0);
        let mut locked_keys = self.locked_keys.lock();
        if locked_keys.contains(key) {
            return Ok(BuildLockAttempt::HeldBy(std::process::id()));
        }
        while !self.lock_file.try_lock_exclusive(range)? {
            if let Some(conflict) = self.lock_file.find_conflict(range)? {
                return Ok(BuildLockAttempt::HeldBy(conflict.pid));
            }
        }
        locked_keys.insert(*key);
        Ok(BuildLockAttempt::Acquired(BuildLock { locks: self.clone(), key: *key }))
    }
}

impl Drop for BuildLock {
    fn drop(&mut self) {
        let mut locked_keys = self.locks.locked_keys.lock();
        if locked_keys.remove(&self.key) {
            self.locks.lock_file.unlock(Region::Keys.get_byte_for_hash(&self.key.0));
        }
    }
}

//! The write lock of a bucket, which has no `flock`.
//!
//! A process writes a lease file with a unique name and then lists the bucket. It has the lock if
//! the listing shows no other live lease. Otherwise it removes its lease and retries. Of two
//! processes, at least one sees the other, given read-after-write consistency. This also works on
//! S3-compatible services that lack conditional writes.
//!
//! A lease that is not renewed expires, so a killed process blocks others only briefly. Ages are
//! differences between timestamps of the bucket, so clock skew between clients has no effect.

use super::{keys::generate_random_bytes, layout::Entry, transport::Transport};
use crate::{
    fetch::http::RequestBody,
    model::{Diagnostic, Hash},
};
use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use std::{
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, SystemTime},
};

const RENEWAL_INTERVAL: Duration = Duration::from_secs(5);
/// The holder starts no write later than this after its last renewal.
const VALIDITY_PERIOD: Duration = Duration::from_secs(30);
/// Other processes ignore a lease of this age. The margin over `VALIDITY_PERIOD` covers requests in flight.
const EXPIRY_AGE: Duration = Duration::from_secs(60);
const MIN_BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(5);
/// Must not be empty: an empty lease counts as released.
const LEASE_CONTENT: &[u8] = b"held\n";

/// A lease file, which is released on drop.
pub(super) struct Lease<'a> {
    transport: &'a dyn Transport,
    entry: Entry,
    /// Wall-clock time, because the monotonic clock stops while the machine is suspended.
    renewed_at: Mutex<SystemTime>,
}

impl<'a> Lease<'a> {
    /// Blocks until this process has the lock. Calls `on_wait` before each backoff.
    pub fn acquire(transport: &'a dyn Transport, on_wait: impl Fn()) -> Result<Self> {
        let mut backoff = MIN_BACKOFF;
        loop {
            if let Some(lease) = Self::try_acquire(transport)? {
                return Ok(lease);
            }
            on_wait();
            // The jitter separates processes whose attempts collided.
            let [jitter] = generate_random_bytes()?;
            std::thread::sleep(backoff.mul_f32(f32::from(jitter) / 255.0));
            backoff = MAX_BACKOFF.min(backoff * 2);
        }
    }

    fn try_acquire(transport: &'a dyn Transport) -> Result<Option<Self>> {
        // Each attempt has a new name, so that removing an expired lease never removes a live one.
        let entry = Entry::Lease(Hash::of(&generate_random_bytes::<32>()?));
        let lease = Self { transport, entry, renewed_at: SystemTime::now().into() };
        lease.renew()?;
        let mut leases =
            transport.list_entries().context("cannot list the bucket to lock it (requires s3:ListBucket)")?;
        leases.retain(|file| matches!(file.entry, Entry::Lease(_)));
        let own_file = leases.iter().find(|file| file.entry == entry);
        let now =
            own_file.with_context(|| format!("the bucket listing does not contain the new file {entry}"))?.modified;
        let is_contended = leases.iter().any(|file| {
            let age = now.duration_since(file.modified).unwrap_or_default();
            file.entry != entry && file.size > 0 && age < EXPIRY_AGE
        });
        if is_contended {
            return Ok(None);
        }
        // Best effort: the credentials of a push need not allow deletion.
        let _ =
            leases.iter().filter(|file| file.entry != entry).try_for_each(|file| transport.remove_entry(file.entry));
        Ok(Some(lease))
    }

    /// Runs `operation` while a background thread renews the lease.
    pub fn run_with_renewal<T>(&self, operation: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let (_stop_on_drop, stop_receiver) = mpsc::channel::<()>();
            scope.spawn(move || {
                while stop_receiver.recv_timeout(RENEWAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    // `ensure_valid` reports a persistent failure.
                    let _ = self.renew();
                }
            });
            operation()
        })
    }

    fn renew(&self) -> Result<()> {
        self.ensure_valid()?;
        let started_at = SystemTime::now();
        self.transport.write_entry(self.entry, RequestBody::Bytes(LEASE_CONTENT))?;
        // A late renewal does not count: another process may have taken the lock in between.
        self.ensure_valid()?;
        *self.renewed_at.lock() = started_at;
        Ok(())
    }

    /// Fails if the lease was not renewed in time, for example because the process was suspended.
    pub fn ensure_valid(&self) -> Result<()> {
        let age = self.renewed_at.lock().elapsed().unwrap_or_default();
        ensure!(
            age < VALIDITY_PERIOD,
            Diagnostic::failure(format!("the bucket's lock expired: it was not renewed for {} s", age.as_secs()))
                .hint("run the command again")
        );
        Ok(())
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        // If both requests fail, the lease expires.
        if self.transport.remove_entry(self.entry).is_err() {
            let _ = self.transport.write_entry(self.entry, RequestBody::Bytes(b""));
        }
    }
}

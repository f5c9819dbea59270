//! A cache that is opened for writing, and its write lock.
//!
//! A prune has the lock from its listing to its last deletion. A push has it while it checks that
//! its archives are still present and updates records and signatures. Readers take no lock.

use super::{
    lease::Lease,
    transport::{Directory, Location, Transport},
    warning::WarningHandler,
};
use anyhow::Result;
use std::sync::Once;

enum Backend {
    Directory(Directory),
    Bucket,
    /// `tcstore serve` locks its uploads directory on behalf of its clients.
    Server,
}

pub(super) struct Destination {
    pub transport: Box<dyn Transport>,
    backend: Backend,
    name: String,
    wait_reported: Once,
}

/// Proof that the write lock was acquired.
pub(super) struct WriteLock<'a> {
    lease: Option<&'a Lease<'a>>,
}

impl WriteLock<'_> {
    /// Fails if the lock has expired. Call it before each write that depends on the lock.
    pub fn ensure_held(&self) -> Result<()> {
        self.lease.map_or(Ok(()), Lease::ensure_valid)
    }
}

impl Destination {
    /// Does not connect or write.
    pub fn new(location: &Location) -> Result<Self> {
        let backend = if let Some(path) = location.directory_path() {
            Backend::Directory(Directory(path.to_owned()))
        } else if location.is_bucket() {
            Backend::Bucket
        } else {
            Backend::Server
        };
        Ok(Self {
            transport: location.open_transport()?,
            backend,
            name: location.to_string(),
            wait_reported: Once::new(),
        })
    }

    pub fn is_server(&self) -> bool {
        matches!(self.backend, Backend::Server)
    }

    /// Creates the cache unless it exists.
    pub fn initialize_cache(&self) -> Result<()> {
        match &self.backend {
            Backend::Directory(directory) => directory.initialize_cache(),
            Backend::Bucket | Backend::Server => self.transport.write_format_marker(),
        }
    }

    /// Runs `operation` with the write lock. The first wait for the lock is reported to `warn`.
    pub fn run_locked<T>(&self, warn: WarningHandler, operation: impl FnOnce(&WriteLock) -> Result<T>) -> Result<T> {
        let report_wait = || {
            self.wait_reported.call_once(|| warn(format!("waiting for another push or prune to unlock {}", self.name)));
        };
        match &self.backend {
            Backend::Directory(directory) => {
                let lock_file = directory.open_lock_file()?;
                if !lock_file.try_lock()? {
                    report_wait();
                    lock_file.lock()?;
                }
                operation(&WriteLock { lease: None })
            }
            Backend::Bucket => {
                let lease = Lease::acquire(&*self.transport, report_wait)?;
                let result = lease.run_with_renewal(|| operation(&WriteLock { lease: Some(&lease) }))?;
                lease.ensure_valid()?;
                Ok(result)
            }
            Backend::Server => operation(&WriteLock { lease: None }),
        }
    }
}

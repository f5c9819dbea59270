//! Raises tcstore's own limit on open files. Each running stage uses about ten descriptors, so the
//! usual soft limit of 1024 is too low for a machine with many cores.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Child processes such as `apt-get` inherit the limit, and some close every descriptor up to it.
/// The hard limit in a container can be 2^30.
const MAX_OPEN_FILES: u64 = 1 << 16;

/// Restores the original soft `RLIMIT_NOFILE` when dropped, so that a program executed later inherits it.
pub struct OpenFileLimitGuard {
    soft_limit: u64,
    hard_limit: u64,
}

impl OpenFileLimitGuard {
    pub fn raise_limit() -> nix::Result<Self> {
        let (soft_limit, hard_limit) = getrlimit(Resource::RLIMIT_NOFILE)?;
        // This fails if the hard limit exceeds fs.nr_open. The original limit suffices for most builds.
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard_limit.min(MAX_OPEN_FILES).max(soft_limit), hard_limit);
        Ok(Self { soft_limit, hard_limit })
    }
}

impl Drop for OpenFileLimitGuard {
    fn drop(&mut self) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, self.soft_limit, self.hard_limit);
    }
}

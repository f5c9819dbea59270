//! The file descriptor table of a sandbox's init process.

use nix::errno::Errno;
use std::os::fd::RawFd;

/// The jobserver's read and write ends, as specified in `MAKEFLAGS`.
pub const JOBSERVER_FDS: [RawFd; 2] = [3, 4];
/// A socket to tcstore. It is closed before `execve`.
pub const CONTROL_FD: RawFd = 5;

/// The descriptors that become 0 to `CONTROL_FD` in the child, in that order.
pub type InheritedFds = [RawFd; CONTROL_FD as usize + 1];

/// Runs in the child. Renumbers `fds` and closes all other descriptors, which include other sandboxes' pipes.
pub fn install_descriptors(mut fds: InheritedFds) -> nix::Result<()> {
    // SAFETY: the child has its own descriptor table, and no Rust value in the child owns a descriptor.
    unsafe {
        // Move the sources above the target range, so that `dup2` overwrites none of them.
        for fd in &mut fds {
            *fd = Errno::result(libc::fcntl(*fd, libc::F_DUPFD, CONTROL_FD + 1))?;
        }
        for (target_fd, source_fd) in (0..).zip(fds) {
            Errno::result(libc::dup2(source_fd, target_fd))?;
        }
        Errno::result(libc::syscall(libc::SYS_close_range, CONTROL_FD + 1, u32::MAX, 0)).map(drop)
    }
}

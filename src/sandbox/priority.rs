//! With autogroups, the kernel divides CPU time among sessions first, and a process's nice value applies
//! only within its session. Each sandbox is a session, so `nice tcstore` alone would have no effect.

use nix::unistd::Pid;
use std::io::ErrorKind;

/// Applies tcstore's nice value to the autogroup of `init_pid`. Returns false if the caller must
/// retry, because the kernel accepts only ten such changes per second.
pub fn try_propagate_nice(init_pid: Pid) -> bool {
    let nice = rustix::process::getpriority_process(None).unwrap_or(0);
    if nice <= 0 {
        return true;
    }
    let result = std::fs::write(format!("/proc/{init_pid}/autogroup"), nice.to_string());
    !result.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

//! Terminates child processes when tcstore exits.

use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
use std::{io, os::unix::process::CommandExt, process::Command};

/// Makes the kernel kill the child when the spawning thread exits, which includes tcstore's termination by any signal.
/// That thread must therefore wait for the child.
pub fn kill_on_parent_exit(command: &mut Command) -> &mut Command {
    let parent_pid = getpid();
    let set_death_signal = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have exited between `fork` and `prctl`.
        if getppid() != Some(parent_pid) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        Ok(())
    };
    // SAFETY: the closure makes two async-signal-safe system calls and does not allocate.
    unsafe { command.pre_exec(set_death_signal) }
}

//! Stops and continues all sandboxed processes together with tcstore.
//!
//! A sandbox is a separate session and a build can create more, so the terminal's SIGTSTP does not
//! reach them. The cgroup freezer needs a delegated cgroup. Instead, this module enumerates each
//! sandbox's own procfs, which lists exactly the processes in its PID namespace.

use nix::unistd::Pid;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use rustix::{
    fs::{Dir, Mode, OFlags, open, openat, readlinkat},
    io::Errno,
    process::{Signal, pidfd_send_signal},
};
use std::{
    collections::BTreeSet,
    os::fd::OwnedFd,
    time::{Duration, Instant},
};

/// Bounds the wait for processes that do not stop, for example because the build keeps continuing them.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(1);
const DIRECTORY_FLAGS: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

/// Write-locked during a suspension. Launches take a read lock, so none is in progress at that time.
static LAUNCH_LOCK: RwLock<()> = RwLock::new(());
/// The PIDs of the init processes that have been launched and not yet reaped.
static INIT_PIDS: Mutex<BTreeSet<Pid>> = Mutex::new(BTreeSet::new());
/// Locked during a suspension, so that no reader sees a total that omits it.
static SUSPENDED_TIME: Mutex<Duration> = Mutex::new(Duration::ZERO);

/// Returns the total time for which job control has suspended this process and its sandboxes.
/// SIGSTOP does not count: it cannot be caught, so the sandboxes keep running.
///
/// To exclude this time from an interval, read the clock first and call this function second.
pub fn get_suspended_time() -> Duration {
    *SUSPENDED_TIME.lock()
}

/// Delays any suspension until a sandbox that is being launched has been registered.
pub struct LaunchGuard {
    _lock: RwLockReadGuard<'static, ()>,
}

pub fn begin_launch() -> LaunchGuard {
    LaunchGuard { _lock: LAUNCH_LOCK.read() }
}

impl LaunchGuard {
    pub fn register_sandbox(self, init_pid: Pid) -> Registration {
        INIT_PIDS.lock().insert(init_pid);
        Registration(init_pid)
    }
}

/// Includes a sandbox in suspensions until it is dropped.
pub struct Registration(Pid);

impl Drop for Registration {
    fn drop(&mut self) {
        INIT_PIDS.lock().remove(&self.0);
    }
}

/// Stops all sandboxes, calls `stop_self`, and continues them when it returns.
pub fn run_with_sandboxes_stopped(stop_self: impl FnOnce()) {
    let _launch_lock = LAUNCH_LOCK.write();
    let init_pids = INIT_PIDS.lock();
    let mut suspended_time = SUSPENDED_TIME.lock();
    let start = Instant::now();
    let mut namespaces: Vec<_> = init_pids.iter().copied().filter_map(PidNamespace::open).collect();
    // A process can complete a `fork` after a pass has listed the PIDs, and stop before that pass
    // reads its state. A second pass without activity proves that there is no such child.
    let mut idle_pass_count = 0;
    while idle_pass_count < 2 && start.elapsed() < STOP_TIMEOUT {
        let active_count: usize = namespaces.iter_mut().map(PidNamespace::stop_processes).sum();
        if active_count == 0 {
            idle_pass_count += 1;
        } else {
            idle_pass_count = 0;
            std::thread::sleep(STOP_POLL_INTERVAL);
        }
    }
    stop_self();
    namespaces.iter().for_each(PidNamespace::continue_processes);
    *suspended_time += start.elapsed();
}

struct PidNamespace {
    procfs: OwnedFd,
    /// Numbered as in the namespace. Excludes the processes that the build itself had stopped.
    stopped_pids: BTreeSet<u32>,
}

impl PidNamespace {
    /// Returns `None` if the sandbox has exited.
    fn open(init_pid: Pid) -> Option<Self> {
        let procfs = open(format!("/proc/{init_pid}/root/proc"), DIRECTORY_FLAGS, Mode::empty()).ok()?;
        // A child that was killed before `pivot_root` has the host's procfs, where `self` resolves.
        let is_sandbox_procfs = readlinkat(&procfs, "self", Vec::new()) == Err(Errno::NOENT);
        is_sandbox_procfs.then(|| Self { procfs, stopped_pids: BTreeSet::new() })
    }

    /// Sends SIGSTOP to each process that is not stopped. Returns the number that may still execute.
    ///
    /// PIDs are visited in ascending order, which normally stops parents before they can see a child stop.
    fn stop_processes(&mut self) -> usize {
        let mut active_count = 0;
        for pid in self.list_pids() {
            let Some(process) = self.open_process(pid) else { continue };
            let Some(state) = read_process_state(&process).filter(|&state| state != b'T') else { continue };
            let _ = pidfd_send_signal(&process, Signal::STOP);
            // A process in uninterruptible sleep, such as a `vfork` parent, stops as soon as it wakes.
            if self.stopped_pids.insert(pid) || state == b'R' {
                active_count += 1;
            }
        }
        active_count
    }

    /// Continues children before their parents, so that `waitpid` reports no stopped child.
    fn continue_processes(&self) {
        for process in self.stopped_pids.iter().rev().filter_map(|&pid| self.open_process(pid)) {
            let _ = pidfd_send_signal(&process, Signal::CONT);
        }
    }

    fn list_pids(&self) -> Vec<u32> {
        let Ok(entries) = Dir::read_from(&self.procfs) else { return Vec::new() };
        entries.map_while(Result::ok).filter_map(|entry| entry.file_name().to_str().ok()?.parse().ok()).collect()
    }

    /// `pidfd_send_signal` accepts a `/proc/PID` directory as a pidfd.
    fn open_process(&self, pid: u32) -> Option<OwnedFd> {
        openat(&self.procfs, pid.to_string(), DIRECTORY_FLAGS, Mode::empty()).ok()
    }
}

/// Reads the state letter from `stat`. It follows the command name, which may contain parentheses.
fn read_process_state(process: &OwnedFd) -> Option<u8> {
    let file = openat(process, "stat", OFlags::CLOEXEC, Mode::empty()).ok()?;
    let mut buffer = [0; 128];
    let byte_count = rustix::io::read(file, &mut buffer).ok()?;
    let stat = &buffer[..byte_count];
    stat.get(memchr::memrchr(b')', stat)? + 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suspended_time_includes_a_suspension_that_is_in_progress() {
        let duration = Duration::from_millis(20);
        let mut reader = None;
        run_with_sandboxes_stopped(|| {
            reader = Some(std::thread::spawn(get_suspended_time));
            std::thread::sleep(duration);
        });
        assert!(reader.unwrap().join().unwrap() >= duration);
    }
}

//! Receives signals through signal-hook, and implements job control.
//!
//! No signal is blocked for this purpose, because child processes would inherit the mask.

use super::suspension;
use anyhow::Result;
use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction},
};
use parking_lot::Mutex;
use signal_hook::iterator::{backend::SignalDelivery, exfiltrator::SignalOnly};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    os::{fd::AsFd, unix::net::UnixStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

/// The job control signals that can be caught.
pub const STOP_SIGNALS: [Signal; 3] = [Signal::SIGTSTP, Signal::SIGTTIN, Signal::SIGTTOU];

/// signal-hook never uninstalls a handler. While a signal's flag is true, the handler emulates the default action.
static DEFAULT_ACTION_FLAGS: Mutex<BTreeMap<Signal, Arc<AtomicBool>>> = Mutex::new(BTreeMap::new());

/// Catches signals until it is dropped. At most one listener may exist for a signal.
pub struct SignalListener {
    delivery: SignalDelivery<UnixStream, SignalOnly>,
    default_action_flags: Vec<Arc<AtomicBool>>,
    pending: BTreeSet<Signal>,
}

impl SignalListener {
    /// Signals that the parent process set to be ignored, as `nohup` does, stay ignored.
    pub fn new(signals: impl IntoIterator<Item = Signal>) -> Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        let delivery = SignalDelivery::with_pipe(reader, writer, SignalOnly, [0; 0])?;
        let mut listener = Self { delivery, default_action_flags: Vec::new(), pending: BTreeSet::new() };
        for signal in signals {
            if signal == Signal::SIGWINCH || !is_ignored(signal) {
                let flag = register_default_action(signal)?;
                listener.delivery.handle().add_signal(signal as i32)?;
                flag.store(false, Ordering::SeqCst);
                listener.default_action_flags.push(flag);
            }
        }
        Ok(listener)
    }

    /// Returns the next signal, or `None` when `completion_fd` is readable and no signal is pending.
    /// `STOP_SIGNALS` are not returned: they suspend this process and its sandboxes until SIGCONT.
    pub fn wait_for_signal(&mut self, completion_fd: impl AsFd) -> Option<Signal> {
        let mut is_done = false;
        loop {
            self.collect_pending();
            // The signals that terminate have lower numbers than `STOP_SIGNALS`, and so take precedence.
            match self.pending.pop_first() {
                Some(signal) if STOP_SIGNALS.contains(&signal) => self.handle_stop_signal(signal),
                Some(signal) => return Some(signal),
                None if is_done => return None,
                None => {
                    let fds = [self.delivery.get_read().as_fd(), completion_fd.as_fd()];
                    let mut fds = fds.map(|fd| PollFd::new(fd, PollFlags::POLLIN));
                    is_done = poll(&mut fds, PollTimeout::NONE).is_ok() && fds[1].any() == Some(true);
                }
            }
        }
    }

    fn collect_pending(&mut self) {
        self.pending.extend(self.delivery.pending().filter_map(|number| Signal::try_from(number).ok()));
    }

    fn handle_stop_signal(&mut self, signal: Signal) {
        // A background read or write raises SIGTTIN or SIGTTOU repeatedly until the process stops,
        // so one may still arrive after `fg`.
        if signal != Signal::SIGTSTP && is_in_foreground() {
            return;
        }
        let _ = suspend_process(signal);
        // Discard the stop signals that were caught before SIGCONT, as the kernel does with pending ones.
        self.collect_pending();
        self.pending.retain(|signal| !STOP_SIGNALS.contains(signal));
    }
}

impl Drop for SignalListener {
    fn drop(&mut self) {
        for flag in &self.default_action_flags {
            flag.store(true, Ordering::SeqCst);
        }
    }
}

/// Lets a background process write to its terminal despite `stty tostop`, so that it can finish exiting.
pub fn ignore_terminal_output_stops() {
    // SAFETY: no handler is installed.
    let _ =
        unsafe { sigaction(Signal::SIGTTOU, &SigAction::new(SigHandler::SigIgn, SaFlags::empty(), SigSet::empty())) };
}

/// Returns the flag that enables the default action of `signal`.
fn register_default_action(signal: Signal) -> Result<Arc<AtomicBool>> {
    let mut flags = DEFAULT_ACTION_FLAGS.lock();
    if let Some(flag) = flags.get(&signal) {
        return Ok(flag.clone());
    }
    let flag = Arc::new(AtomicBool::new(true));
    signal_hook::flag::register_conditional_default(signal as i32, flag.clone())?;
    flags.insert(signal, flag.clone());
    Ok(flag)
}

fn is_ignored(signal: Signal) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and a null action only queries the disposition.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn is_in_foreground() -> bool {
    File::open("/dev/tty").is_ok_and(|terminal| nix::unistd::tcgetpgrp(terminal) == Ok(nix::unistd::getpgrp()))
}

/// Stops the sandboxes and then this process. Returns after SIGCONT.
///
/// signal-hook's emulation raises SIGSTOP instead of `signal`. The shell would report the wrong
/// cause, and an orphaned process group, in which the kernel discards `signal`, would stop forever.
fn suspend_process(signal: Signal) -> nix::Result<()> {
    // Raise the signal now and keep it pending, so that a SIGCONT that arrives while the sandboxes
    // are being stopped cancels it.
    let mask = SigSet::from(signal);
    mask.thread_block()?;
    raise(signal)?;
    suspension::run_with_sandboxes_stopped(|| {
        let default_action = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
        // SAFETY: the default action has no handler.
        let previous_action = unsafe { sigaction(signal, &default_action) };
        let _ = mask.thread_unblock();
        if let Ok(action) = previous_action {
            // SAFETY: restores signal-hook's handler.
            let _ = unsafe { sigaction(signal, &action) };
        }
    });
    Ok(())
}

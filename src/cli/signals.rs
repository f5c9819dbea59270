//! Signal handling while a command builds or downloads.

use crate::sandbox::{OpenFileLimitGuard, STOP_SIGNALS, SignalListener, ignore_terminal_output_stops};
use anyhow::Result;
use nix::sys::signal::Signal;

const TERMINATION_SIGNALS: [Signal; 3] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];

/// Runs `work` with a raised limit on open files, and with these signal handlers:
///
/// - SIGINT, SIGTERM and SIGHUP call `before_exit`, and then terminate the process with that signal.
///   The kernel kills the sandboxes.
/// - SIGTSTP, SIGTTIN and SIGTTOU suspend the process together with its sandboxes.
pub fn run_with_handlers<T>(before_exit: impl Fn() + Sync, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let _open_file_limit = OpenFileLimitGuard::raise_limit()?;
    let mut listener = SignalListener::new(TERMINATION_SIGNALS.into_iter().chain(STOP_SIGNALS))?;
    let (done_reader, done_writer) = std::io::pipe()?;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            if let Some(signal) = listener.wait_for_signal(&done_reader) {
                ignore_terminal_output_stops();
                before_exit();
                let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            }
        });
        let result = work();
        drop(done_writer);
        result
    })
}

/// Calls `handler` on a background thread for each SIGINT and SIGTERM, which then no longer terminate the process.
pub fn spawn_termination_handler(handler: impl Fn() + Send + 'static) -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([libc::SIGINT, libc::SIGTERM])?;
    std::thread::spawn(move || signals.forever().for_each(|_| handler()));
    Ok(())
}

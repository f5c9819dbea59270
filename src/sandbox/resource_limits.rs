//! Limits the stack and memory of Starlark evaluation.
//!
//! The interpreter checks its heap only between steps, and a single step (`"x" * 2000000000`) can
//! allocate any amount. Its parser, compiler and garbage collector recurse as deeply as the source or
//! the values are nested. The kernel therefore enforces both limits. Neither failure can be unwound, so
//! a signal handler prints the file name and exits. Evaluation writes no files, so no cleanup is needed.

use crate::model::limits::{MAX_EVALUATION_BYTES, MAX_EVALUATION_STACK_BYTES};
use anyhow::Result;
use nix::sys::{
    resource::{Resource, getrlimit, setrlimit},
    signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction},
};
use std::{cell::Cell, ptr, rc::Rc};

/// Formatted in advance, because the signal handler cannot allocate.
struct ErrorMessages {
    stack_overflow: String,
    out_of_memory: String,
}

impl ErrorMessages {
    fn new(file_name: &str) -> Self {
        let stack_mib = MAX_EVALUATION_STACK_BYTES >> 20;
        let memory_mib = MAX_EVALUATION_BYTES >> 20;
        Self {
            stack_overflow: format!(
                "error: {file_name}: a deeply nested expression or value exceeds the limit of {stack_mib} MiB of stack\n\
                 hint: build long chains with a loop, and keep lists flat\n"
            ),
            out_of_memory: format!(
                "error: {file_name}: evaluation exceeds the limit of {memory_mib} MiB of memory\n\
                 hint: look for a string or list that is repeated or doubled\n"
            ),
        }
    }
}

thread_local! {
    static CURRENT_MESSAGES: Cell<*const ErrorMessages> = const { Cell::new(ptr::null()) };
}

/// Enforces the limits until it is dropped. Guards can be nested: the outermost sets the process-wide
/// limits, and the innermost supplies the file name for the error message.
pub struct ResourceLimitGuard {
    _messages: Rc<ErrorMessages>,
    outer_messages: *const ErrorMessages,
    /// Each resource with its soft and hard limit.
    previous_limits: Vec<(Resource, u64, u64)>,
    previous_actions: Vec<(Signal, SigAction)>,
}

impl ResourceLimitGuard {
    pub fn install(file_name: &str) -> Result<Self> {
        let messages = Rc::new(ErrorMessages::new(file_name));
        let outer_messages = CURRENT_MESSAGES.replace(Rc::as_ptr(&messages));
        let mut guard =
            Self { _messages: messages, outer_messages, previous_limits: Vec::new(), previous_actions: Vec::new() };
        if !outer_messages.is_null() {
            return Ok(guard);
        }
        guard.lower_limit(Resource::RLIMIT_STACK, MAX_EVALUATION_STACK_BYTES)?;
        guard.lower_limit(Resource::RLIMIT_DATA, read_data_segment_bytes() + MAX_EVALUATION_BYTES)?;
        // The handler runs on the alternate signal stack that Rust's runtime creates for each thread.
        let flags = SaFlags::SA_ONSTACK | SaFlags::SA_RESETHAND;
        let action = SigAction::new(SigHandler::Handler(handle_fatal_signal), flags, SigSet::empty());
        for signal in [Signal::SIGSEGV, Signal::SIGABRT] {
            // SAFETY: the handler only reads memory and calls `write` and `_exit`.
            guard.previous_actions.push((signal, unsafe { sigaction(signal, &action) }?));
        }
        Ok(guard)
    }

    fn lower_limit(&mut self, resource: Resource, max_bytes: u64) -> nix::Result<()> {
        let (soft_limit, hard_limit) = getrlimit(resource)?;
        self.previous_limits.push((resource, soft_limit, hard_limit));
        setrlimit(resource, soft_limit.min(max_bytes), hard_limit)
    }
}

impl Drop for ResourceLimitGuard {
    fn drop(&mut self) {
        CURRENT_MESSAGES.set(self.outer_messages);
        for &(resource, soft_limit, hard_limit) in &self.previous_limits {
            let _ = setrlimit(resource, soft_limit, hard_limit);
        }
        for (signal, action) in &self.previous_actions {
            // SAFETY: restores the previous action.
            let _ = unsafe { sigaction(*signal, action) };
        }
    }
}

/// Returns the number of bytes that already count against `RLIMIT_DATA`.
fn read_data_segment_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmData:")?.trim_end_matches("kB").trim().parse::<u64>().ok());
    kib.unwrap_or(0) << 10
}

/// Rust raises SIGABRT when an allocation fails. A panic, or a signal in another thread, gets the default action.
extern "C" fn handle_fatal_signal(signal: i32) {
    // SAFETY: the pointer is null or refers to the messages of this thread's innermost guard, which is alive.
    if let Some(messages) = unsafe { CURRENT_MESSAGES.get().as_ref() }
        && !std::thread::panicking()
    {
        let message = if signal == libc::SIGABRT { &messages.out_of_memory } else { &messages.stack_overflow };
        // SAFETY: the pointer and the length describe `message`.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(2);
        }
    }
}

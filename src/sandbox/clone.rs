//! Creates a sandbox's init process, and runs in it until `execve`.
//!
//! As with `posix_spawn`, the child shares tcstore's memory while the cloning thread waits. `fork`
//! would copy the page tables of a large multithreaded process for every stage.
//!
//! The thread waits on a futex instead of using `CLONE_VFORK`. A vfork wait cannot be interrupted by
//! a stop signal, and a prepared sandbox can be idle for minutes, so tcstore could not be suspended.

use super::{
    descriptors::{CONTROL_FD, InheritedFds, install_descriptors},
    operation::Operation,
};
use nix::{errno::Errno, sys::signal::SigSet, unistd::Pid};
use rustix::thread::futex;
use std::{
    ffi::{CString, c_int, c_void},
    mem::MaybeUninit,
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering},
    },
};

const MAX_ARGUMENTS: usize = 16;
const STACK_BYTES: usize = 64 << 10;
const NAMESPACE_FLAGS: c_int = libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWCGROUP;

/// The second phase of the setup, and the program to execute.
pub struct LaunchPlan {
    pub operations: Vec<Operation>,
    arguments: Vec<CString>,
    /// The null-terminated `envp` array. It is stored as integers so that the plan is `Sync`.
    environment_addresses: Vec<usize>,
    _environment: Vec<CString>,
}

impl LaunchPlan {
    pub fn new(operations: Vec<Operation>, arguments: Vec<CString>, environment: Vec<CString>) -> Self {
        let addresses = environment.iter().map(|entry| entry.as_ptr().expose_provenance());
        let environment_addresses = addresses.chain([0]).collect();
        Self { operations, arguments, environment_addresses, _environment: environment }
    }
}

pub enum SetupStep {
    Descriptors,
    /// An index into `SharedState::common_operations`.
    Common(usize),
    /// An index into `LaunchPlan::operations`.
    Launch(usize),
    Exec,
}

/// The memory through which tcstore and the child communicate.
pub struct SharedState {
    pub common_operations: Vec<Operation>,
    /// Set by tcstore before it writes to the control socket.
    pub launch_plan: OnceLock<LaunchPlan>,
    /// Set by the child before it exits.
    pub failure: OnceLock<(SetupStep, Errno)>,
}

struct ChildArguments<'a> {
    state: &'a SharedState,
    fds: InheritedFds,
}

/// Returns when the child has called `execve` or exited. Leaves all signals blocked in the calling thread.
pub fn clone_and_wait(state: &SharedState, fds: InheritedFds) -> nix::Result<Pid> {
    // The child inherits this mask, which keeps tcstore's signal handlers from running in it.
    SigSet::all().thread_block()?;
    let arguments = ChildArguments { state, fds };
    // `u128` gives the stack the 16-byte alignment that the ABI requires.
    let mut stack = [MaybeUninit::<u128>::uninit(); STACK_BYTES / size_of::<u128>()];
    // With CLONE_CHILD_CLEARTID, the kernel zeroes and wakes this futex when the child releases the address space.
    let is_memory_shared = AtomicU32::new(1);
    // SAFETY: this frame outlives the child's use of `stack`, `arguments` and the futex, because of the
    // loop below. The child neither allocates nor recurses deeply, so it stays within `stack`. It uses
    // this thread's `errno`, which the loop does not access: rustix makes raw system calls.
    let pid = Errno::result(unsafe {
        libc::clone(
            run_child,
            stack.as_mut_ptr_range().end.cast(),
            NAMESPACE_FLAGS | libc::CLONE_VM | libc::CLONE_CHILD_CLEARTID | libc::SIGCHLD,
            (&raw const arguments).cast_mut().cast(),
            ptr::null_mut::<libc::pid_t>(),
            ptr::null_mut::<c_void>(),
            is_memory_shared.as_ptr(),
        )
    })?;
    while is_memory_shared.load(Ordering::Acquire) != 0 {
        // The kernel's wake-up does not use FUTEX_PRIVATE_FLAG.
        let _ = futex::wait(&is_memory_shared, futex::Flags::empty(), 1, None);
    }
    Ok(Pid::from_raw(pid))
}

extern "C" fn run_child(arguments: *mut c_void) -> c_int {
    // SAFETY: `clone_and_wait` passes this type, and keeps the value alive.
    let arguments = unsafe { &*arguments.cast::<ChildArguments>() };
    let Err(failure) = set_up_and_exec(arguments.state, arguments.fds) else { return 0 };
    let _ = arguments.state.failure.set(failure);
    1
}

fn set_up_and_exec(state: &SharedState, fds: InheritedFds) -> Result<(), (SetupStep, Errno)> {
    install_descriptors(fds).map_err(|errno| (SetupStep::Descriptors, errno))?;
    execute_operations(&state.common_operations, SetupStep::Common)?;

    // End of file means that tcstore died before the parent-death signal was set.
    let mut byte = 0u8;
    // SAFETY: reads one byte into a local variable.
    let is_released = unsafe { libc::read(CONTROL_FD, (&raw mut byte).cast(), 1) == 1 };
    let Some(plan) = state.launch_plan.get().filter(|_| is_released) else { return Ok(()) };
    execute_operations(&plan.operations, SetupStep::Launch)?;
    // SAFETY: no Rust value in the child owns this descriptor, and it is not used again.
    unsafe { libc::close(CONTROL_FD) };

    let mut argv = [ptr::null(); MAX_ARGUMENTS + 1];
    for (slot, argument) in argv[..MAX_ARGUMENTS].iter_mut().zip(&plan.arguments) {
        *slot = argument.as_ptr();
    }
    // SAFETY: both arrays are null-terminated, and `state` keeps their strings alive.
    unsafe { libc::execve(argv[0], argv.as_ptr(), plan.environment_addresses.as_ptr().cast()) };
    Err((SetupStep::Exec, Errno::last()))
}

fn execute_operations(operations: &[Operation], to_step: fn(usize) -> SetupStep) -> Result<(), (SetupStep, Errno)> {
    for (index, operation) in operations.iter().enumerate() {
        operation.execute().map_err(|errno| (to_step(index), errno))?;
    }
    Ok(())
}

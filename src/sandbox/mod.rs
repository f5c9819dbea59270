//! Runs a script in new namespaces. All `unsafe` code is in this directory, except for one `pre_exec` in `fetch`.
//!
//! A sandbox is set up in two phases. [`Sandbox::prepare`] creates the namespaces and the mounts
//! common to all builds, so it can overlap with the previous stage. [`Sandbox::run`] adds the stage's
//! mounts and starts bash as PID 1. When bash exits, the kernel kills the other processes in the PID
//! namespace, and reports the exit only after they have terminated.

mod build_directory;
mod child;
mod chroot;
mod clone;
mod descriptors;
mod jobserver;
mod layout;
mod open_file_limit;
mod operation;
mod priority;
mod process;
mod resource_limits;
mod runner;
mod seccomp;
mod shell;
mod signals;
mod spec;
mod suspension;
mod terminal;
mod unavailable;

pub use chroot::{enter_root, translate_host_path};
pub use jobserver::JobPipes;
pub use open_file_limit::OpenFileLimitGuard;
pub use resource_limits::ResourceLimitGuard;
pub use runner::Sandbox;
pub use shell::Shell;
pub use signals::{STOP_SIGNALS, SignalListener, ignore_terminal_output_stops};
pub use spec::{BuildStorage, Mount, Spec};
pub use suspension::get_suspended_time;

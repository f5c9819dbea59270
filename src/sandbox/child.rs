//! tcstore's handle to a sandbox's init process: spawn, launch, kill and reap.

use super::{
    clone::{LaunchPlan, SetupStep, SharedState, clone_and_wait},
    jobserver::JobPipes,
    operation::Operation,
    suspension::{self, Registration},
    unavailable,
};
use crate::model::Diagnostic;
use anyhow::{Context, Result, bail, ensure};
use nix::{
    errno::Errno,
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use rustix::process::{PidfdFlags, pidfd_open};
use std::{
    io::Write,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    process::ExitStatus,
    sync::{Arc, OnceLock, mpsc},
    time::Duration,
};

pub struct Child {
    state: Arc<SharedState>,
    control_socket: UnixStream,
    /// Receives a value when the child has called `execve` or exited. `None` after `release_child`.
    clone_result: Option<mpsc::Receiver<nix::Result<Pid>>>,
    /// Set from `release_child` until the child is reaped.
    pid: Option<Pid>,
    suspension_registration: Option<Registration>,
    /// The parent-death signal is sent when the cloning thread exits, so that thread runs until this is dropped.
    _thread_keep_alive: mpsc::Sender<()>,
}

impl Child {
    /// Starts the first phase of the setup. `streams` become the child's stdin, stdout and stderr.
    pub fn spawn(common_operations: Vec<Operation>, streams: [OwnedFd; 3]) -> Result<(Self, JobPipes)> {
        let state = Arc::new(SharedState { common_operations, launch_plan: OnceLock::new(), failure: OnceLock::new() });
        let (job_pipes, [token_reader, token_writer]) = JobPipes::create()?;
        let (child_socket, control_socket) = UnixStream::pair()?;
        let [stdin, stdout, stderr] = streams;
        let child_fds = [stdin, stdout, stderr, token_reader, token_writer, child_socket.into()];
        let (result_sender, result_receiver) = mpsc::channel();
        let (keep_alive_sender, keep_alive_receiver) = mpsc::channel();
        let thread_state = state.clone();
        std::thread::Builder::new().spawn(move || {
            let result = clone_and_wait(&thread_state, child_fds.each_ref().map(AsRawFd::as_raw_fd));
            drop(child_fds);
            let _ = result_sender.send(result);
            let _ = keep_alive_receiver.recv();
        })?;
        let child = Self {
            state,
            control_socket,
            clone_result: Some(result_receiver),
            pid: None,
            suspension_registration: None,
            _thread_keep_alive: keep_alive_sender,
        };
        Ok((child, job_pipes))
    }

    /// Runs the second phase and executes the program. If `plan` is `None`, the child exits instead.
    /// Returns a pidfd, which becomes readable when the child has exited.
    pub fn launch(&mut self, plan: Option<LaunchPlan>) -> Result<OwnedFd> {
        if let Some(plan) = plan {
            let _ = self.state.launch_plan.set(plan);
        }
        let launch_guard = suspension::begin_launch();
        let pid = self.release_child()?.map_err(|errno| unavailable::diagnose_failure("create namespaces", errno))?;
        if let Some((step, errno)) = self.state.failure.get() {
            bail!(self.diagnose_setup_failure(step, *errno));
        }
        self.suspension_registration = Some(launch_guard.register_sandbox(pid));
        let pid = rustix::process::Pid::from_raw(pid.as_raw()).context("clone returned PID 0")?;
        pidfd_open(pid, PidfdFlags::empty()).context("cannot open a pidfd for the sandbox")
    }

    pub fn pid(&self) -> Option<Pid> {
        self.pid
    }

    pub fn control_socket(&self) -> &UnixStream {
        &self.control_socket
    }

    /// Kills the child if it is still running, and waits until all processes of the sandbox have
    /// terminated. Returns the child's exit status and the sandbox's CPU time.
    pub fn kill_and_reap(&mut self) -> Result<(ExitStatus, Duration)> {
        let pid = self.pid.take().context("the sandbox was not launched")?;
        let _ = kill(pid, Signal::SIGKILL);
        // Unregister first, because the PID can be reused once it is reaped.
        self.suspension_registration = None;
        let mut status = 0;
        // SAFETY: a zeroed `rusage` is valid.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: both pointers refer to local variables.
        while let Err(errno) =
            Errno::result(unsafe { libc::wait4(pid.as_raw(), &mut status, libc::__WALL, &mut usage) })
        {
            ensure!(errno == Errno::EINTR, "cannot wait for the sandbox: {errno}");
        }
        let to_duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        Ok((ExitStatus::from_raw(status), to_duration(usage.ru_utime) + to_duration(usage.ru_stime)))
    }

    /// Unblocks the child, and waits until it has called `execve` or exited.
    fn release_child(&mut self) -> Result<nix::Result<Pid>> {
        let receiver = self.clone_result.take().context("the sandbox was launched twice")?;
        // The write can fail if the child has already exited. `state.failure` has the cause.
        let _ = self.control_socket.write_all(b"!");
        let result = receiver.recv()?;
        self.pid = result.ok();
        Ok(result)
    }

    fn diagnose_setup_failure(&self, step: &SetupStep, errno: Errno) -> Diagnostic {
        match *step {
            SetupStep::Descriptors => unavailable::diagnose_failure("close inherited descriptors", errno),
            SetupStep::Common(index) => unavailable::diagnose_failure(&self.state.common_operations[index], errno),
            SetupStep::Launch(index) => {
                let plan = self.state.launch_plan.get().expect("the child executed an operation of the plan");
                Diagnostic::failure(format!("the sandbox cannot {}: {errno}", plan.operations[index]))
            }
            SetupStep::Exec => {
                let hint = if errno == Errno::E2BIG {
                    "a value in `env` exceeds the kernel's limit of 128 KiB; pass it as a file in `srcs`"
                } else {
                    "the seed must contain bash, and the store must be on a file system mounted without noexec"
                };
                Diagnostic::failure(format!("the sandbox cannot start bash: {errno}")).hint(hint)
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.clone_result.is_some() {
            let _ = self.release_child();
        }
        if self.pid.is_some() {
            let _ = self.kill_and_reap();
        }
    }
}

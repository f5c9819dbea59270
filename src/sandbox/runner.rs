//! Runs a build script in a sandbox and collects its output.

use super::{
    build_directory::{BuildDirectoryHandle, UsageMonitor},
    child::Child,
    jobserver::JobPipes,
    layout, priority,
    spec::{BuildStorage, Spec},
};
use anyhow::{Context, Result};
use nix::{
    fcntl::{FcntlArg, OFlag, fcntl},
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
use std::{
    io::{ErrorKind, PipeReader, Read},
    os::fd::{AsFd, OwnedFd},
    process::ExitStatus,
    time::Duration,
};

const MAX_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct SandboxExit {
    pub status: ExitStatus,
    pub cpu_time: Duration,
    pub build_directory: BuildDirectoryHandle,
    /// Whether the tmpfs of `BuildStorage::Memory` was full or nearly full at some time during the run.
    pub is_build_directory_exhausted: bool,
}

pub struct Sandbox {
    child: Child,
    log_reader: PipeReader,
}

impl Sandbox {
    /// Starts the first phase in the background. [`Self::run`] reports a failure to create the namespaces.
    pub fn prepare() -> Result<(Self, JobPipes)> {
        Self::spawn_child().context("cannot prepare a sandbox")
    }

    fn spawn_child() -> Result<(Self, JobPipes)> {
        let (log_reader, log_writer) = std::io::pipe()?;
        fcntl(&log_reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        // The second phase replaces stdin with the sandbox's /dev/null.
        let streams = [log_writer.try_clone()?, log_writer.try_clone()?, log_writer].map(OwnedFd::from);
        let (child, job_pipes) = Child::spawn(layout::list_common_operations()?, streams)?;
        Ok((Self { child, log_reader }, job_pipes))
    }

    /// Checks that this machine can create a sandbox. The error includes the remedy.
    pub fn probe() -> Result<()> {
        let (mut sandbox, _job_pipes) = Self::prepare()?;
        sandbox.child.launch(None).map(drop)
    }

    /// Runs `spec.script`. `on_output` receives its output, or an empty slice after at most
    /// `MAX_POLL_INTERVAL` without any. An error from `on_output` kills the script.
    pub fn run(mut self, spec: &Spec, mut on_output: impl FnMut(&[u8]) -> Result<()>) -> Result<SandboxExit> {
        let pidfd = tracing::info_span!("enter").in_scope(|| {
            let plan = layout::plan_script(spec)?;
            self.child.launch(Some(plan))
        })?;
        let build_directory = BuildDirectoryHandle::receive(self.child.control_socket());
        let is_in_memory = matches!(spec.storage, BuildStorage::Memory { .. });
        let mut usage_monitor = UsageMonitor::new(is_in_memory.then_some(&build_directory));
        let mut pid_to_renice = self.child.pid();
        let mut buffer = [0; 16 << 10];
        let mut is_log_open = true;
        let mut poll_interval = Duration::ZERO;
        loop {
            pid_to_renice.take_if(|pid| priority::try_propagate_nice(*pid));
            let mut fds = [pidfd.as_fd(), self.log_reader.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            let fd_count = if is_log_open { 2 } else { 1 };
            // An interrupted `poll` is handled like a timeout.
            let _ = poll(&mut fds[..fd_count], PollTimeout::try_from(poll_interval)?);
            let has_exited = fds[0].any() == Some(true);
            let byte_count = match self.log_reader.read(&mut buffer) {
                Ok(0) => {
                    is_log_open = false;
                    0
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
                result => result.context("cannot read the build's output")?,
            };
            poll_interval = usage_monitor.sample_usage().min(MAX_POLL_INTERVAL);
            if has_exited && byte_count == 0 {
                break;
            }
            on_output(&buffer[..byte_count])?;
        }
        let is_build_directory_exhausted = usage_monitor.was_exhausted();
        let (status, cpu_time) = self.child.kill_and_reap()?;
        Ok(SandboxExit { status, cpu_time, build_directory, is_build_directory_exhausted })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::spec::Mount;

    /// Runs `commands` with the host's `/usr` and an 8 MiB tmpfs. The script then prints a line, waits
    /// until that has been received, deletes its files and fails. Returns `is_build_directory_exhausted`.
    fn run_and_detect_exhaustion(commands: &str) -> bool {
        let directory = tempfile::tempdir().unwrap();
        let spec = Spec {
            script: format!(
                "{commands}\necho checkpoint\nuntil [ -e /out/received ]; do sleep 0.01; done\nrm -f /build/* /tmp/*; exit 3"
            )
            .into(),
            env: Default::default(),
            mounts: [
                ("/usr".into(), Mount::Directory("/usr".into())),
                ("/out".into(), Mount::Writable(directory.path().canonicalize().unwrap())),
            ]
            .into(),
            storage: BuildStorage::Memory { bytes: 8 << 20 },
            jobs: 1,
        };
        let mut log = String::new();
        let on_output = |bytes: &[u8]| {
            log.push_str(&String::from_utf8_lossy(bytes));
            if log.contains("checkpoint") {
                std::fs::write(directory.path().join("received"), "")?;
            }
            Ok(())
        };
        let (sandbox, _job_pipes) = Sandbox::prepare().unwrap();
        let exit = sandbox.run(&spec, on_output).unwrap();
        assert_eq!(exit.status.code(), Some(3), "{log}");
        exit.is_build_directory_exhausted
    }

    #[test]
    fn exhaustion_is_detected_although_the_script_deletes_its_files() {
        assert!(run_and_detect_exhaustion("head -c 5M /dev/zero > /build/a; ! head -c 5M /dev/zero > /tmp/b"));
    }

    #[test]
    fn enospc_from_another_file_is_not_exhaustion() {
        assert!(!run_and_detect_exhaustion("head -c 5M /dev/zero > /build/a; ! echo > /dev/full"));
    }
}

//! Opens an action's sandbox for interactive use. Nothing that is created there is committed.

use super::{jobserver::Jobserver, spec::create_spec};
use crate::{model::Action, sandbox::Shell, store::Store};
use anyhow::Result;
use std::{
    os::fd::OwnedFd,
    path::Path,
    process::ExitStatus,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

/// Runs `command`, or bash if it is empty, on the standard `streams`. The build directory is in `work_directory`.
pub fn run_shell(
    store: &Store,
    action: &Action,
    work_directory: &Path,
    job_count: usize,
    streams: [OwnedFd; 3],
    command: &[String],
) -> Result<ExitStatus> {
    let spec = create_spec(store, action, work_directory, job_count, None)?;
    let (shell, pipes) = Shell::prepare(streams)?;
    let mut jobserver = Jobserver::new(job_count);
    jobserver.acquire_token();
    jobserver.connect_client(0, 0, pipes);
    let (wakeup_reader, wakeup_writer) = std::io::pipe()?;
    let has_exited = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !has_exited.load(Ordering::SeqCst) {
                let timeout = jobserver.offer_tokens().unwrap_or(Duration::MAX);
                jobserver.poll_clients(&wakeup_reader, timeout);
            }
        });
        let status = shell.run(spec, command);
        has_exited.store(true, Ordering::SeqCst);
        drop(wakeup_writer);
        status
    })
}

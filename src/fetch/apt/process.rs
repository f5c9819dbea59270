//! Runs one of apt's programs, with progress and cancellation.

use crate::fetch::{child_process::kill_on_parent_exit, http::redact_url, progress::ProgressCallback};
use anyhow::{Context, Result, bail};
use rustix::fs::{MemfdFlags, memfd_create};
use std::{
    fs::File,
    io::{self, Seek, Write},
    path::Path,
    process::{Child, Command, ExitStatus},
    time::Duration,
};

/// When run as root, apt would otherwise switch to a user who cannot enter a scratch directory.
pub const SANDBOX_OPTION: &str = "-oAPT::Sandbox::User=root";
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Runs `command` with `input` as its standard input, and returns its standard output. Progress is the size of the
/// files in `working_directory`.
pub fn run_apt_program(
    command: &mut Command,
    input: &str,
    working_directory: &Path,
    on_progress: ProgressCallback,
) -> Result<String> {
    let program = command.get_program().display().to_string();
    command.current_dir(working_directory).env("LC_ALL", "C");

    let mut stdin = create_memory_file()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let stdout = create_memory_file()?;
    let stderr = create_memory_file()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);

    let mut child = kill_on_parent_exit(command).spawn().with_context(|| format!("cannot run {program}"))?;
    let result = wait_with_progress(&mut child, working_directory, on_progress);
    if result.is_err() {
        child.kill()?;
        child.wait()?;
    }
    if !result?.success() {
        bail!("{}", extract_error_message(&read_memory_file(stderr)?));
    }
    Ok(read_memory_file(stdout)?)
}

fn wait_with_progress(child: &mut Child, directory: &Path, on_progress: ProgressCallback) -> io::Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let files = fs_err::read_dir(directory)?.flatten().filter_map(|entry| entry.metadata().ok());
        on_progress(files.map(|metadata| metadata.len()).sum(), None)?;
        std::thread::sleep(POLL_INTERVAL);
    }
}

pub fn create_memory_file() -> io::Result<File> {
    Ok(memfd_create("apt", MemfdFlags::CLOEXEC)?.into())
}

fn read_memory_file(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    io::copy(&mut file, &mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Returns apt's first error line, with its URLs redacted.
fn extract_error_message(stderr: &str) -> String {
    let message = stderr.lines().find(|line| line.starts_with("E:")).unwrap_or(stderr);
    let redact_word = |word: &str| if word.contains("://") { redact_url(word.trim_matches('\'')) } else { word.into() };
    message.split_whitespace().map(redact_word).collect::<Vec<_>>().join(" ")
}

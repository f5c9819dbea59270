//! The sandbox of `tcstore debug`. It gets its own pty or pipes, never one of the user's descriptors:
//! through `/proc/self/fd`, it could reopen even a read-only input file for writing.

use super::{
    child::Child,
    jobserver::JobPipes,
    layout,
    signals::{STOP_SIGNALS, SignalListener},
    spec::{Mount, Spec},
    terminal::TerminalProxy,
};
use anyhow::Result;
use nix::sys::signal::Signal;
use std::{
    fs::File,
    io::{self, IsTerminal, Read, Write},
    os::{fd::OwnedFd, unix::process::ExitStatusExt},
    process::ExitStatus,
    thread::{self, JoinHandle},
};

const HANDLED_SIGNALS: [Signal; 5] =
    [Signal::SIGWINCH, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, Signal::SIGHUP];
const BASHRC_PATH: &str = "/run/bashrc";
/// `HOME` is `/build`, so bash would write its history file into the build directory.
const BASHRC: &str = "unset HISTFILE; PS1='[sandbox] \\w\\$ '\n";
/// The command runs as a child of bash, because PID 1 ignores SIGINT unless it has a handler.
const RUN_COMMAND: &str = "trap : INT; mapfile -d '' command < /run/command; (exec -- \"${command[@]}\"); exit";

pub struct Shell {
    child: Child,
    terminal: Option<TerminalProxy>,
    output_relays: Vec<JoinHandle<()>>,
    signal_listener: SignalListener,
}

impl Shell {
    /// Takes the user's standard streams. The sandbox gets a pty if stdin and stdout are both terminals.
    pub fn prepare([stdin, stdout, stderr]: [OwnedFd; 3]) -> Result<(Self, JobPipes)> {
        let has_terminal = stdin.is_terminal() && stdout.is_terminal();
        // With a pty, Ctrl-Z is input for the sandbox, which does its own job control.
        let stop_signals = if has_terminal { &[][..] } else { &STOP_SIGNALS };
        let signal_listener = SignalListener::new(HANDLED_SIGNALS.iter().chain(stop_signals).copied())?;
        let mut output_relays = Vec::new();
        let mut create_output_pipe = |destination: OwnedFd| {
            let (reader, writer) = io::pipe()?;
            output_relays.push(spawn_relay(reader.into(), destination)?);
            io::Result::Ok(OwnedFd::from(writer))
        };
        let mut terminal = None;
        // The stdin relay is never joined, because its `read` may block forever.
        let streams = if has_terminal {
            let (proxy, slave) = TerminalProxy::open(stdin.try_clone()?)?;
            let child_stderr = if stderr.is_terminal() { slave.try_clone()? } else { create_output_pipe(stderr)? };
            spawn_relay(stdin, proxy.master.try_clone()?)?;
            output_relays.push(spawn_relay(proxy.master.try_clone()?, stdout)?);
            terminal = Some(proxy);
            [slave.try_clone()?, slave, child_stderr]
        } else {
            let (reader, writer) = io::pipe()?;
            spawn_relay(stdin, writer.into())?;
            // Two pipes to the same file would reorder the lines of stdout and stderr.
            let is_shared = is_same_file(&stdout, &stderr)?;
            let child_stdout = create_output_pipe(stdout)?;
            let child_stderr = if is_shared { child_stdout.try_clone()? } else { create_output_pipe(stderr)? };
            [reader.into(), child_stdout, child_stderr]
        };
        let (child, job_pipes) = Child::spawn(layout::list_common_operations()?, streams)?;
        Ok((Self { child, terminal, output_relays, signal_listener }, job_pipes))
    }

    /// Runs `command`, or an interactive bash if it is empty. A termination signal kills the sandbox,
    /// and is returned as its exit status.
    pub fn run(mut self, mut spec: Spec, command: &[String]) -> Result<ExitStatus> {
        let arguments = if command.is_empty() {
            spec.mounts.insert(BASHRC_PATH.into(), Mount::Text(BASHRC.into()));
            ["--rcfile", BASHRC_PATH]
        } else {
            spec.mounts.insert("/run/command".into(), Mount::Text(command.join("\0") + "\0"));
            ["-c", RUN_COMMAND]
        };
        if self.terminal.is_some() {
            spec.env.extend(std::env::var("TERM").map(|value| ("TERM".into(), value)));
        }
        let pidfd = self.child.launch(Some(layout::plan_shell(&spec, &arguments, self.terminal.is_some())?))?;
        while let Some(signal) = self.signal_listener.wait_for_signal(&pidfd) {
            if signal != Signal::SIGWINCH {
                return Ok(ExitStatus::from_raw(signal as i32));
            }
            if let Some(terminal) = &self.terminal {
                terminal.copy_window_size();
            }
        }
        let (status, _cpu_time) = self.child.kill_and_reap()?;
        // If there is no terminal to restore, a signal may terminate tcstore while a relay is blocked.
        if self.terminal.is_none() {
            drop(self.signal_listener);
        }
        for relay in self.output_relays {
            let _ = relay.join();
        }
        Ok(status)
    }
}

fn is_same_file(first: &OwnedFd, second: &OwnedFd) -> Result<bool> {
    let read_file_id = |fd| nix::sys::stat::fstat(fd).map(|stat| (stat.st_dev, stat.st_ino));
    Ok(read_file_id(first)? == read_file_id(second)?)
}

/// Copies until either side is closed. `io::copy` would use `splice`, which can block while holding the pipe's lock.
fn spawn_relay(source: OwnedFd, destination: OwnedFd) -> io::Result<JoinHandle<()>> {
    let mut source = File::from(source);
    let mut destination = File::from(destination);
    thread::Builder::new().spawn(move || {
        let mut buffer = [0; 64 << 10];
        while let Ok(byte_count @ 1..) = source.read(&mut buffer)
            && destination.write_all(&buffer[..byte_count]).is_ok()
        {}
    })
}

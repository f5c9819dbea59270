use crate::{
    cli::{args::BuildArgs, session::Session},
    workspace::{self, DebugSandbox},
};
use anyhow::Result;
use clap::Args;
use std::{
    io,
    os::{fd::AsFd, unix::process::ExitStatusExt},
    process::ExitCode,
};

/// Shells report a signal as this plus the signal's number.
const SIGNAL_EXIT_CODE_BASE: i32 = 128;

#[derive(Args)]
#[command(after_help = "Examples:
  tcstore debug pkgs/cross/aarch64/zlib
  tcstore debug pkgs/cross/aarch64/zlib -- bash -euo pipefail /run/script")]
pub struct Debug {
    /// A stage that runs a script
    attr: String,
    /// Start in an empty build directory, even if --keep-failed has kept one
    #[arg(long)]
    fresh: bool,
    #[command(flatten, next_help_heading = "Realising its inputs")]
    build: BuildArgs,
    /// Run this instead of a shell
    #[arg(last = true, value_name = "CMD", help_heading = "Arguments")]
    command: Vec<String>,
}

impl Debug {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let sandbox =
            workspace::prepare_debug(&session.workspace, &self.build.into_settings(), &self.attr, self.fresh)?;
        print_introduction(session, &sandbox, &self.attr, self.command.is_empty());
        let [stdin, stdout, stderr] =
            [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()].map(|fd| fd.try_clone_to_owned());
        let status = sandbox.run_command([stdin?, stdout?, stderr?], &self.command)?;
        Ok(ExitCode::from(status.code().unwrap_or(SIGNAL_EXIT_CODE_BASE + status.signal().unwrap_or_default()) as u8))
    }
}

fn print_introduction(session: &Session, sandbox: &DebugSandbox, attr: &str, is_interactive: bool) {
    if let Some(directory) = sandbox.kept_directory() {
        let outdated_suffix = if sandbox.is_outdated() { ", from before the recipe or an input changed" } else { "" };
        session.print_status(format!(
            "using the files kept in {}{outdated_suffix}; pass --fresh for an empty build directory",
            directory.display()
        ));
    } else if is_interactive {
        session.print_status("/build is empty, and is removed when you exit");
    }
    if is_interactive {
        session.print_status(format!("`bash -euo pipefail /run/script` runs the script of {attr}"));
    }
}

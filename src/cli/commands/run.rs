use crate::{
    cli::{args::BuildArgs, print::print_error, session::Session},
    workspace,
};
use anyhow::{Context, Result};
use clap::Args;
use std::{ffi::OsString, io::ErrorKind, os::unix::process::CommandExt, path::PathBuf, process::ExitCode};

/// The exit codes of a POSIX shell.
const EXIT_NOT_EXECUTABLE: u8 = 126;
const EXIT_NOT_FOUND: u8 = 127;

#[derive(Args)]
#[command(after_help = "Examples:\n  tcstore run pkgs/cross/aarch64/gcc -- make hello\n  \
    tcstore run pkgs/cross/aarch64/gcc --emulate hello\n  \
    tcstore run pkgs/cross/aarch64/gcc --sysroot rootfs --emulate hello")]
pub struct Run {
    /// The toolchain
    attr: String,
    /// The command is a program for the target: run it under the pinned QEMU
    #[arg(long)]
    emulate: bool,
    /// Run the program with this directory as its /, instead of the toolchain's libraries
    #[arg(long, value_name = "DIRECTORY", requires = "emulate")]
    sysroot: Option<PathBuf>,
    /// Create no root, so that `gc` may remove the toolchain once the command has exited
    #[arg(long)]
    no_link: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
    #[command(flatten)]
    build: BuildArgs,
}

impl Run {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let (program, arguments) = self.command.split_first().context("no command was given")?;
        let settings = self.build.into_settings();
        let mut command = if let Some(sysroot) = &self.sysroot {
            workspace::prepare_rooted_command(&session.workspace, &settings, &self.attr, sysroot, program, arguments)?
        } else if self.emulate {
            workspace::prepare_emulated_command(&session.workspace, &settings, &self.attr, program, arguments)?
        } else {
            workspace::prepare_host_command(
                &session.workspace,
                &settings,
                &self.attr,
                program,
                arguments,
                !self.no_link,
            )?
        };
        // The command replaces this process, so its signals, exit code and terminal need no forwarding.
        let error = command.exec();
        let exit_code = if error.kind() == ErrorKind::NotFound { EXIT_NOT_FOUND } else { EXIT_NOT_EXECUTABLE };
        print_error(&anyhow::Error::new(error).context(format!("cannot run {}", command.get_program().display())));
        Ok(ExitCode::from(exit_code))
    }
}

//! The command line. It is the only user of clap, and the only module that prints.

mod args;
mod commands;
mod format;
mod frontend;
mod help;
mod print;
mod progress;
mod session;
mod signals;
mod trace;
mod units;

use crate::{defs, sandbox::ResourceLimitGuard, toolchain};
use clap::{CommandFactory, Parser};
use session::{GlobalArgs, Session};
use std::process::ExitCode;

#[derive(Parser)]
#[command(version, about, max_term_width = 120)]
#[command(after_help = "Example:
  tcstore realise pkgs/cross/aarch64/gcc
  result/bin/aarch64-linux-gnu-gcc hello.c")]
struct Cli {
    #[command(flatten)]
    global: GlobalArgs,
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command that this process's arguments select.
pub fn main() -> ExitCode {
    print::apply_no_color();
    let mut arguments = std::env::args_os();
    if arguments.next().is_some_and(|name| name == toolchain::HELPER_NAME) {
        let Err(error) = toolchain::run_device_root_helper(arguments);
        return print::report_fatal_error(&error);
    }
    // Grouping the help is slow, so it is done only when there is help or an error to print.
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        let grouped_error = help::group_commands(Cli::command()).try_get_matches().err();
        grouped_error.unwrap_or(error).exit()
    });
    defs::install_limit_hook(|file_name| Ok(Box::new(ResourceLimitGuard::install(file_name)?)));
    let result = Session::new(cli.global).and_then(|session| cli.command.run(&session, Cli::command));
    result.unwrap_or_else(|error| print::report_fatal_error(&error))
}

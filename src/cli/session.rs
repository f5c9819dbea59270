//! The context of every command: the workspace, and the options that select the form of its output.

use super::{
    frontend::TerminalFrontend,
    print::{print_json, print_lines, print_to_stderr},
    progress::Verbosity,
};
use crate::workspace::{Overrides, Workspace};
use anyhow::Result;
use clap::Args;
use serde::Serialize;
use std::{fmt::Display, path::PathBuf};

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalArgs {
    /// The store [default: ~/.local/share/tcstore/store]
    #[arg(long, global = true, env = "TCSTORE_STORE", value_name = "DIR")]
    store: Option<PathBuf>,
    /// Your recipes and profiles, which override the built-in ones [default: the project's defs/]
    #[arg(long, global = true, env = "TCSTORE_DEFS", value_name = "DIR")]
    defs: Option<PathBuf>,
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Show build logs as they are written
    #[arg(short, long, global = true, conflicts_with = "quiet")]
    verbose: bool,
    /// Show no progress
    #[arg(short, long, global = true)]
    quiet: bool,
}

pub struct Session {
    pub workspace: Workspace,
    pub is_json: bool,
    pub verbosity: Verbosity,
}

impl Session {
    pub fn new(GlobalArgs { store, defs, json, verbose, quiet }: GlobalArgs) -> Result<Self> {
        let verbosity = if quiet {
            Verbosity::Quiet
        } else if verbose {
            Verbosity::Verbose
        } else {
            Verbosity::Normal
        };
        let workspace = Workspace::load(Overrides { store, defs }, TerminalFrontend::new(verbosity))?;
        Ok(Self { workspace, is_json: json, verbosity })
    }

    pub fn is_verbose(&self) -> bool {
        self.verbosity == Verbosity::Verbose
    }

    /// Prints `report` as JSON if that was requested, and otherwise calls `print_text`.
    pub fn print_report(&self, report: &impl Serialize, print_text: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.is_json { print_json(report) } else { print_text() }
    }

    /// Like [`Self::print_report`], for a text form that is a list of lines.
    pub fn print_report_lines(&self, report: &impl Serialize, lines: impl IntoIterator<Item: Display>) -> Result<()> {
        self.print_report(report, || print_lines(lines))
    }

    /// Prints to standard error, unless `--quiet` was given.
    pub fn print_status(&self, text: impl Display) {
        if self.verbosity != Verbosity::Quiet {
            print_to_stderr(text);
        }
    }
}

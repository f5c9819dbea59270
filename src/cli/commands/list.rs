use crate::{
    cli::{print::report_definition_errors, session::Session},
    workspace,
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Examples:\n  tcstore list\n  tcstore list pkgs/cross/aarch64/")]
pub struct List {
    /// List only the attributes that start with this
    #[arg(default_value = "", hide_default_value = true)]
    prefix: String,
}

impl List {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::list_attrs(&session.workspace, &self.prefix)?;
        session.print_report_lines(&report, &report.attrs)?;
        Ok(report_definition_errors(&report.errors))
    }
}

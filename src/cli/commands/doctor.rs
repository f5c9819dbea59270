use crate::{
    cli::{
        print::{choose_exit_code, print_table},
        session::Session,
    },
    workspace::{self, DoctorCheck},
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Example:\n  tcstore doctor")]
pub struct Doctor {}

impl Doctor {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let checks = workspace::check_machine_setup(&session.workspace);
        session.print_report(&checks, || print_table(&checks.iter().map(format_row).collect::<Vec<_>>(), &[]))?;
        Ok(choose_exit_code(checks.iter().all(|check| check.ok)))
    }
}

fn format_row(check: &DoctorCheck) -> [String; 3] {
    [if check.ok { "ok" } else { "FAIL" }, check.check, &check.detail].map(String::from)
}

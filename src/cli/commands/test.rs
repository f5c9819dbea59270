use crate::{
    cli::{args::BuildArgs, print::choose_exit_code, session::Session},
    workspace::{self, TestCheck},
};
use anyhow::Result;
use clap::Args;
use console::style;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Example:\n  tcstore test pkgs/cross/aarch64/gcc")]
pub struct Test {
    /// The toolchain to test
    attr: String,
    #[command(flatten)]
    build: BuildArgs,
}

impl Test {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::test_toolchain(&session.workspace, &self.build.into_settings(), &self.attr)?;
        let failure_count = report.checks.iter().filter(|check| !check.passed).count();
        let summary = format!("{} passed, {failure_count} failed", report.checks.len() - failure_count);
        session.print_report_lines(&report, report.checks.iter().flat_map(format_check).chain([summary]))?;
        Ok(choose_exit_code(report.passed))
    }
}

fn format_check(check: &TestCheck) -> impl Iterator<Item = String> {
    let status = if check.passed { style("ok  ").green() } else { style("FAIL").red().bold() };
    let cause = check.cause.iter().map(|line| format!("       {line}"));
    [format!("{status} {}", check.name)].into_iter().chain(cause)
}

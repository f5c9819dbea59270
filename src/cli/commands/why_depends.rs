use crate::{
    cli::{print::choose_exit_code, session::Session},
    workspace,
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Example:\n  tcstore why-depends result pkgs/cross/aarch64/libc")]
pub struct WhyDepends {
    /// The dependent output: a built attribute, a store path or a symlink to one
    #[arg(value_name = "X")]
    dependent: String,
    /// The dependency to look for, in any of the same forms
    #[arg(value_name = "Y")]
    dependency: String,
}

impl WhyDepends {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::explain_dependency(&session.workspace, &self.dependent, &self.dependency)?;
        let mut lines = vec![match &report.chain {
            Some(chain) => chain.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n  -> "),
            None => format!("{} does not refer to {}", self.dependent, self.dependency),
        }];
        lines.extend(
            report.build_chain.iter().map(|chain| format!("build-time dependency only: {}", chain.join(" -> "))),
        );
        session.print_report_lines(&report, lines)?;
        Ok(choose_exit_code(report.chain.is_some()))
    }
}

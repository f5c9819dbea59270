use crate::{
    cli::session::Session,
    model::strip_control_characters,
    workspace::{self, Rebuild},
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Example:\n  tcstore why-rebuild pkgs/cross/aarch64/gcc")]
pub struct WhyRebuild {
    /// The attribute whose pending builds to explain
    attr: String,
}

impl WhyRebuild {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::explain_rebuilds(&session.workspace, &self.attr)?;
        let mut lines: Vec<_> = report.stages.iter().flat_map(format_rebuild).collect();
        if lines.is_empty() {
            lines.push(format!("nothing under {} needs building", self.attr));
        }
        session.print_report_lines(&report, lines)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn format_rebuild(rebuild: &Rebuild) -> Vec<String> {
    let verb = if rebuild.is_certain { "will" } else { "may" };
    let mut lines = vec![format!("{} {verb} be built:", rebuild.stage)];
    lines.extend(rebuild.reasons.iter().map(|reason| format!("  {}", strip_control_characters(reason))));
    lines
}

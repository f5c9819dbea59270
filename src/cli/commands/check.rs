use crate::{
    cli::{
        args::BuildArgs,
        print::{choose_exit_code, print_error},
        session::Session,
    },
    workspace::{self, CheckReport, CheckedStage},
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Example:\n  tcstore check --explain pkgs/cross/aarch64/zlib")]
pub struct Check {
    /// The attributes to rebuild
    #[arg(required = true, value_name = "ATTR")]
    attrs: Vec<String>,
    /// Rebuild all their dependencies too
    #[arg(long)]
    deep: bool,
    /// On a mismatch, vary one condition at a time to find the cause
    #[arg(long)]
    explain: bool,
    /// Compare with this cache instead of the store, regardless of who signed its records
    #[arg(long, value_name = "URL")]
    against: Option<String>,
    #[command(flatten)]
    build: BuildArgs,
}

impl Check {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let settings = self.build.into_settings_with_target(self.against);
        let report = workspace::check_attrs(&session.workspace, &settings, &self.attrs, self.deep, self.explain)?;
        session.print_report_lines(&report, format_report(&report))?;
        report.failures.iter().for_each(print_error);
        Ok(choose_exit_code(report.identical))
    }
}

fn format_report(report: &CheckReport) -> Vec<String> {
    // Intermediate unpacks and merges are listed only if they differ.
    let is_listed = |stage: &&CheckedStage| !stage.identical || stage.is_script || stage.is_target && report.identical;
    let mut lines: Vec<_> = report.stages.iter().filter(is_listed).flat_map(format_stage).collect();
    if let Some(first) = &report.first_difference
        && report.stages.iter().filter(|stage| !stage.identical).count() > 1
    {
        lines.push(format!("the first stage that diverged is {first}"));
    }
    lines
}

fn format_stage(stage: &CheckedStage) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", if stage.identical { "identical" } else { "differs" }, stage.stage)];
    for (output, differences) in stage.outputs.iter().flatten() {
        lines.push(format!("in ${output}, where A is the expected output and B is the rebuild:"));
        lines.push(differences.to_text(console::colors_enabled()).trim_end().into());
    }
    match stage.responsible.as_deref() {
        None => {}
        Some([]) => lines.push("responsible: no single one of the varied conditions".into()),
        Some(factors) => {
            let names: Vec<_> = factors.iter().map(ToString::to_string).collect();
            lines.push(format!("responsible: {}", names.join(", and ")));
        }
    }
    lines.extend(stage.kept.as_ref().map(|directory| format!("the rebuild is kept in {directory}")));
    lines
}

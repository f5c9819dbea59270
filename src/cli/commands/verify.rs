use crate::{
    cli::{
        args::BuildArgs,
        format::{format_count, format_size},
        session::Session,
    },
    model::Diagnostic,
    workspace::{self, VerifyReport},
};
use anyhow::{Result, bail};
use clap::Args;
use std::{path::Path, process::ExitCode};

#[derive(Args)]
#[command(after_help = "Examples:\n  tcstore verify result\n  tcstore verify --repair")]
pub struct Verify {
    /// Built attributes, store paths or symlinks to them, each with its closure [default: the entire store]
    #[arg(value_name = "X")]
    paths_or_attrs: Vec<String>,
    /// Restore corrupt outputs from duplicates in the store, from a cache, or by rebuilding them
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    build: BuildArgs,
}

impl Verify {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let repair_settings = self.repair.then(|| self.build.into_settings());
        let report = workspace::verify_outputs(&session.workspace, &self.paths_or_attrs, repair_settings.as_ref())?;
        session.print_report_lines(&report, format_report(&report))?;
        if report.corrupt_files.is_empty() && !session.is_json {
            session.print_status(format!(
                "no corruption in {}: {}, {}",
                format_count(report.outputs, "output"),
                format_count(report.files, "distinct file"),
                format_size(report.bytes)
            ));
        }
        if report.unrepaired_paths.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        if !self.repair {
            let message = format!("the store has {}", format_count(report.unrepaired_paths.len(), "corrupt path"));
            bail!(Diagnostic::failure(message).hint("run `tcstore verify --repair`"));
        }
        let paths: String = report.unrepaired_paths.iter().map(|path| format!("\n  {}", escape_path(path))).collect();
        bail!(Diagnostic::failure(format!("these paths could not be repaired:{paths}")).hint(
            "their recipes have changed, fail, or are not reproducible; realise again or remove the links that need \
             them (`tcstore roots`), and then repair again"
        ))
    }
}

fn format_report(report: &VerifyReport) -> impl Iterator<Item = String> {
    let corrupt = report.corrupt_files.iter().map(|file| format!("{}: {}", escape_path(&file.path), file.description));
    let repaired = report.repaired.iter().map(|id| format!("repaired {id}"));
    let removed = report.removed.iter().map(|id| format!("removed {id}, which no link needs"));
    corrupt.chain(repaired).chain(removed)
}

/// A file name may contain newlines and terminal escape sequences.
fn escape_path(path: &Path) -> String {
    let escape_character = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    path.to_string_lossy().chars().map(escape_character).collect()
}

use crate::{
    cli::{
        format::{format_count, format_size},
        session::Session,
    },
    model::strip_control_characters,
    workspace,
};
use anyhow::Result;
use clap::Args;
use std::{path::PathBuf, process::ExitCode};

#[derive(Args)]
#[command(after_help = "Example:
  tcstore export pkgs/cross/aarch64/gcc --sources -o aarch64-gcc-sources.tar
  tcstore import aarch64-gcc-sources.tar
  cd aarch64-gcc-recipes && tcstore realise --offline pkgs/cross/aarch64/gcc")]
pub struct Import {
    /// A bundle that `tcstore export --sources` wrote
    #[arg(value_name = "FILE")]
    bundle: PathBuf,
    /// The directory to create for the recipes [default: NAME-recipes]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Create no root, so that `gc` may remove the downloads
    #[arg(long)]
    no_link: bool,
}

impl Import {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::import_bundle(&session.workspace, &self.bundle, self.out, !self.no_link)?;
        session.print_report_lines(&report, [&report.recipes])?;
        let count = format_count(report.downloads, "download");
        session.print_status(format!("imported {count} ({}); to build, run", format_size(report.bytes)));
        let command = format!("  cd {} && {}", shlex::try_quote(&report.recipes)?, report.build_command);
        session.print_status(strip_control_characters(&command));
        if let Some(id) = &report.expected {
            session.print_status(format!("the bundle's expected output is {id}"));
        }
        Ok(ExitCode::SUCCESS)
    }
}

use crate::{
    cli::{args::BuildArgs, print::report_stage_failures, session::Session},
    workspace,
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(
    after_help = "Example:\n  tcstore fetch pkgs/cross/aarch64/gcc\n  tcstore realise --offline pkgs/cross/aarch64/gcc"
)]
pub struct Fetch {
    /// The attributes whose sources to download
    #[arg(required = true, value_name = "ATTR")]
    attrs: Vec<String>,
    /// Create no root, so that `gc` may remove the downloads
    #[arg(long)]
    no_link: bool,
    #[command(flatten)]
    build: BuildArgs,
}

impl Fetch {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report =
            workspace::fetch_sources(&session.workspace, &self.build.into_settings(), &self.attrs, !self.no_link)?;
        session.print_report_lines(&report, &report.files)?;
        Ok(report_stage_failures(&report.failures))
    }
}

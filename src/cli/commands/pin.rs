use crate::{
    cli::{args::BuildArgs, session::Session},
    workspace,
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Example:\n  tcstore pin pkgs/cross/aarch64/gcc")]
pub struct Pin {
    /// The attributes to pin
    #[arg(required = true, value_name = "ATTR")]
    attrs: Vec<String>,
    #[command(flatten)]
    build: BuildArgs,
}

impl Pin {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::pin_attrs(&session.workspace, &self.build.into_settings(), &self.attrs)?;
        session.print_report_lines(&report, report.pins.iter().map(|(attr, digest)| format!("{attr} {digest}")))?;
        Ok(ExitCode::SUCCESS)
    }
}

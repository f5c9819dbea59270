use crate::{
    cli::{args::CacheArgs, print::print_bytes, session::Session},
    workspace,
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Example:\n  tcstore log pkgs/cross/aarch64/libc")]
pub struct Log {
    /// A stage that runs a script
    attr: String,
    #[command(flatten)]
    caches: CacheArgs,
}

impl Log {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::read_log(&session.workspace, &self.caches.into_selection(), &self.attr)?;
        session.print_report(&report, || print_bytes(&report.log))?;
        Ok(ExitCode::SUCCESS)
    }
}

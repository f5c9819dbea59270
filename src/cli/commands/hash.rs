use crate::{
    cli::session::Session,
    workspace::{self, HashReport},
};
use anyhow::Result;
use clap::Args;
use std::{path::PathBuf, process::ExitCode};

#[derive(Args)]
#[command(after_help = "Examples:\n  tcstore hash result/share/tcstore/profile.json\n  tcstore hash result")]
pub struct Hash {
    /// A file or a directory
    path: PathBuf,
}

impl Hash {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::hash_path(&self.path)?;
        let hash = match report {
            HashReport::Digest(digest) => digest.to_string(),
            HashReport::Sha256(sha256) => sha256.to_string(),
        };
        session.print_report_lines(&report, [hash])?;
        Ok(ExitCode::SUCCESS)
    }
}

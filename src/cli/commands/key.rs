use crate::{cli::session::Session, model::Name, workspace};
use anyhow::Result;
use clap::Subcommand;
use std::{path::PathBuf, process::ExitCode};

#[derive(Subcommand)]
#[command(after_help = "Example:\n  tcstore key generate team > team.pub")]
pub enum Key {
    /// Write a new secret key to NAME.key, and print its public key
    #[command(after_help = "Example:\n  tcstore key generate team > team.pub")]
    Generate { name: Name },
    /// Print the public key of a secret key
    #[command(after_help = "Example:\n  tcstore key generate team\n  tcstore key public team.key")]
    Public {
        /// [default: the key in TCSTORE_SECRET_KEY]
        file: Option<PathBuf>,
    },
    /// Accept a public key's signatures from now on, in every project
    #[command(after_help = "Example:\n  tcstore key generate team > team.pub\n  tcstore key trust \"$(cat team.pub)\"")]
    Trust { key: String },
}

impl Key {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let (report, file_description) = match self {
            Self::Generate { name } => (workspace::generate_key(name)?, "wrote the secret key to"),
            Self::Public { file } => (workspace::read_public_key(file.as_deref())?, ""),
            Self::Trust { key } => (workspace::trust_key(&key)?, "to revoke this key, remove its line from"),
        };
        if let Some(file) = &report.written_file {
            session.print_status(format!("{file_description} {}", file.display()));
        }
        session.print_report_lines(&report, [&report.public_key])?;
        Ok(ExitCode::SUCCESS)
    }
}

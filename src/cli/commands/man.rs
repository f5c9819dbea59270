use crate::{cli::print::print_bytes, model::Diagnostic, store::ensure_outside_store};
use anyhow::Result;
use clap::{Args, Command};
use std::{path::PathBuf, process::ExitCode};

#[derive(Args)]
#[command(after_help = "Examples:\n  tcstore man > tcstore.1\n  tcstore man ~/.local/share/man/man1")]
pub struct Man {
    /// Write the pages of all commands to this directory [default: print the main page]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

impl Man {
    pub fn run(self, command: Command) -> Result<ExitCode> {
        if let Some(directory) = self.directory {
            ensure_outside_store(&directory)?;
            std::fs::create_dir_all(&directory).and_then(|()| clap_mangen::generate_to(command, &directory)).map_err(
                |error| Diagnostic::input(format!("cannot write pages to {}: {error}", directory.display())),
            )?;
        } else {
            let mut page = Vec::new();
            clap_mangen::Man::new(command.disable_help_subcommand(true)).render(&mut page)?;
            print_bytes(&page)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

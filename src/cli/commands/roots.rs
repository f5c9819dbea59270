use crate::{
    cli::{format::format_count, print::print_table, session::Session},
    model::strip_control_characters,
    workspace::{self, RootDescription},
};
use anyhow::Result;
use clap::{Args, Subcommand};
use std::{path::PathBuf, process::ExitCode};

#[derive(Args)]
#[command(after_help = "Examples:\n  tcstore roots\n  tcstore roots remove result")]
pub struct Roots {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// List each root's link, attribute and output (the default)
    #[command(after_help = "Example:\n  tcstore roots list --json")]
    List,
    /// Remove links, so that the next `gc` may collect their outputs
    #[command(alias = "rm")]
    #[command(after_help = "Example:\n  tcstore roots remove result")]
    Remove {
        /// The links, as `tcstore roots` lists them
        #[arg(required = true, value_name = "LINK")]
        links: Vec<PathBuf>,
    },
}

impl Roots {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        if let Some(Action::Remove { links }) = self.action {
            let report = workspace::remove_roots(&session.workspace, &links)?;
            session.print_report_lines(&report, report.removed.iter().map(|link| format!("removed {link}")))?;
        } else {
            let report = workspace::list_roots(&session.workspace)?;
            session
                .print_report(&report, || print_table(&report.roots.iter().map(format_row).collect::<Vec<_>>(), &[]))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn format_row(root: &RootDescription) -> [String; 3] {
    let mut target = match root.download_count {
        Some(count) => format_count(count, "download"),
        None => root.path.file_name().unwrap_or_default().display().to_string(),
    };
    if let Some(command) = root.command {
        let location = root.directory.as_ref().map_or_default(|directory| format!(" in {directory}"));
        target += &format!("  ({command}{location})");
    } else if root.unmounted {
        target += "  (drive not mounted)";
    }
    // The attribute of an imported bundle is untrusted text.
    [&root.link.to_string(), &root.attr, &target].map(|text| strip_control_characters(text))
}

use crate::{
    cli::{
        print::{print_table, report_definition_errors},
        session::Session,
    },
    workspace::{self, ProfileReport},
};
use anyhow::Result;
use clap::Subcommand;
use std::process::ExitCode;

#[derive(Subcommand)]
#[command(after_help = "Examples:\n  tcstore target list\n  tcstore target show armv7hf")]
pub enum Target {
    /// List the built-in profiles and your own
    #[command(after_help = "Example:\n  tcstore target list")]
    List,
    /// Show a profile with its inherited values, and the file that set each value
    #[command(after_help = "Example:\n  tcstore target show aarch64")]
    Show {
        /// The profile
        name: String,
    },
}

impl Target {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        match self {
            Self::List => {
                let report = workspace::list_profiles(&session.workspace)?;
                let rows: Vec<_> = report.profiles.iter().map(format_summary_row).collect();
                session.print_report(&report, || print_table(&rows, &[]))?;
                Ok(report_definition_errors(&report.errors))
            }
            Self::Show { name } => {
                let report = workspace::show_profile(&session.workspace, &name)?;
                session.print_report(&report, || print_table(&format_value_rows(&report), &[]))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

fn format_summary_row(profile: &ProfileReport) -> [String; 4] {
    let join_values = |keys: &[&str]| {
        keys.iter().filter_map(|key| profile.settings.get(*key)?.value.as_str()).collect::<Vec<_>>().join(" ")
    };
    let machine = join_values(&["cpu", "isa", "abi", "fpu", "float_abi"]);
    [profile.name.to_string(), join_values(&["triple"]), join_values(&["libc", "libc_version"]), machine]
}

fn format_value_rows(profile: &ProfileReport) -> Vec<[String; 2]> {
    let mut rows = Vec::new();
    for (key, annotated) in &profile.settings {
        // A source's other fields are too wide for a table; --json prints them.
        let value = annotated.value.get("url").or(annotated.value.get("file")).unwrap_or(&annotated.value);
        rows.push([format!("{key} = {value}"), format!("# {}", annotated.files.join(", "))]);
    }
    rows
}

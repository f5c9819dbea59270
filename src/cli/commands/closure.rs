use crate::{
    cli::{format::format_size, print::print_table, session::Session},
    workspace::{self, ClosureReport},
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Examples:\n  tcstore closure result\n  tcstore closure pkgs/cross/aarch64/libc")]
pub struct Closure {
    /// A built attribute, a store path or a symlink to one
    #[arg(value_name = "X")]
    path_or_attr: String,
}

impl Closure {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::measure_closure(&session.workspace, &self.path_or_attr)?;
        session.print_report(&report, || print_table(&format_rows(&report), &[0, 1]))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn format_rows(report: &ClosureReport) -> Vec<[String; 3]> {
    let mut rows = vec![["before stripping", "size", "output"].map(String::from)];
    for output in &report.outputs {
        let id = output.path.file_name().unwrap_or_default().display().to_string();
        rows.push([output.unstripped_size.map_or("-".into(), format_size), format_size(output.size), id]);
    }
    rows.push([String::new(), format_size(report.total_size), "in total, with identical files counted once".into()]);
    rows
}

use crate::{
    cli::{
        args::ConnectionArgs,
        format::{format_count, format_size},
        session::Session,
        units,
    },
    workspace::{self, PruneOptions, PruneReport},
};
use anyhow::Result;
use clap::{ArgGroup, Args};
use std::{process::ExitCode, time::Duration};

#[derive(Args)]
#[command(after_help = "Example:
  tcstore key generate team
  tcstore push pkgs/cross/aarch64/gcc --to cache --key team.key
  tcstore prune cache --max-size 10G --max-age 90d")]
#[command(group(ArgGroup::new("limit").required(true).multiple(true)))]
pub struct Prune {
    /// A directory or s3://BUCKET/PREFIX
    #[arg(value_name = "CACHE")]
    cache: String,
    /// Keep the most recently pushed attributes that fit in this size, such as 10G
    #[arg(long, group = "limit", value_name = "SIZE", value_parser = units::parse_size)]
    max_size: Option<u64>,
    /// Drop the attributes that were last pushed longer ago than this, such as 90d
    #[arg(long, group = "limit", value_name = "AGE", value_parser = units::parse_duration)]
    max_age: Option<Duration>,
    /// Print what would be deleted, without deleting it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl Prune {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let options = PruneOptions { max_size: self.max_size, max_age: self.max_age, dry_run: self.dry_run };
        let report = workspace::prune_cache(&session.workspace, &self.connection.select_target(self.cache), &options)?;
        session.print_report_lines(&report, format_report(&report, self.dry_run))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn format_report(report: &PruneReport, is_dry_run: bool) -> Vec<String> {
    let drop_verb = if is_dry_run { "would drop" } else { "dropped" };
    let remove_verb = if is_dry_run { "would remove" } else { "removed" };
    let mut lines: Vec<_> = report.dropped.iter().map(|attr| format!("{drop_verb} {}", attr.escape_debug())).collect();
    lines.push(format!(
        "{remove_verb} {} ({}), leaving {}",
        format_count(report.removed_files, "file"),
        format_size(report.removed_bytes),
        format_size(report.kept_bytes)
    ));
    lines
}

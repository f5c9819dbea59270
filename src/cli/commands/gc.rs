use crate::{
    cli::{
        format::{format_count, format_size},
        session::Session,
        units::{parse_duration, parse_size},
    },
    workspace::{self, CollectionReport, GcPolicy, GcReport},
};
use anyhow::Result;
use clap::Args;
use std::{process::ExitCode, time::Duration};

#[derive(Args)]
#[command(after_help = "Examples:\n  tcstore gc --dry-run\n  tcstore gc --older-than 30d\n  tcstore gc --max-size 20G")]
pub struct Gc {
    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Keep what was used more recently than this, such as 12h, 30d or 2w
    #[arg(long, value_name = "AGE", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// Remove the least recently used first, and stop at this size, such as 500M or 20G
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    /// Keep only the closures of the roots, not their build inputs
    #[arg(long)]
    runtime_only: bool,
}

impl Gc {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let Self { dry_run, older_than, max_size, runtime_only } = self;
        let policy = GcPolicy { dry_run, older_than, max_size, runtime_only };
        let CollectionReport { summary, removed_paths } = workspace::collect_garbage(&session.workspace, &policy)?;
        let listed_paths = removed_paths.iter().filter(|_| dry_run || session.is_verbose()).map(ToString::to_string);
        session.print_report_lines(&summary, listed_paths.chain([format_summary(&summary, dry_run)]))?;
        if max_size.is_some_and(|max_size| summary.kept_bytes > max_size) {
            session.print_status(
                "the required outputs are larger than --max-size; see `tcstore roots` and --runtime-only",
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn format_summary(report: &GcReport, is_dry_run: bool) -> String {
    let mut summary = format!(
        "{} {}: {} and {}; {} {} in {}",
        if is_dry_run { "would free" } else { "freed" },
        format_size(report.freed_bytes),
        format_count(report.removed.len(), "output"),
        format_count(report.orphan_count, "orphaned file"),
        if is_dry_run { "would keep" } else { "kept" },
        format_size(report.kept_bytes),
        format_count(report.kept_count, "output"),
    );
    if report.in_use_count > 0 {
        summary += &format!(", {} only because running processes use them", report.in_use_count);
    }
    summary
}

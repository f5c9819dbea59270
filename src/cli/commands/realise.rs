use super::push::format_push_summary;
use crate::{
    cli::{
        args::{BuildArgs, PublishArgs},
        format::format_size,
        print::{print_bytes, report_stage_failures},
        session::Session,
        trace::start_trace,
    },
    workspace::{self, Activity, DryRunReport, DryRunStep},
};
use anyhow::Result;
use clap::Args;
use std::{os::unix::ffi::OsStrExt, path::PathBuf, process::ExitCode};

#[derive(Args)]
#[command(after_help = "Examples:
  tcstore realise pkgs/cross/aarch64/gcc
  tcstore realise --dry-run pkgs/cross/aarch64/zlib")]
pub struct Realise {
    /// The attributes to build or download
    #[arg(required = true, value_name = "ATTR")]
    attrs: Vec<String>,
    /// The symlink to create; further attributes get LINK-2, LINK-3 and so on
    #[arg(short, long, value_name = "LINK", default_value = "result")]
    out_link: PathBuf,
    /// Create no symlink, and therefore no root
    #[arg(long, conflicts_with = "out_link")]
    no_link: bool,
    /// Print what would be done, without doing it
    #[arg(long)]
    dry_run: bool,
    /// Upload each stage to this cache as it finishes
    #[arg(long, value_name = "DEST", conflicts_with = "dry_run")]
    push: Option<String>,
    /// Write a trace of stages and phases, in Chrome's format
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    publish: PublishArgs,
}

impl Realise {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let _trace = self.trace.as_deref().map(start_trace).transpose()?;
        let publish = self.push.is_some().then(|| self.publish.into_settings());
        let settings = self.build.into_settings_with_target(self.push);
        if self.dry_run {
            print_dry_run(session, &workspace::preview_attrs(&session.workspace, &settings, &self.attrs)?)?;
            return Ok(ExitCode::SUCCESS);
        }
        let link = (!self.no_link).then_some(&*self.out_link);
        let report = workspace::realise_attrs(&session.workspace, &settings, &self.attrs, link, publish.as_ref())?;
        session.print_report(&report, || {
            report.outputs.iter().try_for_each(|(_, path)| print_bytes(&[path.as_os_str().as_bytes(), b"\n"].concat()))
        })?;
        let exit_code = report_stage_failures(&report.failures);
        let Some(push_report) = report.push.transpose()? else { return Ok(exit_code) };
        session.print_status(format_push_summary(&push_report));
        Ok(if push_report.totals.conflicts.is_empty() { exit_code } else { ExitCode::FAILURE })
    }
}

fn print_dry_run(session: &Session, report: &DryRunReport) -> Result<()> {
    session.print_report_lines(report, report.steps.iter().map(format_step))?;
    let download_bytes = report.sum_download_bytes();
    if report.steps.is_empty() {
        session.print_status("nothing to do");
    } else if download_bytes > 0 {
        session.print_status(format!("{} to download", format_size(download_bytes)));
    }
    Ok(())
}

fn format_step(step: &DryRunStep) -> String {
    let certainty = if step.is_certain { "will" } else { "may" };
    let verb = match step.activity {
        Activity::Download => "download",
        Activity::Build => "build",
        Activity::Fetch => "fetch",
        Activity::Unpack => "unpack",
        Activity::Merge => "merge",
        Activity::Add => "add",
    };
    let size = step.download_bytes.map_or_default(|bytes| format!(" ({})", format_size(bytes)));
    format!("{certainty} {verb} {}{size}", step.label)
}

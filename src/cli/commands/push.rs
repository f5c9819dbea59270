use crate::{
    cli::{
        args::{ConnectionArgs, PublishArgs},
        format::format_size,
        print::choose_exit_code,
        session::Session,
    },
    workspace::{self, PublishSettings, PushReport, UploadReport},
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Example:
  tcstore key generate team
  tcstore push pkgs/cross/aarch64/gcc --to cache --key team.key")]
pub struct Push {
    /// The attributes to upload, which must be built
    #[arg(required = true, value_name = "ATTR")]
    attrs: Vec<String>,
    /// A directory, the URL of a tcstore server, or s3://BUCKET/PREFIX
    #[arg(long, value_name = "DEST")]
    to: String,
    /// Also upload every build-time dependency that the store has, sources included
    #[arg(long)]
    all: bool,
    /// Assume that existing archives are valid instead of downloading them
    #[arg(long)]
    quick: bool,
    /// Replace a different result that another key has signed
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    publish: PublishArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl Push {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let publish = PublishSettings { quick: self.quick, replace: self.replace, ..self.publish.into_settings() };
        let caches = self.connection.select_target(self.to);
        let report = workspace::push_attrs(&session.workspace, &caches, &publish, &self.attrs, self.all)?;
        session.print_report_lines(&report, [format_push_summary(&report)])?;
        Ok(choose_exit_code(report.totals.conflicts.is_empty()))
    }
}

pub fn format_push_summary(UploadReport { destination, totals }: &UploadReport) -> String {
    let PushReport { archives, records, logs, .. } = totals;
    if archives + records + logs == 0 {
        return format!("nothing to send to {destination}");
    }
    let size = format_size(totals.archive_bytes);
    format!("pushed to {destination}: archives {archives} ({size}), records {records}, logs {logs}")
}

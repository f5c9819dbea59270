use crate::{
    cli::session::Session,
    model::Name,
    workspace::{self, LockFileReport, PackageChange},
};
use anyhow::Result;
use clap::Args;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Examples:\n  tcstore lock board\n  tcstore lock --layer cmake")]
pub struct Lock {
    /// The profiles, each with a `distribution`
    #[arg(value_name = "PROFILE", required_unless_present = "layers")]
    profiles: Vec<Name>,
    /// Lock this layer of seed/layers.txt; may be repeated
    #[arg(long = "layer", value_name = "NAME")]
    layers: Vec<Name>,
    /// Where to download Debian's indexes when apt cannot, separated by spaces
    #[arg(long, env = "TCSTORE_DEBIAN_MIRRORS", hide_env_values = true, value_name = "URLS")]
    debian_mirrors: Option<String>,
}

impl Lock {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let mirrors = self.debian_mirrors.map(|urls| urls.split_whitespace().map(String::from).collect());
        let report = workspace::lock_packages(&session.workspace, mirrors, &self.profiles, &self.layers)?;
        session.print_report_lines(&report, report.locks.iter().flat_map(format_lock))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn format_lock(lock: &LockFileReport) -> impl Iterator<Item = String> {
    let verb = if lock.written { "wrote" } else { "kept" };
    let noun = if lock.package_count == 1 { "package" } else { "packages" };
    lock.changes.iter().map(format_change).chain([format!("{verb} {}, with {} {noun}", lock.file, lock.package_count)])
}

fn format_change(change: &PackageChange) -> String {
    let name = &change.name;
    match (&change.old_version, &change.new_version) {
        (Some(old_version), Some(new_version)) => format!("changed {name} {old_version} -> {new_version}"),
        (None, Some(version)) => format!("added {name} {version}"),
        (_, None) => format!("removed {name}"),
    }
}

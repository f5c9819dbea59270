use crate::{
    cli::{args::BuildArgs, print::choose_exit_code, session::Session},
    ldd::{Library, Location, MissingSymbol, MissingVersion, Report, Rule, Source},
    model::strip_control_characters,
    workspace::{self, LibraryRoot},
};
use anyhow::Result;
use clap::{ArgGroup, Args};
use std::{ffi::OsString, path::PathBuf, process::ExitCode};

const MAX_LISTED_SYMBOLS: usize = 8;

#[derive(Args)]
#[command(
    group = ArgGroup::new("root").required(true).args(["toolchain", "sysroot"]),
    after_help = "Examples:
  result/bin/aarch64-linux-gnu-gcc hello.c
  tcstore ldd a.out --toolchain pkgs/cross/aarch64/gcc
  tcstore ldd a.out --sysroot result/aarch64-linux-gnu/sysroot --library-path /opt/lib"
)]
pub struct Ldd {
    /// An ELF program or shared library
    file: PathBuf,
    /// Realise this toolchain and search its sysroot
    #[arg(long, value_name = "ATTR")]
    toolchain: Option<String>,
    /// Search this directory as the target's root
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    /// The target's LD_LIBRARY_PATH; the host's is ignored. Absolute paths resolve inside the sysroot
    #[arg(long, value_name = "DIRS")]
    library_path: Option<OsString>,
    #[command(flatten, next_help_heading = "Realising the toolchain")]
    build: BuildArgs,
}

impl Ldd {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let root = match self.toolchain {
            Some(attr) => LibraryRoot::Toolchain(attr, Box::new(self.build.into_settings())),
            None => LibraryRoot::Directory(self.sysroot.unwrap_or_default()),
        };
        let library_path = self.library_path.unwrap_or_default();
        let report = workspace::resolve_libraries(&session.workspace, &self.file, &root, &library_path)?;
        let lines = format_report(&report, session.is_verbose());
        session.print_report_lines(&report, lines.iter().map(|line| strip_control_characters(line)))?;
        Ok(choose_exit_code(report.is_complete()))
    }
}

fn format_report(report: &Report, verbose: bool) -> Vec<String> {
    if report.interpreter.is_none() && report.libraries.is_empty() {
        return vec!["statically linked: no libraries are needed".into()];
    }
    let libraries = report.interpreter.iter().chain(&report.libraries);
    let mut lines: Vec<_> = libraries.flat_map(|library| format_library(library, verbose)).collect();
    lines.extend(report.missing_versions.iter().map(format_missing_version));
    lines.extend(report.missing_symbols.iter().map(format_missing_symbol));
    if let Some(requirement) = &report.oldest_glibc {
        lines.push(format!("oldest glibc: {}", requirement.version));
        for dependent in &requirement.required_by {
            lines.push(format!("    {} needs {}", dependent.file, format_symbol_list(&dependent.symbols)));
        }
    }
    lines
}

fn format_library(library: &Library, verbose: bool) -> Vec<String> {
    let result = match &library.resolution {
        Some(resolution) => {
            format!("{} ({})", format_location(&resolution.location), format_source(&resolution.source))
        }
        None => format!("not found, needed by {}", library.needed_by),
    };
    let mut lines = vec![format!("{} => {result}", library.name)];
    for lookup in &library.failed_lookups {
        if verbose || lookup.is_rejected || library.resolution.is_none() {
            let location = lookup.location.as_ref().map_or_default(|location| format_location(location) + ": ");
            lines.push(format!("    {}: {location}{}", format_source(&lookup.source), lookup.reason));
        }
    }
    lines
}

fn format_missing_version(missing: &MissingVersion) -> String {
    let MissingVersion { version, library, needed_by, symbols, newest_version, is_fatal } = missing;
    let label = if *is_fatal { "missing version" } else { "missing version (the loader only warns)" };
    let symbols = if symbols.is_empty() { String::new() } else { format!(" for {}", format_symbol_list(symbols)) };
    let newest = newest_version.as_ref().map_or_default(|newest| format!("; the library has up to {newest}"));
    format!("{label}: {version} of {library}, needed by {needed_by}{symbols}{newest}")
}

fn format_missing_symbol(missing: &MissingSymbol) -> String {
    let version = missing.version.as_ref().map_or_default(|version| format!("@{version}"));
    format!("missing symbol: {}{version}, needed by {}", missing.symbol, missing.needed_by)
}

fn format_symbol_list(symbols: &[String]) -> String {
    match symbols.split_at_checked(MAX_LISTED_SYMBOLS) {
        Some((listed, omitted)) if !omitted.is_empty() => format!("{} and {} more", listed.join(", "), omitted.len()),
        _ => symbols.join(", "),
    }
}

fn format_location(location: &Location) -> String {
    format!("{}{}", if location.in_sysroot { "$SYSROOT" } else { "" }, location.path.display())
}

fn format_source(source: &Source) -> String {
    let rule = match source.rule {
        Rule::Loader => "the loader",
        Rule::AlreadyLoaded => "already loaded",
        Rule::Path => "named by path",
        Rule::Rpath => "RPATH",
        Rule::LibraryPath => "--library-path",
        Rule::Runpath => "RUNPATH",
        Rule::Cache => "cache",
        Rule::PathFile => "directory",
        Rule::Default => "default directory",
    };
    source.file_name.as_ref().map_or(rule.into(), |file_name| format!("{rule} of {file_name}"))
}

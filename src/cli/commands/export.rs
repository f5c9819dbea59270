use crate::{
    cli::{args::BuildArgs, session::Session},
    workspace::{self, ExportOptions, Format},
};
use anyhow::Result;
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use std::{path::PathBuf, process::ExitCode};

#[derive(Args)]
#[command(after_help = "Examples:
  tcstore export pkgs/cross/aarch64/gcc -o aarch64-gcc.tar.zst
  tcstore export pkgs/cross/aarch64/gcc -o aarch64-gcc.oci.tar
  tcstore export pkgs/cross/aarch64/gcc --sources -o aarch64-gcc-sources.tar")]
pub struct Export {
    /// The attribute to export
    attr: String,
    /// The path to write: an archive (.tar.zst, .tar.xz, .tar.gz, .tar), an image (.oci, .oci.tar) or a directory
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    /// The format [default: from the suffix of FILE]
    #[arg(long, value_parser = PossibleValuesParser::new(Format::list_names()).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,
    /// The compression level: 1 to 22 for zstd, 0 to 9 for xz, 1 to 9 for gzip and images
    #[arg(long, value_name = "N")]
    level: Option<u32>,
    /// Write the downloads and recipes that it is built from, for `tcstore import`
    #[arg(long)]
    sources: bool,
    /// Replace the file if it exists; a directory is never replaced
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    build: BuildArgs,
}

impl Export {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let options = ExportOptions {
            path: &self.out,
            format: self.format,
            compression_level: self.level,
            is_bundle: self.sources,
            overwrite: self.force,
        };
        let report = workspace::export_attr(&session.workspace, &self.build.into_settings(), &self.attr, &options)?;
        session.print_report_lines(&report, [&report.path])?;
        Ok(ExitCode::SUCCESS)
    }
}

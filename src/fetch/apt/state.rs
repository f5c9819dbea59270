//! A private apt state directory for one source, and the apt commands that run against it.

use super::process::{SANDBOX_OPTION, run_apt_program};
use crate::{
    fetch::progress::ProgressCallback,
    store::{ScratchDirectory, Store},
};
use anyhow::Result;
use std::{ffi::OsString, path::Path, process::Command};

/// apt's path options, relative to the state directory.
const PATH_OPTIONS: [(&str, &str); 7] = [
    ("Dir::Etc::SourceParts", "empty"),
    ("Dir::Etc::Preferences", "empty/preferences"),
    ("Dir::Etc::PreferencesParts", "empty"),
    ("Dir::State::Lists", "lists"),
    ("Dir::State::Status", "status"),
    ("Dir::Cache", ""),
    ("Dir::Cache::pkgcache", "pkgcache.bin"),
];

const FIXED_OPTIONS: [&str; 5] = [
    // The mirror's URI may contain a password, so the source list is never written to the store.
    "-oDir::Etc::SourceList=/dev/stdin",
    SANDBOX_OPTION,
    "-oAPT::Architecture=amd64",
    "-oAcquire::Retries=2",
    "-oAcquire::GzipIndexes=false",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PackageKind {
    Binary,
    Source,
}

pub struct AptState {
    directory: ScratchDirectory,
    source_list: String,
}

impl AptState {
    /// Creates the state directory and downloads the package index of `suite` from `mirror`.
    pub fn download_index(
        store: &Store,
        mirror: &str,
        suite: &str,
        kind: PackageKind,
        on_progress: ProgressCallback,
    ) -> Result<Self> {
        let directory = store.create_scratch_directory()?;
        fs_err::create_dir_all(directory.join("lists/partial"))?;
        fs_err::create_dir(directory.join("empty"))?;
        fs_err::write(directory.join("status"), "")?;
        // The machine's update hooks would act on the machine's own lists.
        fs_err::write(directory.join("apt.conf"), "#clear APT::Update;\n#clear APT::Default-Release;\n")?;
        let source_type = match kind {
            PackageKind::Binary => "deb",
            PackageKind::Source => "deb-src",
        };
        // `trusted=yes` because the pinned SHA-256 authenticates the file, and an older machine lacks newer keys.
        let options = "arch=amd64 target=Packages,Sources trusted=yes check-valid-until=no";
        let state = Self { directory, source_list: format!("{source_type} [{options}] {mirror} {suite} main\n") };
        state.run_command("apt-get", &["update", "--error-on=any"], &state.directory, on_progress)?;
        Ok(state)
    }

    /// Returns the `Origin` field of the downloaded Release file.
    pub fn read_origin(&self) -> Result<Option<String>> {
        for entry in fs_err::read_dir(self.directory.join("lists"))? {
            let entry = entry?;
            if entry.file_name().as_encoded_bytes().ends_with(b"Release") {
                let release = fs_err::read(entry.path())?;
                return Ok(find_field(&String::from_utf8_lossy(&release), "Origin").map(String::from));
            }
        }
        Ok(None)
    }

    /// Runs `apt-cache` and returns its standard output.
    pub fn query_index(&self, arguments: &[&str], on_progress: ProgressCallback) -> Result<String> {
        self.run_command("apt-cache", arguments, &self.directory, &|_, _| on_progress(0, None))
    }

    /// Runs `program` and returns its standard output. Progress is the size of the files in `working_directory`.
    pub fn run_command(
        &self,
        program: &str,
        arguments: &[&str],
        working_directory: &Path,
        on_progress: ProgressCallback,
    ) -> Result<String> {
        let mut command = Command::new(program);
        command.arg("-qq").arg("-c").arg(self.directory.join("apt.conf"));
        for (option, relative_path) in PATH_OPTIONS {
            let mut argument = OsString::from(format!("-o{option}="));
            argument.push(self.directory.join(relative_path));
            command.arg(argument);
        }
        command.args(FIXED_OPTIONS).args(arguments);
        run_apt_program(&mut command, &self.source_list, working_directory, on_progress)
    }
}

/// Returns the value of a single-line field in a Debian control paragraph.
pub fn find_field<'a>(paragraph: &'a str, name: &str) -> Option<&'a str> {
    paragraph.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
}

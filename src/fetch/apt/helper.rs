//! Downloads a file of a mirror by its path. Unlike `apt-get`, `apt-helper` needs no package index.

use super::process::{SANDBOX_OPTION, create_memory_file, run_apt_program};
use crate::{fetch::progress::ProgressCallback, model::url_password::strip_url_credentials, store::Store};
use anyhow::Result;
use percent_encoding::percent_decode_str;
use std::{fs::File, io::Write, os::fd::AsRawFd, process::Command};
use url::{Position, Url};

const APT_HELPER: &str = "/usr/lib/apt/apt-helper";

/// Downloads `path`, which is percent-encoded, and opens the file. The caller verifies its content.
pub fn download_path(store: &Store, mirror: &str, path: &str, on_progress: ProgressCallback) -> Result<File> {
    let directory = store.create_scratch_directory()?;
    let destination = directory.join("file");
    let mut command = Command::new(APT_HELPER);
    command.args(["-qq", SANDBOX_OPTION, "-oAcquire::Retries=2"]);

    // Other users can read a command line, so a password is passed in a file that exists only in memory.
    let mut netrc = create_memory_file()?;
    if let Some(entry) = format_netrc_entry(mirror) {
        netrc.write_all(entry.as_bytes())?;
        command.arg(format!("-oDir::Etc::netrc=/proc/{}/fd/{}", std::process::id(), netrc.as_raw_fd()));
    }
    let uri = format!("{}/{path}", strip_url_credentials(mirror).trim_end_matches('/'));
    command.args(["download-file", &uri]).arg(std::path::absolute(&destination)?);
    run_apt_program(&mut command, "", &directory, on_progress)?;
    Ok(fs_err::File::open(destination)?.into_file())
}

/// Returns `None` if `mirror` has no password.
fn format_netrc_entry(mirror: &str) -> Option<String> {
    let url = Url::parse(mirror).ok()?;
    let [user, password] = [url.username(), url.password()?].map(|text| percent_decode_str(text).decode_utf8_lossy());
    let authority = &url[Position::BeforeHost..Position::AfterPort];
    Some(format!("machine {}://{authority}\nlogin {user}\npassword {password}\n", url.scheme()))
}

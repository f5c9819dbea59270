//! Chooses the sources of a pinned file, tries them in order and verifies the result.

use super::{
    apt::AptClient,
    http::{self, Backoff, RetryPolicy, TransientFailure, encode_path},
    progress::{ProgressCallback, ProgressReader},
};
use crate::{
    filesystem::HashingReader,
    model::{Blob, DebianFile, Diagnostic, Fetch, Name, Sha256, derive_source_name},
    store::{StagingDirectory, Store},
};
use anyhow::{Result, bail};
use std::{
    fmt,
    fs::File,
    io::{self, Read},
    path::PathBuf,
    time::{Duration, Instant},
};

/// The default mirrors, tried in order after apt. `{snapshot}` is replaced by the file's snapshot timestamp.
pub const DEBIAN_MIRRORS: [&str; 4] = [
    "https://ftp.debian.org/debian",
    "https://mirrors.edge.kernel.org/debian",
    "https://archive.debian.org/debian",
    DEBIAN_SNAPSHOT_URL,
];

pub const SNAPSHOT_PLACEHOLDER: &str = "{snapshot}";
pub const DEBIAN_SNAPSHOT_URL: &str = "https://snapshot.debian.org/archive/debian/{snapshot}";

const CANCELLATION_POLL_INTERVAL: Duration = Duration::from_millis(100);
const HASH_BUFFER_BYTES: usize = 256 << 10;

pub struct Fetcher<'a> {
    apt: AptClient<'a>,
    debian_mirrors: Vec<String>,
    offline: bool,
}

enum Source<'a> {
    Apt(&'a DebianFile),
    Url(String),
}

#[derive(Debug, thiserror::Error)]
#[error("hash mismatch: received {size} bytes with SHA-256 {actual}")]
struct HashMismatch {
    size: u64,
    actual: Sha256,
}

impl Source<'_> {
    fn derive_name(&self) -> Option<String> {
        let Self::Url(url) = self else { return None };
        derive_source_name(url)
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Apt(_) => formatter.write_str("apt-get"),
            Self::Url(url) => formatter.write_str(&http::redact_url(url)),
        }
    }
}

/// The retry state of one source. Each has its own, so that an overloaded mirror does not delay the next one.
struct SourceState<'a> {
    source: Source<'a>,
    backoff: Backoff,
    /// `None` once the source has failed permanently.
    next_attempt_time: Option<Instant>,
    last_error: String,
}

impl<'a> Fetcher<'a> {
    pub fn new(store: &'a Store, debian_mirrors: Vec<String>, offline: bool) -> Self {
        Self { apt: AptClient::new(store), debian_mirrors, offline }
    }

    /// Downloads the file into `staging`. Sources are tried in order, and transient failures are then retried.
    pub fn fetch_file(
        &self,
        name: &Name,
        fetch: &Fetch,
        staging: &StagingDirectory,
        on_progress: ProgressCallback,
    ) -> Result<(Blob, PathBuf)> {
        let sources = self.list_sources(fetch);
        if sources.is_empty() {
            bail!(self.describe_missing_source(name));
        }
        let start_time = Instant::now();
        let create_state = |source| SourceState {
            source,
            backoff: Backoff::new(RetryPolicy::SOURCE),
            next_attempt_time: Some(start_time),
            last_error: String::new(),
        };
        let mut states: Vec<_> = sources.into_iter().map(create_state).collect();
        while let Some((attempt_time, state)) =
            states.iter_mut().filter_map(|state| Some((state.next_attempt_time?, state))).min_by_key(|(time, _)| *time)
        {
            sleep_until(attempt_time, on_progress)?;
            let error = match self.download_file(&state.source, fetch.sha256, staging, on_progress) {
                Ok(file) => return Ok(file),
                Err(error) => error,
            };
            let delay = TransientFailure::from_error(&error).and_then(|failure| state.backoff.next_delay(failure));
            state.next_attempt_time = delay.map(|delay| Instant::now() + delay);
            state.last_error = format!("{error:#}");
            if error.is::<HashMismatch>() && fetch.debian.is_none() {
                // A URL of another version must not hide that this one has a different hash.
                let source_name = state.source.derive_name();
                for other in states.iter_mut().filter(|other| other.source.derive_name() != source_name) {
                    if other.next_attempt_time.take().is_some() {
                        other.last_error = "not used, because it names another file or version".into();
                    }
                }
            }
        }
        let details: String =
            states.iter().map(|state| format!("\n  {}: {}", state.source, state.last_error)).collect();
        bail!(
            Diagnostic::failure(format!("cannot download {name} with SHA-256 {}{details}", fetch.sha256))
                .hint("check the URLs, the proxy settings and the sha256; `tcstore hash FILE` prints a file's SHA-256")
        )
    }

    /// Whether the file may be obtained. Offline, that needs a `file` URL whose file exists.
    pub fn is_reachable(&self, fetch: &Fetch) -> bool {
        let exists = |source: &Source| matches!(source, Source::Url(url) if http::parse_file_url(url).is_some_and(|path| path.exists()));
        !self.offline || self.list_sources(fetch).iter().any(exists)
    }

    fn list_sources<'f>(&self, fetch: &'f Fetch) -> Vec<Source<'f>> {
        let mut sources = Vec::new();
        let mut urls = fetch.urls.clone();
        if let Some(file) = &fetch.debian {
            if !self.offline && self.apt.has_mirror() {
                sources.push(Source::Apt(file));
            }
            urls.extend(self.debian_mirrors.iter().map(|mirror| build_mirror_url(mirror, file)));
        }
        urls.retain(|url| !self.offline || http::parse_file_url(url).is_some());
        sources.extend(urls.into_iter().map(Source::Url));
        sources
    }

    fn describe_missing_source(&self, name: &Name) -> Diagnostic {
        if self.offline {
            Diagnostic::failure(format!("{name} is not in the store, and --offline forbids downloading it"))
                .hint("run `tcstore fetch` on the same attribute while online")
        } else {
            Diagnostic::failure(format!("cannot download {name}: no Debian mirror is configured"))
                .hint("name a Debian mirror in TCSTORE_DEBIAN_MIRRORS")
        }
    }

    fn download_file(
        &self,
        source: &Source,
        expected: Sha256,
        staging: &StagingDirectory,
        on_progress: ProgressCallback,
    ) -> Result<(Blob, PathBuf)> {
        let body = match source {
            Source::Apt(file) => wrap_file(self.apt.download_file(file, on_progress)?),
            Source::Url(url) => match http::parse_file_url(url) {
                Some(path) => wrap_file(File::open(path)?),
                None => http::start_download(url)?,
            },
        };
        let mut reader = HashingReader::with_sha256(ProgressReader::new(body.reader, body.length, on_progress));
        let (blob, path) = staging.write_file(&mut reader, false)?;
        let actual = Sha256(reader.finish_hash());
        if actual != expected {
            fs_err::remove_file(path)?;
            bail!(HashMismatch { size: blob.size, actual });
        }
        Ok((blob, path))
    }
}

fn wrap_file(file: File) -> http::Body {
    http::Body { reader: Box::new(file), length: None }
}

fn build_mirror_url(mirror: &str, file: &DebianFile) -> String {
    let base_url = mirror.trim_end_matches('/').replace(SNAPSHOT_PLACEHOLDER, &file.snapshot);
    format!("{base_url}/{}", encode_path(file.path.as_bytes()))
}

/// Returns early with an error if `on_progress` cancels the download.
fn sleep_until(deadline: Instant, on_progress: ProgressCallback) -> io::Result<()> {
    loop {
        on_progress(0, None)?;
        let remaining = deadline.saturating_duration_since(Instant::now());
        if remaining.is_zero() {
            return Ok(());
        }
        std::thread::sleep(remaining.min(CANCELLATION_POLL_INTERVAL));
    }
}

/// Reads `reader` to its end and returns the SHA-256 of its content.
pub fn compute_sha256(reader: impl Read) -> io::Result<Sha256> {
    let mut reader = HashingReader::with_sha256(reader);
    io::copy(&mut io::BufReader::with_capacity(HASH_BUFFER_BYTES, &mut reader), &mut io::sink())?;
    Ok(Sha256(reader.finish_hash()))
}

//! The address of a cache, with the options for connecting to it.

use super::{
    directory::Directory, http::HttpTransport, interface::Transport, s3::S3Bucket, secret::TokenDecision,
    web_server::WebServer,
};
use crate::{
    fetch::http::{parse_file_url, redact_url},
    model::Diagnostic,
};
use anyhow::{Result, bail};
use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};
use url::Url;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

/// The path of a URL has no trailing slash, so that equivalent spellings compare equal.
#[derive(Clone, PartialEq)]
enum Address {
    Directory(PathBuf),
    Http(Url),
    S3(Url),
}

#[derive(Clone)]
pub struct Location {
    address: Address,
    pub token: TokenDecision,
    /// Only the project's settings name this cache, so requests do not use the user's AWS identity.
    pub from_project: bool,
    /// The timeout for connecting and for each read.
    pub timeout: Duration,
}

impl Location {
    /// Parses a directory or URL. A relative directory is resolved against `base_directory`.
    pub fn parse(text: &str, base_directory: &Path) -> Result<Self> {
        let address = parse_address(text, base_directory).map_err(|message| {
            Diagnostic::input(message)
                .hint("a cache is a directory, or a URL that starts with http://, https://, s3:// or file://")
        })?;
        Ok(Self { address, token: TokenDecision::Unset, from_project: false, timeout: DEFAULT_TIMEOUT })
    }

    pub fn is_directory(&self) -> bool {
        matches!(self.address, Address::Directory(_))
    }

    pub fn is_bucket(&self) -> bool {
        matches!(self.address, Address::S3(_))
    }

    /// The path of a cache that is a directory.
    pub fn directory_path(&self) -> Option<&Path> {
        match &self.address {
            Address::Directory(path) => Some(path),
            Address::Http(_) | Address::S3(_) => None,
        }
    }

    /// The URL of an `http` or `https` cache, including any credentials.
    pub fn http_url(&self) -> Option<&Url> {
        match &self.address {
            Address::Http(url) => Some(url),
            Address::Directory(_) | Address::S3(_) => None,
        }
    }

    pub fn has_same_address(&self, other: &Self) -> bool {
        self.address == other.address
    }

    /// Fails if `offline` is set and this cache needs the network.
    pub fn ensure_allowed_offline(&self, offline: bool) -> Result<()> {
        if offline && !self.is_directory() {
            bail!(
                Diagnostic::input(format!("--offline forbids using the cache {self}"))
                    .hint("remove --offline, or name a cache that is a directory")
            );
        }
        Ok(())
    }

    /// Does not connect to the cache or load credentials.
    pub(in crate::cache) fn open_transport(&self) -> Result<Box<dyn Transport>> {
        Ok(match &self.address {
            Address::Directory(path) => Box::new(Directory(path.clone())),
            Address::Http(url) => Box::new(HttpTransport::new(WebServer::new(url, &self.token), self.timeout)),
            Address::S3(url) => Box::new(HttpTransport::new(S3Bucket::open(url, self.from_project)?, self.timeout)),
        })
    }
}

fn parse_address(text: &str, base_directory: &Path) -> Result<Address, String> {
    if text.is_empty() {
        return Err("the name of a cache is empty".into());
    }
    if !text.contains("://") {
        return Ok(Address::Directory(base_directory.join(text)));
    }
    if let Some(path) = parse_file_url(text) {
        return Ok(Address::Directory(path));
    }
    let mut url =
        Url::parse(text).map_err(|error| format!("the cache URL {} is malformed: {error}", redact_url(text)))?;
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(&path);
    match url.scheme() {
        "http" | "https" => Ok(Address::Http(url)),
        "s3" if url.has_host() => Ok(Address::S3(url)),
        _ => Err(format!("{} is not a cache", redact_url(text))),
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.address {
            Address::Directory(path) => path.display().fmt(formatter),
            Address::Http(url) | Address::S3(url) => {
                formatter.write_str(redact_url(url.as_str()).trim_end_matches('/'))
            }
        }
    }
}

//! Downloads the files of a repository that have no pinned hash. The caller authenticates them.

use super::{
    apt,
    fetcher::SNAPSHOT_PLACEHOLDER,
    http::{self, encode_path},
};
use crate::store::Store;
use anyhow::{Result, ensure};
use std::{
    fmt,
    fs::File,
    io::{self, Read},
};

/// The base URL of a repository, which may have a password.
pub enum Mirror {
    /// Reached with the proxy and credentials of the machine's apt.
    Apt(String),
    Url(String),
}

impl fmt::Display for Mirror {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Apt(uri) => write!(formatter, "{} through apt", http::redact_url(uri)),
            Self::Url(url) => formatter.write_str(&http::redact_url(url)),
        }
    }
}

pub struct MirrorClient<'a> {
    store: &'a Store,
    debian_mirrors: Vec<String>,
}

impl<'a> MirrorClient<'a> {
    pub fn new(store: &'a Store, debian_mirrors: Vec<String>) -> Self {
        Self { store, debian_mirrors }
    }

    /// The mirrors that have the current state of Debian's archive, in the order of `Fetcher`.
    pub fn list_debian_mirrors(&self) -> Vec<Mirror> {
        let urls = self.debian_mirrors.iter().filter(|url| !url.contains(SNAPSHOT_PLACEHOLDER));
        apt::list_mirrors().into_iter().map(Mirror::Apt).chain(urls.cloned().map(Mirror::Url)).collect()
    }

    pub fn download_file(&self, mirror: &Mirror, path: &str, max_bytes: u64) -> Result<Vec<u8>> {
        let limit_message = format!("the file exceeds the limit of {max_bytes} bytes");
        let path = encode_path(path.as_bytes());
        let reader: Box<dyn Read> = match mirror {
            Mirror::Apt(uri) => {
                let check_size = |byte_count, _| {
                    if byte_count > max_bytes { Err(io::Error::other(&*limit_message)) } else { Ok(()) }
                };
                Box::new(apt::download_path(self.store, uri, &path, &check_size)?)
            }
            Mirror::Url(base_url) => {
                let url = format!("{}/{path}", base_url.trim_end_matches('/'));
                match http::parse_file_url(&url) {
                    Some(path) => Box::new(File::open(path)?),
                    None => http::start_download_with_retry(&url)?.reader,
                }
            }
        };
        let mut content = Vec::new();
        reader.take(max_bytes + 1).read_to_end(&mut content)?;
        ensure!(content.len() as u64 <= max_bytes, limit_message);
        Ok(content)
    }
}

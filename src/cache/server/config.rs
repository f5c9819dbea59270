//! The server's settings, and the events that it reports.

use crate::{
    cache::{
        keys::{PublicKey, SecretKey},
        transport::{Directory, Secret},
    },
    store::{Root, Store},
};
use std::{path::PathBuf, sync::Arc};

pub struct ServerConfig {
    /// `HOST:PORT`.
    pub listen_address: String,
    pub secret_key: SecretKey,
    pub roots: RootSelection,
    /// Also serve every stage that the roots were built from, sources included.
    pub serve_all_stages: bool,
    pub compression_level: i32,
    pub tls: Option<TlsFiles>,
    pub read_token: Option<Secret>,
    pub uploads: Option<UploadConfig>,
    /// Accept tokens without TLS on an address other than loopback.
    pub allow_plaintext_tokens: bool,
}

/// The part of the store to serve.
pub enum RootSelection {
    /// Same as `All` on loopback, and an error on any other address.
    Unspecified,
    /// The store's roots, including those that are added later.
    All,
    /// Only these roots. The caller must protect them from garbage collection.
    Fixed(Vec<Root>),
}

/// Paths of PEM files, which may be the same file.
pub struct TlsFiles {
    /// The server's certificate, followed by any intermediate certificates.
    pub certificate_chain: PathBuf,
    /// The key of the first certificate in `certificate_chain`.
    pub private_key: PathBuf,
}

pub struct UploadConfig {
    pub token: Secret,
    pub directory: PathBuf,
    /// Unless this is empty, one of these keys must have signed each uploaded record.
    pub trusted_keys: Vec<PublicKey>,
    /// The limit on an archive, both compressed and unpacked.
    pub max_archive_bytes: u64,
}

impl UploadConfig {
    pub fn default_directory(store: &Store) -> PathBuf {
        store.root().join(Directory::UPLOADS_NAME)
    }
}

/// Output of a running server, which the caller displays.
pub enum ServerEvent<'a> {
    /// One or more complete lines of the request log.
    RequestLog(&'a str),
    /// A diagnostic message that does not stop the server.
    Warning(String),
}

pub type EventHandler = Arc<dyn Fn(ServerEvent) + Send + Sync>;

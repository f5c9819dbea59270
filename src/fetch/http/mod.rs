//! The HTTP client for sources, caches and AWS credentials: proxies, redirects, retries and resumption.

mod client;
mod download;
pub(crate) mod proxy;
mod retry;
mod urls;

pub use client::{Request, RequestBody, Response, Timeouts, create_crypto_provider, get_header};
pub use download::{Body, ResumingReader, start_download, start_download_with_retry};
pub use proxy::is_confidential;
pub use retry::{Backoff, RetryPolicy, TransientFailure};
pub use ureq::http::{Method, StatusCode};
pub use urls::{encode_path, parse_file_url, redact_url};

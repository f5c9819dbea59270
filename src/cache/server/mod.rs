//! Serves a store as a cache over HTTP. This is the only asynchronous code in tcstore.

mod access;
mod archives;
mod catalog;
mod config;
mod endpoint;
mod exposure;
mod listener;
mod metrics;
mod page;
mod request_log;
mod response;
mod routes;
mod state;
mod tls;
mod uploads;

pub use config::{RootSelection, ServerConfig, ServerEvent, TlsFiles, UploadConfig};
pub use listener::{Server, ShutdownHandle};

//! Reads and writes the files of a cache in a directory, on an HTTP server or in an S3 bucket.

mod directory;
mod endpoint;
mod http;
mod interface;
mod location;
mod s3;
mod secret;
mod web_server;

pub(super) use directory::*;
pub(super) use interface::{StoredEntry, Transport};
pub use location::Location;
pub use secret::{Secret, TokenDecision};

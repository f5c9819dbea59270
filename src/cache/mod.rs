//! The binary cache: static files in a directory, behind a web server or in a bucket.
//! `store-layout.md` specifies the format.

pub mod archive;
mod client;
mod destination;
mod download;
mod keys;
mod layout;
mod lease;
mod logs;
mod parallel;
mod prune;
mod push;
pub mod server;
mod signatures;
mod transport;
mod warning;

pub use client::*;
pub use keys::{PublicKey, SecretKey};
pub use layout::CacheRoot;
pub use prune::{PruneOptions, PruneReport, prune_cache};
pub use push::{PushBatch, PushOptions, PushReport, Pusher};
pub use signatures::{SignedRecord, TrustPolicy};
pub use transport::*;
pub use warning::WarningHandler;

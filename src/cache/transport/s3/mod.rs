//! Caches at `s3://BUCKET/PREFIX`. `reqsign` reads AWS's configuration and credentials, and `rusty-s3` signs URLs.

mod bucket;
mod context;
mod credentials;
mod listing;

pub use bucket::S3Bucket;

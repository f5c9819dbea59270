//! Downloads from source servers and from caches.

mod apt;
mod cache_faults;
mod cache_token;
mod cache_trust;
mod fetch;
mod fixtures;
mod proxy;
mod s3;

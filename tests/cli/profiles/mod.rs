//! Target profiles.

mod extending;
mod fixtures;
mod init;
mod prebuilt;
mod resolution;
mod validation;

//! Using a built toolchain.

mod cargo;
mod environment;
mod fixture;
mod wrappers;

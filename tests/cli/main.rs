//! Runs the real binary in temporary directories. All tests are one crate, so they are linked once.

mod architecture;
mod cache;
mod definitions;
mod engine;
mod network;
mod objects;
mod packages;
mod profiles;
mod sandbox;
mod store;
mod support;
mod sysroot;
mod toolchain;

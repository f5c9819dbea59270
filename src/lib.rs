//! A hermetic derivation builder for cross toolchains.
//!
//! [`workspace`] is the public API. `docs/architecture.md` describes the private layers below it.

#![warn(missing_docs)]

mod archive;
mod cache;
mod cli;
mod defs;
mod diagnosis;
mod diff;
mod engine;
mod executor;
mod export;
mod fetch;
mod filesystem;
mod fixup;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod inspect;
mod ldd;
mod local_source;
mod model;
mod object_file;
mod repository;
mod sandbox;
mod store;
mod sysroot;
mod toolchain;
pub mod workspace;

pub use cli::main;

//! Resolves a foreign program's shared libraries as its dynamic loader would, without executing anything.

mod abi;
mod cache;
mod elf;
mod glibc;
mod interpreter;
mod loader;
mod musl;
mod report;
mod resolve;
mod search;
mod symbols;
mod sysroot;
#[cfg(test)]
mod tests;

pub use report::*;
pub use resolve::resolve_dependencies;
pub use sysroot::{Location, Sysroot};

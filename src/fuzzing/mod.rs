//! The entry points of the fuzz targets in `fuzz/`, one module per target. Each module has two functions:
//!
//! - `check_input` parses `input`, panics if an invariant is violated, and returns whether `input` was accepted.
//! - `create_seeds` returns valid inputs.
//!
//! The first byte of an input selects one of the target's parsers or modes. The remainder is the payload.

pub mod archives;
pub mod cache_formats;
pub mod ldd;
pub mod object_files;
pub mod repositories;
pub mod store_formats;
mod support;
#[cfg(test)]
mod tests;
pub mod tool_output;

pub use support::write_seeds;

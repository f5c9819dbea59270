//! Explains how two directories or files differ.
//!
//! The comparison descends from file to archive member to section to symbol or string. Two invariants apply at every
//! level:
//!
//! - Different bytes produce at least one finding. Data that cannot be parsed is compared as bytes.
//! - A finding's cause is a heuristic. Whether two inputs differ is exact.
//!
//! Throughout the module, a two-element array has side A at index 0 and side B at index 1.

mod archive;
mod budget;
mod bytes;
mod content;
mod data;
mod entry;
mod escape;
mod gzip;
mod lines;
mod objects;
mod pairing;
mod render;
mod report;
mod strings;
#[cfg(test)]
mod tests;
mod time;
mod tokens;
mod tree;

pub use report::{Cause, Report};
pub use tree::compare_paths;

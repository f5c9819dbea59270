//! Compares object files and programs by section and symbol, and separates causes from consequences.
//!
//! One longer string shifts everything after it, which changes addresses throughout the file. Distinguishing those from
//! independent changes would need a disassembler for each machine. Instead, once addresses have shifted, a change that
//! keeps its size and has no recognised cause is reported as a consequence.

mod binary;
mod file;
mod finding_set;
mod section;

pub use file::compare_objects;

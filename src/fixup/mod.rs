//! Strips and audits an output after its script exits and before it enters the store.
//! A change that can alter an output needs a new `FIXUP_VERSION`.

pub mod audit;
mod scan;
pub mod strip;

pub use scan::{ScannedFile, scan_files};

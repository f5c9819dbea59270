//! Writes an output, or its sources, outside the store. Everything is exported from a staged tree, so the bytes
//! written depend only on content.

pub mod bundle;
mod compress;
mod contents;
mod destination;
mod format;
mod oci;
mod sbom;
mod tree;
mod writer;

pub use contents::collect_contents;
pub use format::Format;
pub use tree::Export;
pub use writer::{ExportOptions, ExportWriter};

//! Reads the files that a recipe passes to `local`.

mod bundle_marker;
mod gitignore;
mod listing;
mod own_files;
mod tree;

pub use bundle_marker::{BUNDLE_MARKER_FILE, BundledDirectory};
pub use listing::list_entries;
pub use own_files::PARTIAL_EXPORT_INFIX;
pub use tree::{hash_tree, stage_tree};

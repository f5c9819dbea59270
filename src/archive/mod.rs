//! Reads tar and deb archives, and writes tar archives.

mod compression;
mod header;
mod members;
mod pax;
mod reader;
mod sparse;
mod unpack;
mod writer;

pub use compression::decompress;
pub use members::MemberKind;
pub use reader::read_tar;
pub use unpack::{unpack, visit_members};
pub use writer::*;

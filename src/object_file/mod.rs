//! Reads ELF, PE and COFF files for `fixup`, `ldd` and `export`.

mod architecture;
mod dynamic;
mod path;
mod summary;

pub use architecture::{Architecture, Machine};
pub use dynamic::{DynamicInfo, DynamicSegment, ElfError, parse_c_string, read_interpreter};
pub use path::normalize_path;
pub use summary::{FileSummary, ObjectSummary};

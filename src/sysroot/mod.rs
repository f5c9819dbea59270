//! Turns a target's root file system into a relocatable sysroot. `docs/sysroots.md` specifies the result.
//! A change that can alter it needs a new `SYSROOT_VERSION`.

mod archive;
mod cmake;
mod directory;
mod identity;
mod index;
mod parts;
mod path;
mod policy;
mod selection;

pub use identity::{SystemIdentity, identify_system};
pub use parts::stage_parts;
pub use path::{hash_path, stage_path};
pub use selection::MARKER_FILE;

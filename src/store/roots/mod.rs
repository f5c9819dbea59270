//! A GC root is a symlink, such as `result`, and a file in `roots/` that records the link's path. The root is live as
//! long as the link's target ends in the output's ID, which remains true after the store is moved.

mod entry;
mod link;
mod registry;

pub use entry::{Root, RootCommand, RootEntry, RootOwner};
pub(super) use link::resolve_link_path;
pub use registry::GcRoots;

//! The functions that recipes call. `docs/recipes.md` documents them.

mod globals;
mod local;
mod locks;
mod script;
mod sources;
mod stage;
mod sysroot;
mod trees;

pub use globals::GLOBALS;

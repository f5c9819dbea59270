//! Reads signed apt repositories, and resolves packages with their dependencies to lock files.

mod control;
mod download;
mod index;
mod keyring;
mod layer;
mod location;
mod lock;
mod relation;
pub(crate) mod release;
mod resolver;
mod selector;
mod sysroot;
mod version;

pub use download::download_index;
pub use index::{PackageIndex, RepositoryIndex};
pub use keyring::Keyring;
pub use layer::{LayerLock, LayerRequest, resolve_layer};
pub use location::Repository;
pub use lock::{Lock, LockInputs, LockedPackage};
pub use selector::{Selection, Selector};
pub use sysroot::resolve_sysroot;

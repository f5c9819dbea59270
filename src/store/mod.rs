//! The store on disk. `store-layout.md` specifies the format and the commit protocol.
//!
//! [`Store`] opens a store and provides one view for each responsibility, such as [`Outputs`] and [`GcRoots`].

mod access;
mod build_lock;
mod closure;
mod commit;
mod context;
mod copy_in;
pub mod files;
mod gc;
mod guard;
mod handle;
mod history;
mod kept;
mod layout;
mod leases;
mod lock_file;
mod logs;
mod outputs;
mod pool;
mod probe;
mod publish;
mod records;
mod repair;
mod roots;
pub mod scan;
mod scratch;
mod staged_tree;
mod staging;
#[cfg(test)]
mod tests;
mod verify;

pub use access::ensure_store_is_own;
pub use build_lock::{BuildLock, BuildLockAttempt};
pub use gc::{GcPolicy, GcReport};
pub use guard::ensure_outside_store;
pub use handle::Store;
pub use history::{BuildConditions, BuildDir, LastBuild};
pub use kept::{KeptDirectory, KeptStage};
pub use layout::is_store;
pub use probe::probe_commit;
pub use repair::RepairSession;
pub use roots::{Root, RootCommand, RootEntry, RootOwner};
pub use scratch::ScratchDirectory;
pub use staged_tree::StagedTree;
pub use staging::StagingDirectory;
pub use verify::Corruption;

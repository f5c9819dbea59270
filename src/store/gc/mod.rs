//! The garbage collector. It creates and renames nothing, so it works on a full disk.
//!
//! It first blocks new leases and roots, and only then lists the outputs. Locking each output just before its removal
//! would miss a referrer that a short-lived process committed after the listing. The barrier lasts until the info
//! files are removed. The slow part, deleting directories, runs concurrently with builds.

mod collector;
mod eviction;
mod inventory;
mod orphans;
mod policy;
mod report;
mod thread_pool;

pub use collector::Collector;
pub use policy::GcPolicy;
pub use report::GcReport;

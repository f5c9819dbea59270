//! Identifies the system that a root file system belongs to, for `init --from-sysroot`.

mod machine;
mod os_release;
mod system;

pub use system::{SystemIdentity, identify_system};

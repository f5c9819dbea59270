//! Executes single stages. This module does not depend on the plan or the order of stages.

mod builtin;
pub(crate) mod config_log;
mod interface;
mod jobserver;
mod machine;
mod memory;
mod sandboxed;
mod shell;
mod spec;

pub use builtin::{BuiltinExecutor, BuiltinRequest};
pub use config_log::FailedCheck;
pub use interface::*;
pub use jobserver::Jobserver;
pub use machine::Machine;
pub use sandboxed::SandboxedExecutor;
pub use shell::run_shell;
pub use spec::format_output_directory_name;

//! Decides which stages must run, and runs them in order under one jobserver.

mod build;
mod check;
mod context;
mod debug;
mod download;
mod dry_run;
mod estimate;
mod event;
mod failure;
mod job;
mod log;
mod plan;
mod plan_source;
mod publish;
mod realise;
mod rebuild;
mod scheduler;
mod sources;
#[cfg(test)]
mod tests;
mod variation;
mod verify_sources;

pub use check::{StageComparison, check_stages, select_stages_to_check};
pub use context::{BuildContext, BuildOptions};
pub use debug::{DebugDirectory, DebugTarget, prepare_debug_target};
pub use dry_run::plan_dry_run;
pub use event::{Event, Observer};
pub use failure::{FailedAction, Failure, FailureCause};
pub use plan::{Plan, Status};
pub use publish::{PushBatchBuilder, create_push_batch, create_root, list_stage_keys};
pub use realise::realise_targets;
pub use variation::Factor;

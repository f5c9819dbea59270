//! Lets the program bound the stack and memory of evaluations. Enforcing those limits changes process-wide state and
//! may end the process, so the program installs them, not the evaluator.

use anyhow::Result;
use std::{any::Any, sync::OnceLock};

/// Called before each evaluation with the name of the file. Calls nest. The limits apply until the result is dropped.
pub type LimitHook = fn(&str) -> Result<Box<dyn Any>>;

static LIMIT_HOOK: OnceLock<LimitHook> = OnceLock::new();

/// Sets the hook for all later evaluations in this process. Only the first call has an effect.
pub fn install_limit_hook(hook: LimitHook) {
    LIMIT_HOOK.get_or_init(|| hook);
}

/// Returns the hook's guard, or `None` if no hook is installed.
pub(super) fn acquire_limit_guard(file_name: &str) -> Result<Option<Box<dyn Any>>> {
    LIMIT_HOOK.get().map(|hook| hook(file_name)).transpose()
}

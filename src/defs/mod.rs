//! Evaluates Starlark recipes and TOML profiles to derivations. Only the files that a request needs are evaluated.

mod attributes;
mod builtin_files;
mod builtin_sources;
mod builtins;
mod definitions;
mod evaluation_cache;
mod fingerprint;
mod limit_hook;
mod loader;
mod lock_sources;
mod overlay;
mod passwords;
mod profile;
mod profile_lock;
mod seed_layers;
mod stage_value;
#[cfg(test)]
mod tests;

pub use definitions::{CROSS_PREFIX, Defs, EvaluationInputs, Listing};
pub use evaluation_cache::EvaluationCache;
pub use limit_hook::install_limit_hook;
pub use lock_sources::SEED_ARCHITECTURE;
pub use profile::{AnnotatedValue, Profile};
pub use profile_lock::{format_lock_path, require_distribution};
pub use seed_layers::{DEFAULT_LAYER, format_layer_lock_path};

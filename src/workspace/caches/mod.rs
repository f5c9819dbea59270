//! The policy for caches: which are used, which keys are trusted, and which cache receives the token.

mod keys;
mod publish;
mod selection;
mod token;

pub use keys::{add_trusted_key, load_secret_key};
pub use publish::{PublishSettings, UploadReport};
pub use selection::{CacheSelection, DEFAULT_CACHE_TIMEOUT};

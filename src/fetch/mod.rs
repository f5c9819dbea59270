//! Downloads files that are pinned by SHA-256, and provides the HTTP client that caches also use.

pub(crate) mod apt;
mod child_process;
mod fetcher;
pub mod http;
mod mirror_client;
mod progress;

pub use apt::has_apt_mirror;
pub use child_process::kill_on_parent_exit;
pub use fetcher::{DEBIAN_MIRRORS, DEBIAN_SNAPSHOT_URL, Fetcher, SNAPSHOT_PLACEHOLDER, compute_sha256};
pub use mirror_client::{Mirror, MirrorClient};
pub use progress::ProgressReader;

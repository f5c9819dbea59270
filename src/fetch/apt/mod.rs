//! Downloads Debian's files through the machine's apt, so that its mirror, proxy and credentials apply.
//! All of apt's state is private to this process, so root is not required.

pub(crate) mod client;
mod helper;
pub(crate) mod mirrors;
mod process;
mod state;

pub use client::AptClient;
pub use helper::download_path;
pub use mirrors::{has_apt_mirror, list_mirrors};

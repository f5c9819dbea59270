//! File operations that are independent of the store.

mod directory_lock;
mod files;
mod hashing_reader;
mod paths;
mod remove;
mod text;

pub use directory_lock::DirectoryLock;
pub use files::{ignore_not_found, is_not_found, open_inode, read_json, set_mode, sync_directory, to_json};
pub use hashing_reader::HashingReader;
pub use paths::{find_mount_point, is_mount_point, is_on_nfs, make_relative, resolve_path};
pub use remove::{remove_file_or_tree, remove_tree};
pub use text::{parse_toml, read_text};

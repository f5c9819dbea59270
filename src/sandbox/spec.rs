//! The description of one sandboxed run.

use std::{collections::BTreeMap, path::PathBuf};

/// The content of a mount point. Only `Writable` can be modified.
#[derive(Clone)]
pub enum Mount {
    Directory(PathBuf),
    File(PathBuf),
    Text(String),
    Writable(PathBuf),
}

/// The storage behind `/build` and `/tmp`.
#[derive(Clone)]
pub enum BuildStorage {
    /// One tmpfs of size `bytes` for both directories.
    Memory {
        bytes: u64,
    },
    Disk {
        build: PathBuf,
        tmp: PathBuf,
    },
}

#[derive(Clone)]
pub struct Spec {
    pub script: Vec<u8>,
    /// Extends and overrides the fixed environment.
    pub env: BTreeMap<String, String>,
    /// Keyed by mount point. Source paths must be absolute and contain no symlinks.
    pub mounts: BTreeMap<String, Mount>,
    pub storage: BuildStorage,
    pub jobs: usize,
}

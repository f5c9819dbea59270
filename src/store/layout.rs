//! The paths within a store, and the creation and listing of its directories.

use crate::{
    filesystem,
    model::{Blob, Diagnostic, Hash, Key, OutputId},
};
use anyhow::{Result, bail};
use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

const FORMAT_VERSION: &str = "1";
const FORMAT_PREFIX: &str = "tcstore-";
/// A symlink, because its creation is atomic, even across a power failure.
const FORMAT_LINK: &str = "format";
const POOL_SHARD_COUNT: u8 = 16;
const KEY_HEX_LENGTH: usize = 64;

/// The top-level directories of a store.
#[derive(Clone, Copy)]
pub(super) enum Directory {
    Outputs,
    Info,
    Records,
    Logs,
    History,
    Roots,
    Pool,
    Kept,
    Scratch,
    /// Created on first use.
    Signatures,
    /// Created on first use.
    Links,
}

impl Directory {
    const INITIAL: [Self; 9] = [
        Self::Outputs,
        Self::Info,
        Self::Records,
        Self::Logs,
        Self::History,
        Self::Roots,
        Self::Pool,
        Self::Kept,
        Self::Scratch,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Outputs => "outputs",
            Self::Info => "info",
            Self::Records => "records",
            Self::Logs => "logs",
            Self::History => "history",
            Self::Roots => "roots",
            Self::Pool => "files",
            Self::Kept => "kept",
            Self::Scratch => "tmp",
            Self::Signatures => "signatures",
            Self::Links => "links",
        }
    }
}

fn read_format_version(root: &Path) -> Option<String> {
    let target = root.join(FORMAT_LINK).read_link().ok()?;
    target.to_str()?.strip_prefix(FORMAT_PREFIX).map(String::from)
}

/// Whether `directory` is the root of a store of any format version.
pub fn is_store(directory: &Path) -> bool {
    read_format_version(directory).is_some()
}

pub(super) struct Layout {
    root: PathBuf,
}

impl Layout {
    /// `root` must be canonical.
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn directory_path(&self, directory: Directory) -> PathBuf {
        self.root.join(directory.name())
    }

    pub fn format_path(&self) -> PathBuf {
        self.root.join(FORMAT_LINK)
    }

    pub fn lock_path(&self) -> PathBuf {
        self.root.join("lock")
    }

    pub fn output_path(&self, id: &OutputId) -> PathBuf {
        self.entry_path(Directory::Outputs, id)
    }

    pub fn info_path(&self, id: &OutputId) -> PathBuf {
        self.entry_path(Directory::Info, id)
    }

    pub fn record_path(&self, key: &Key) -> PathBuf {
        self.entry_path(Directory::Records, format_args!("{key}.json"))
    }

    pub fn signatures_path(&self, key: &Key) -> PathBuf {
        self.entry_path(Directory::Signatures, format_args!("{key}.sig"))
    }

    pub fn log_path(&self, key: &Key) -> PathBuf {
        self.entry_path(Directory::Logs, format_args!("{key}.zst"))
    }

    pub fn history_path(&self, label: &str) -> PathBuf {
        self.entry_path(Directory::History, format_args!("{}.json", Hash::of(label.as_bytes())))
    }

    /// The hard link through which outputs find and share the file with this content.
    pub fn pool_path(&self, blob: &Blob) -> PathBuf {
        let shard = blob.hash.0[0] >> 4;
        let suffix = if blob.executable { "x" } else { "" };
        self.entry_path(Directory::Pool, format_args!("{shard:x}/{}{suffix}", blob.hash))
    }

    pub fn entry_path(&self, directory: Directory, name: impl std::fmt::Display) -> PathBuf {
        self.root.join(format!("{}/{name}", directory.name()))
    }

    /// Marks an empty directory as a store. Does nothing if the directory has entries.
    pub fn create_format_link(&self) -> io::Result<()> {
        if !fs_err::read_dir(&self.root)?.flatten().all(|entry| entry.file_name() == "lost+found") {
            return Ok(());
        }
        match fs_err::os::unix::fs::symlink(format!("{FORMAT_PREFIX}{FORMAT_VERSION}"), self.format_path()) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            result => result,
        }
    }

    /// Fails unless the directory is a store of the supported format version.
    pub fn check_format(&self) -> Result<()> {
        let root = self.root.display();
        let Some(version) = read_format_version(&self.root) else {
            let diagnostic = Diagnostic::input(format!("{root} is not a store, and not empty"));
            bail!(diagnostic.hint("pass a new or empty directory to --store"));
        };
        if version != FORMAT_VERSION {
            let message =
                format!("the store {root} has format version {version}, but this tcstore supports {FORMAT_VERSION}");
            bail!(Diagnostic::input(message).hint("upgrade tcstore, or choose another store with --store"));
        }
        Ok(())
    }

    pub fn create_directories(&self) -> io::Result<()> {
        for directory in Directory::INITIAL {
            fs_err::create_dir_all(self.directory_path(directory))?;
        }
        for shard in 0..POOL_SHARD_COUNT {
            fs_err::create_dir_all(self.entry_path(Directory::Pool, format_args!("{shard:x}")))?;
        }
        Ok(())
    }

    /// Lists the entries of `directory`. A missing directory has none.
    pub fn list_paths(&self, directory: Directory) -> Result<Vec<PathBuf>> {
        let entries = filesystem::ignore_not_found(fs_err::read_dir(self.directory_path(directory)))?;
        entries.into_iter().flatten().map(|entry| Ok(entry?.path())).collect()
    }

    /// Lists the entries whose names are output IDs, and skips the others.
    pub fn list_output_ids(&self, directory: Directory) -> Result<Vec<OutputId>> {
        let paths = self.list_paths(directory)?;
        Ok(paths.iter().filter_map(|path| parse_output_id(path)).collect())
    }

    /// Lists the entries whose names start with a key, and skips the others.
    pub fn list_keyed_paths(&self, directory: Directory) -> Result<Vec<(Key, PathBuf)>> {
        let parse_key = |path: &Path| path.file_name()?.to_str()?.get(..KEY_HEX_LENGTH)?.parse().ok();
        let paths = self.list_paths(directory)?;
        Ok(paths.into_iter().filter_map(|path| Some((parse_key(&path)?, path))).collect())
    }
}

/// Parses the last component of `path` as an output ID.
pub(super) fn parse_output_id(path: &Path) -> Option<OutputId> {
    path.file_name()?.to_str()?.parse().ok()
}

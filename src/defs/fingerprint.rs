//! The state of a path among the user's definitions, as evaluation observed it.

use crate::model::Hash;
use serde::{Deserialize, Serialize};
use std::{
    fs::{self, Metadata},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

const MAX_HASHED_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum FileFingerprint {
    /// The path certainly does not exist.
    Absent,
    File {
        /// `local` puts this into the graph.
        canonical_path: PathBuf,
        hash: Hash,
        /// Detects a file that was changed during evaluation and then restored.
        change_time: (i64, i64),
    },
    /// A directory, or anything else that is too slow to compare.
    Uncacheable,
    /// It is unknown whether the user has a file here. The string is the cause.
    Unreadable(String),
}

impl FileFingerprint {
    pub fn compute(path: &Path) -> Self {
        let fingerprint = match fs::metadata(path) {
            Ok(metadata) if metadata.is_file() && metadata.len() <= MAX_HASHED_FILE_BYTES => hash_file(path, &metadata),
            Ok(_) => Ok(Self::Uncacheable),
            Err(error) if is_missing(&error) => Ok(match find_dangling_symlink(path) {
                Some(link) => Self::Unreadable(format!("{} is a dangling symlink", link.display())),
                None => Self::Absent,
            }),
            Err(error) => Err(error),
        };
        fingerprint.unwrap_or_else(|error| Self::Unreadable(error.to_string()))
    }

    pub fn is_cacheable(&self) -> bool {
        matches!(self, Self::Absent | Self::File { .. })
    }
}

fn hash_file(path: &Path, metadata: &Metadata) -> io::Result<FileFingerprint> {
    Ok(FileFingerprint::File {
        canonical_path: path.canonicalize()?,
        hash: Hash::of(&fs::read(path)?),
        change_time: (metadata.ctime(), metadata.ctime_nsec()),
    })
}

/// No file can have a name that is too long or contains a NUL byte.
fn is_missing(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename | ErrorKind::InvalidInput
    )
}

/// Returns the longest existing prefix of `path`, if it is a symlink whose target does not exist.
fn find_dangling_symlink(path: &Path) -> Option<&Path> {
    let (prefix, metadata) = path.ancestors().find_map(|prefix| Some((prefix, prefix.symlink_metadata().ok()?)))?;
    (metadata.is_symlink() && !prefix.exists()).then_some(prefix)
}

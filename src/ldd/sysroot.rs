//! Resolves paths as the target would, with the sysroot as `/`. Host paths also occur, because `$ORIGIN` of a program
//! outside the sysroot is a host directory.

use crate::{model::Diagnostic, object_file::normalize_path};
use anyhow::Result;
use nix::{
    errno::Errno,
    fcntl::{OFlag, OpenHow, ResolveFlag, open, openat2},
    sys::stat::Mode,
};
use serde::{Serialize, Serializer};
use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::MetadataExt,
    },
    path::{Path, PathBuf},
};

/// `O_PATH` resolves a path without opening the file, which may be a FIFO or a device.
const LOOKUP_FLAGS: OFlag = OFlag::O_PATH.union(OFlag::O_CLOEXEC);

/// A path on the target if `in_sysroot` is true, and on the host otherwise.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    #[serde(serialize_with = "serialize_lossy")]
    pub path: PathBuf,
    pub in_sysroot: bool,
}

fn serialize_lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl Location {
    pub(super) fn from_target_path(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), in_sysroot: true }
    }

    pub(super) fn with_path(&self, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), in_sysroot: self.in_sysroot }
    }

    pub(super) fn join(&self, name: impl AsRef<Path>) -> Self {
        self.with_path(self.path.join(name))
    }

    pub(super) fn parent(&self) -> Self {
        self.with_path(self.path.parent().unwrap_or(&self.path))
    }

    pub(super) fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

pub struct OpenedFile {
    pub file: File,
    /// The host path, with symlinks resolved.
    pub canonical_path: PathBuf,
    /// The device and inode numbers, by which loaders detect that two names refer to one file.
    pub file_id: (u64, u64),
}

pub struct Sysroot {
    canonical_path: PathBuf,
    directory: OwnedFd,
}

impl Sysroot {
    pub fn open(path: &Path) -> Result<Self> {
        let open_directory = || {
            let directory = open(path, LOOKUP_FLAGS | OFlag::O_DIRECTORY, Mode::empty())?;
            io::Result::Ok(Self { canonical_path: path.canonicalize()?, directory })
        };
        Ok(open_directory().map_err(|error| {
            Diagnostic::input(format!("cannot use {} as a sysroot: {error}", path.display()))
                .hint("pass the directory that corresponds to / on the target")
        })?)
    }

    /// Converts the host path `path` to a target path if it is inside the sysroot.
    pub fn locate_host_path(&self, path: &Path) -> Location {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let is_sysroot = |directory: &&Path| directory.canonicalize().is_ok_and(|path| path == self.canonical_path);
        for root in path.ancestors().filter(is_sysroot) {
            let Ok(subpath) = path.strip_prefix(root) else { continue };
            let (_, escapes) = normalize_path(subpath);
            if !escapes {
                return Location::from_target_path(Path::new("/").join(subpath));
            }
        }
        Location { path, in_sysroot: false }
    }

    /// Converts a path that is passed to the loader. A relative `path` starts in the host's working directory.
    pub fn locate_loader_path(&self, path: &Path) -> Location {
        if path.is_absolute() {
            Location::from_target_path(path)
        } else {
            self.locate_host_path(&Path::new(".").join(path))
        }
    }

    fn open_path_handle(&self, location: &Location) -> io::Result<File> {
        if !location.in_sysroot {
            return Ok(open(&location.path, LOOKUP_FLAGS, Mode::empty())?.into());
        }
        let options = OpenHow::new().flags(LOOKUP_FLAGS).resolve(ResolveFlag::RESOLVE_IN_ROOT);
        loop {
            match openat2(&self.directory, &location.path, options) {
                // A rename or mount anywhere on the host raced with the resolution of `..`.
                Err(Errno::EAGAIN) => {}
                result => return Ok(result?.into()),
            }
        }
    }

    pub fn open_file(&self, location: &Location) -> io::Result<OpenedFile> {
        let handle = self.open_path_handle(location)?;
        let metadata = handle.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let proc_path = format_proc_path(&handle);
        Ok(OpenedFile {
            file: File::open(&proc_path)?,
            canonical_path: proc_path.read_link()?,
            file_id: (metadata.dev(), metadata.ino()),
        })
    }

    pub fn read_file(&self, location: &Location, max_bytes: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_file(location)?.file.take(max_bytes + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > max_bytes {
            return Err(io::Error::other(format!("it exceeds the limit of {} MiB", max_bytes >> 20)));
        }
        Ok(bytes)
    }

    /// Returns the sorted names in `directory`, or none if it cannot be read.
    pub fn list_directory(&self, directory: &Location) -> Vec<OsString> {
        let entries = self.open_path_handle(directory).and_then(|handle| format_proc_path(&handle).read_dir());
        let mut names: Vec<_> = entries.into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
        names.sort();
        names
    }
}

fn format_proc_path(handle: &File) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// Formats `error` without the "(os error N)" suffix.
pub fn format_io_error(error: &io::Error) -> String {
    error.raw_os_error().map_or_else(|| error.to_string(), |code| Errno::from_raw(code).desc().to_lowercase())
}

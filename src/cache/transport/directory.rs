//! A cache in a directory. Writes are not synced: readers verify every file, and a push repairs
//! whatever a crash corrupted.

use super::interface::{StoredEntry, Transport};
use crate::{
    cache::layout::{DIRECTORIES, Entry},
    fetch::http::{Body, RequestBody},
    filesystem::ignore_not_found,
    model::Diagnostic,
    store::{ensure_outside_store, ensure_store_is_own, is_store},
};
use anyhow::{Context, Result, bail, ensure};
use std::{
    fs::{File, Permissions, TryLockError},
    io::{self, Seek, SeekFrom, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

const LOCK_FILE_NAME: &str = ".lock";

pub struct Directory(pub PathBuf);

impl Directory {
    /// The name of the only cache that a store may contain: the default for a server's uploads.
    pub const UPLOADS_NAME: &str = "uploads";

    pub fn path(&self, entry: Entry) -> PathBuf {
        self.0.join(entry.to_string())
    }

    /// Creates the cache unless it exists. Fails for a store, and for a directory that has another use.
    pub fn initialize_cache(&self) -> Result<()> {
        self.ensure_outside_store()?;
        if self.get_size(Entry::Format)?.is_none() {
            self.ensure_no_unrelated_files()?;
        }
        self.write_format_marker()
    }

    fn ensure_outside_store(&self) -> Result<()> {
        if let Some(parent) = self.resolve_uploads_parent() {
            // `parent` may be a store that this user can write to, but must not be inside one.
            if is_store(&parent) {
                ensure_store_is_own(&parent)?;
            }
            return parent.parent().map_or(Ok(()), ensure_outside_store);
        }
        ensure_outside_store(&self.0)?;
        // A subdirectory could be a symlink into a store.
        DIRECTORIES.iter().try_for_each(|name| ensure_outside_store(&self.0.join(name)))
    }

    /// Returns the canonical parent, if the directory's canonical name is [`Self::UPLOADS_NAME`].
    fn resolve_uploads_parent(&self) -> Option<PathBuf> {
        let path = self.0.canonicalize().or_else(|_| std::path::absolute(&self.0)).ok()?;
        if path.file_name()? != Self::UPLOADS_NAME {
            return None;
        }
        path.parent().map(Path::canonicalize)?.ok()
    }

    fn ensure_no_unrelated_files(&self) -> Result<()> {
        for file in ignore_not_found(fs_err::read_dir(&self.0))?.into_iter().flatten() {
            let name = file?.file_name().to_string_lossy().into_owned();
            // A concurrent push may be creating the cache, and the root of a new file system has `lost+found`.
            let is_cache_file = DIRECTORIES.contains(&name.as_str()) || Entry::parse(&name).is_some();
            if !is_cache_file && !name.starts_with('.') && name != "lost+found" {
                let message = format!("{} is not a cache and is not empty: it contains {name:?}", self.0.display());
                let format_path = self.path(Entry::Format);
                bail!(Diagnostic::input(message).hint(format!(
                    "choose a new or empty directory, or create the empty file {} to use this one",
                    format_path.display()
                )));
            }
        }
        Ok(())
    }

    /// Opens the file for the cache's write lock, without locking it.
    pub fn open_lock_file(&self) -> Result<LockFile> {
        self.ensure_outside_store()?;
        let path = self.0.join(LOCK_FILE_NAME);
        // An exclusive `flock` needs write access on NFS only, so another user's file is opened read-only.
        let file = File::options().append(true).create(true).open(&path);
        let file = file.or_else(|error| File::open(&path).map_err(|_| error));
        Ok(LockFile { file: file.with_context(|| format!("cannot open {}", path.display()))?, path })
    }
}

/// An exclusive `flock`, which is released on drop, or by the kernel if the process dies.
pub struct LockFile {
    file: File,
    path: PathBuf,
}

impl LockFile {
    pub fn lock(&self) -> Result<()> {
        self.file.lock().with_context(|| self.describe_failure())
    }

    /// Returns `false` if the file is already locked.
    pub fn try_lock(&self) -> Result<bool> {
        match self.file.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error).context(self.describe_failure()),
        }
    }

    fn describe_failure(&self) -> String {
        format!("cannot lock {}", self.path.display())
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // Closing is not enough: a sandbox that was forked meanwhile may share the descriptor.
        let _ = self.file.unlock();
    }
}

impl Transport for Directory {
    fn open_entry(&self, entry: Entry, offset: u64) -> Result<Option<Body>> {
        let Some(length) = self.get_size(entry)? else { return Ok(None) };
        let Some(mut file) = ignore_not_found(fs_err::File::open(self.path(entry)))? else { return Ok(None) };
        file.seek(SeekFrom::Start(offset))?;
        Ok(Some(Body { reader: Box::new(file), length: Some(length) }))
    }

    fn get_size(&self, entry: Entry) -> Result<Option<u64>> {
        let Some(metadata) = ignore_not_found(fs_err::metadata(self.path(entry)))? else { return Ok(None) };
        // Opening a FIFO would block indefinitely.
        ensure!(metadata.is_file(), "{entry} is not a regular file");
        Ok(Some(metadata.len()))
    }

    fn write_entry(&self, entry: Entry, content: RequestBody) -> Result<()> {
        let path = self.path(entry);
        let directory = path.parent().unwrap_or(&self.0);
        fs_err::create_dir_all(directory)?;
        // Let the umask decide the mode instead of tempfile's 0600: a web server often runs as another user.
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(directory)?;
        match content {
            RequestBody::Bytes(bytes) => file.write_all(bytes)?,
            RequestBody::File(source) => {
                io::copy(fs_err::File::open(source)?.file_mut(), file.as_file_mut())?;
            }
        }
        file.persist(path)?;
        Ok(())
    }

    fn remove_entry(&self, entry: Entry) -> Result<()> {
        ignore_not_found(fs_err::remove_file(self.path(entry)))?;
        Ok(())
    }

    fn list_entries(&self) -> Result<Vec<StoredEntry>> {
        let mut files = Vec::new();
        for directory in DIRECTORIES {
            for file in ignore_not_found(fs_err::read_dir(self.0.join(directory)))?.into_iter().flatten() {
                let file = file?;
                if let Some(entry) = Entry::parse(&format!("{directory}/{}", file.file_name().display()))
                    && let Some(metadata) = ignore_not_found(file.metadata())?
                {
                    files.push(StoredEntry { entry, size: metadata.len(), modified: metadata.modified()? });
                }
            }
        }
        Ok(files)
    }
}

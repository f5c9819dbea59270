//! The path that the user named. It is written atomically: the content is synced, then renamed to the path.

use crate::{
    filesystem,
    local_source::PARTIAL_EXPORT_INFIX,
    model::{Diagnostic, Name},
    store::{StagedTree, ensure_outside_store},
};
use anyhow::{Context, Result, bail};
use std::{
    fmt::Display,
    fs::{File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};
use tempfile::TempDir;

pub struct Destination {
    /// Canonical.
    parent: PathBuf,
    path: PathBuf,
    overwrite: bool,
}

/// A hidden directory next to the destination, which is locked while it is in use.
struct PartialDirectory {
    directory: TempDir,
    _lock: File,
}

impl Destination {
    /// With `overwrite`, `path` may be an existing regular file.
    pub fn for_file(path: &Path, overwrite: bool) -> Result<Self> {
        let destination = Self::new(path, overwrite)?;
        if let Ok(metadata) = destination.path.symlink_metadata() {
            if !metadata.is_file() {
                bail!(describe_invalid_path(path, "it exists, and is not a regular file"));
            }
            if !overwrite {
                bail!(
                    describe_invalid_path(path, "it exists").hint("choose another name, or pass --force to replace it")
                );
            }
        }
        Ok(destination)
    }

    /// `path` may be an existing empty directory.
    pub fn for_directory(path: &Path) -> Result<Self> {
        let destination = Self::new(path, false)?;
        let is_empty = || destination.path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if destination.path.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir() || !is_empty()) {
            bail!(describe_invalid_path(path, "it exists, and is not an empty directory"));
        }
        Ok(destination)
    }

    fn new(path: &Path, overwrite: bool) -> Result<Self> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            bail!(describe_invalid_path(path, "it has no file name"));
        };
        ensure_outside_store(path)?;
        let parent = Path::new(".").join(parent).canonicalize().map_err(|error| describe_invalid_path(path, error))?;
        let destination = Self { path: parent.join(name), parent, overwrite };
        // Detects an unwritable directory before a build.
        destination.create_partial_directory().map_err(|error| describe_invalid_path(path, error))?;
        Ok(destination)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write_file(&self, write_content: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        self.run_in_partial_directory(|directory| {
            let mut file =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(directory)?;
            write_content(file.as_file_mut())?;
            file.as_file().sync_all()?;
            let result = if self.overwrite { file.persist(&self.path) } else { file.persist_noclobber(&self.path) };
            Ok(result.map(drop).map_err(|failure| failure.error)?)
        })
    }

    pub fn write_directory(&self, tree: &StagedTree) -> Result<()> {
        self.run_in_partial_directory(|directory| {
            let root = directory.join("tree");
            tree.copy_to(&root)?;
            nix::unistd::syncfs(File::open(&root)?)?;
            // Renaming a directory can replace only an empty directory.
            Ok(std::fs::rename(root, &self.path)?)
        })
    }

    fn run_in_partial_directory(&self, operation: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        self.remove_orphaned_directories();
        let describe_failure = || format!("cannot write {}", self.path.display());
        let partial = self.create_partial_directory().with_context(describe_failure)?;
        operation(partial.directory.path()).with_context(describe_failure)
    }

    fn format_partial_prefix(&self) -> String {
        let name = Name::sanitise(&self.path.file_name().unwrap_or_default().to_string_lossy());
        format!(".{name}{PARTIAL_EXPORT_INFIX}")
    }

    fn create_partial_directory(&self) -> io::Result<PartialDirectory> {
        let directory = tempfile::Builder::new().prefix(&self.format_partial_prefix()).tempdir_in(&self.parent)?;
        let lock = File::open(directory.path())?;
        // On a file system without locks, `try_lock` fails too, so no directory is treated as orphaned.
        let _ = lock.lock();
        Ok(PartialDirectory { directory, _lock: lock })
    }

    /// Removes the partial directories of killed exports to the same path.
    fn remove_orphaned_directories(&self) {
        let prefix = self.format_partial_prefix();
        for entry in self.parent.read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix)
                && entry.file_type().is_ok_and(|file_type| file_type.is_dir())
                && File::open(entry.path()).is_ok_and(|directory| directory.try_lock().is_ok())
            {
                let _ = filesystem::remove_tree(&entry.path());
            }
        }
    }
}

fn describe_invalid_path(path: &Path, cause: impl Display) -> Diagnostic {
    Diagnostic::input(format!("cannot write {}: {cause}", path.display())).hint("choose another path with -o")
}

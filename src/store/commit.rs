//! Turns a staged tree into a read-only directory under its final name. The directory becomes a valid output for other
//! processes only when its info file is published, after a sync.

use super::{
    files,
    outputs::{OutputInfo, Outputs},
    pool,
    publish::FileRole,
    scan::{self, Origin},
    staged_tree::{Source, StagedTree},
};
use crate::{
    filesystem,
    model::{Blob, Hash, Name, Output, OutputId},
};
use anyhow::{Context, Result};
use nix::{
    errno::Errno,
    fcntl::{AT_FDCWD, RenameFlags, renameat2},
};
use std::{collections::BTreeSet, io::ErrorKind, path::Path};

impl Outputs<'_> {
    /// Adds `tree` as an output. This process can use it at once, and others can after the next flush.
    pub fn commit_tree(
        &self,
        name: Name,
        tree: StagedTree,
        refs: BTreeSet<OutputId>,
        unstripped_size: Option<u64>,
    ) -> Result<Output> {
        let _span = tracing::info_span!("commit").entered();
        let manifest = tree.tree().encode_manifest();
        let output = Output { name, digest: Hash::of(&manifest), size: tree.tree().size(), refs };
        let id = output.compute_id();
        if self.acquire_for_use(&id)? {
            return Ok(output);
        }
        self.context.access.ensure_writable()?;
        let staged_directory = self.context.scratch.create_directory()?;
        self.write_tree(&staged_directory, &tree)?;
        self.install_directory(&staged_directory, &id, &tree)?;

        let mut info_file = filesystem::to_json(&OutputInfo { output: output.clone(), unstripped_size })?;
        info_file.extend(manifest);
        self.corrupt_outputs.lock().remove(&id);
        self.context.queue_file(self.context.layout.info_path(&id), info_file, FileRole::Info(id))?;
        Ok(output)
    }

    /// Leaves `root` itself writable, because only the superuser may move a read-only directory to another parent.
    fn write_tree(&self, root: &Path, tree: &StagedTree) -> Result<()> {
        tree.write_entries(root, |blob, source, destinations| {
            match source {
                Source::Staged(path) => pool::install_file(&self.context.layout, path, &destinations[0], blob)?,
                Source::Stored(path) => link_or_copy(path, &destinations[0], blob)?,
            }
            destinations.array_windows().try_for_each(|[previous, next]| link_or_copy(previous, next, blob))
        })?;
        make_subdirectories_read_only(root, tree)
    }

    fn install_directory(&self, staged_directory: &Path, id: &OutputId, tree: &StagedTree) -> Result<()> {
        let destination = &self.context.layout.output_path(id);
        // A plain rename would replace an empty output directory that another process has mounted.
        match renameat2(AT_FDCWD, staged_directory, AT_FDCWD, destination, RenameFlags::RENAME_NOREPLACE) {
            Err(errno) if errno == Errno::EEXIST || is_unsupported(errno) => {
                let install = || self.install_under_lock(staged_directory, id, tree);
                self.context.lock_file.with_replacement_lock(&id.hash, install)
            }
            result => result.map_err(Into::into),
        }
        .with_context(|| format!("cannot create {}", destination.display()))?;
        files::make_read_only(destination, true)
    }

    /// The directory may exist without an info file. It is then either another process's commit that is not yet synced,
    /// which is reused, or the result of a crash, which may be corrupt.
    fn install_under_lock(&self, staged_directory: &Path, id: &OutputId, tree: &StagedTree) -> Result<()> {
        let destination = &self.context.layout.output_path(id);
        if filesystem::ignore_not_found(fs_err::symlink_metadata(destination))?.is_none() {
            match fs_err::rename(staged_directory, destination) {
                // A process on the file server itself can use RENAME_NOREPLACE, and so takes no lock.
                Err(error) if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists) => {}
                result => return Ok(result?),
            }
        }
        let is_marked_corrupt = self.corrupt_outputs.lock().contains(id);
        if !is_marked_corrupt
            && scan::hash_directory(destination, Origin::Stored)
                .is_ok_and(|existing| existing.compute_digest() == tree.tree().compute_digest())
        {
            // An interrupted collector may have made the directories writable.
            return make_subdirectories_read_only(destination, tree);
        }
        self.replace_directory(staged_directory, destination)
    }

    fn replace_directory(&self, staged_directory: &Path, destination: &Path) -> Result<()> {
        if !destination.is_symlink() {
            filesystem::set_mode(destination, 0o755)?;
        }
        match renameat2(AT_FDCWD, staged_directory, AT_FDCWD, destination, RenameFlags::RENAME_EXCHANGE) {
            // Overlayfs cannot move a directory of its lower layer.
            Err(Errno::EXDEV) => {
                filesystem::remove_tree(destination)?;
                Ok(fs_err::rename(staged_directory, destination)?)
            }
            // A crash between the two renames leaves no directory, so the output counts as missing.
            Err(errno) if is_unsupported(errno) => {
                let removal_directory = self.context.scratch.create_directory()?;
                fs_err::rename(destination, removal_directory.join("replaced"))?;
                Ok(fs_err::rename(staged_directory, destination)?)
            }
            result => Ok(result?),
        }
    }
}

/// NFS, 9p and ZFS before 2.2 reject the flags of `renameat2` with EINVAL. Some sandboxes lack the system call.
fn is_unsupported(errno: Errno) -> bool {
    matches!(errno, Errno::EINVAL | Errno::ENOSYS | Errno::EOPNOTSUPP)
}

fn link_or_copy(source: &Path, destination: &Path, blob: &Blob) -> Result<()> {
    match fs_err::hard_link(source, destination) {
        Err(error) if error.kind() == ErrorKind::TooManyLinks => {
            fs_err::copy(source, destination)?;
            files::make_read_only(destination, blob.executable)
        }
        result => Ok(result?),
    }
}

fn make_subdirectories_read_only(root: &Path, tree: &StagedTree) -> Result<()> {
    tree.list_directory_paths(root).try_for_each(|directory| files::make_read_only(&directory, true))
}

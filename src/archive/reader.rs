//! Reads a tar stream into a staged tree. File contents go to a staging directory, never to their own paths.

use super::{
    compression::peek_prefix,
    members::{MemberKind, MemberReader},
};
use crate::{
    model::{Blob, TreeError, TreePath, limits},
    store::{StagedTree, StagingDirectory},
};
use anyhow::{Context, Result, bail, ensure};
use std::{collections::BTreeMap, ffi::OsString, io::Read, os::unix::ffi::OsStringExt, path::PathBuf};

const APPLE_DOUBLE_PREFIX: &[u8] = b"._";
const APPLE_DOUBLE_MAGIC: &[u8] = b"\x00\x05\x16\x07";

#[derive(Clone)]
enum Entry {
    Directory,
    File((Blob, PathBuf)),
    Symlink(PathBuf),
    /// A hard link whose target is absent or was not selected.
    UnresolvedHardLink(TreePath),
}

#[derive(Clone, Copy, PartialEq)]
enum TopLevelKind {
    Directory,
    /// The file `._NAME`, in which macOS archives the extended attributes of `NAME`.
    AppleDouble,
    Other,
}

/// The entries of a tar archive. A later entry replaces an earlier one with the same path.
#[derive(Default)]
pub struct TarContents {
    entries: BTreeMap<TreePath, Entry>,
    /// Includes the members that were not selected.
    top_level: BTreeMap<TreePath, TopLevelKind>,
}

/// Reads `stream` up to its end-of-archive marker. `select_member` receives the path and size of each member before
/// its contents are read. It returns whether to keep the member, or an error to abort.
pub fn read_tar(
    stream: &mut dyn Read,
    staging: &StagingDirectory,
    select_member: impl Fn(&TreePath, u64) -> Result<bool>,
) -> Result<TarContents> {
    let mut contents = TarContents::default();
    let mut reader = MemberReader::new(stream);
    while let Some(mut member) = reader.read_member()? {
        if matches!(member.kind, MemberKind::VolumeLabel) {
            continue;
        }
        let path = TreePath::new(&member.path)?;
        if path.is_root() {
            ensure!(matches!(member.kind, MemberKind::Directory), "the archive's root entry is not a directory");
            continue;
        }
        let peek_length = if path.as_bytes().starts_with(APPLE_DOUBLE_PREFIX) { APPLE_DOUBLE_MAGIC.len() } else { 0 };
        let (magic, mut data) = peek_prefix(reader.open_contents(&mut member), peek_length)?;
        contents.record_top_level(&path, &member.kind, &magic)?;
        if !select_member(&path, member.size)? {
            continue;
        }
        let entry = match member.kind {
            MemberKind::Directory => Entry::Directory,
            MemberKind::Symlink(target) => Entry::Symlink(OsString::from_vec(target).into()),
            MemberKind::HardLink(target) => {
                contents.resolve_hard_link(&target).with_context(|| format!("invalid hard link `{path}`"))?
            }
            MemberKind::File { executable } => {
                let (blob, staged_path) = staging.write_file(&mut data, executable)?;
                ensure!(blob.size == member.size, "the archive is truncated inside `{path}`");
                Entry::File((blob, staged_path))
            }
            MemberKind::Special | MemberKind::VolumeLabel => {
                bail!("`{path}` is a device or FIFO, which the store does not support")
            }
        };
        contents.insert_entry(path, entry)?;
    }
    Ok(contents)
}

impl TarContents {
    fn record_top_level(&mut self, path: &TreePath, kind: &MemberKind, magic: &[u8]) -> Result<()> {
        ensure!(self.top_level.len() < limits::MAX_TREE_ENTRIES, TreeError::TooManyEntries);
        let (name, subpath) = path.split_first_component();
        let top_level_kind = self.top_level.entry(name).or_insert(TopLevelKind::Directory);
        if subpath.is_root() {
            *top_level_kind = match kind {
                MemberKind::Directory => TopLevelKind::Directory,
                MemberKind::File { .. } if magic == APPLE_DOUBLE_MAGIC => TopLevelKind::AppleDouble,
                _ => TopLevelKind::Other,
            };
        }
        Ok(())
    }

    fn resolve_hard_link(&self, target: &[u8]) -> Result<Entry> {
        let target = TreePath::new(target)?;
        match self.entries.get(&target) {
            Some(Entry::Directory) => bail!("its target `{target}` is a directory"),
            Some(entry) => Ok(entry.clone()),
            None => Ok(Entry::UnresolvedHardLink(target)),
        }
    }

    fn insert_entry(&mut self, path: TreePath, entry: Entry) -> Result<()> {
        ensure!(self.entries.len() < limits::MAX_TREE_ENTRIES, TreeError::TooManyEntries);
        // GNU tar writes such a descendant through the symlink or fails on it. Either way it does not end up in the
        // directory that replaces its parent.
        if matches!(entry, Entry::Directory)
            && self.entries.get(&path).is_some_and(|previous| !matches!(previous, Entry::Directory))
            && let Some(child) = self.find_descendant(&path)
        {
            bail!(TreeError::NotADirectory { child: child.clone(), parent: path });
        }
        self.entries.insert(path, entry);
        Ok(())
    }

    fn find_descendant(&self, path: &TreePath) -> Option<&TreePath> {
        let successors = self.entries.range(path..).map(|(candidate, _)| candidate);
        successors
            .take_while(|candidate| candidate.as_bytes().starts_with(path.as_bytes()))
            .find(|candidate| candidate.as_bytes().get(path.as_bytes().len()) == Some(&b'/'))
    }

    /// Returns the directory that contains every member, apart from the AppleDouble files of that directory and of
    /// the root.
    pub(super) fn find_single_top_directory(&self) -> Option<TreePath> {
        let (directory, _) = self.top_level.iter().find(|(_, kind)| **kind == TopLevelKind::Directory)?;
        let is_directory_metadata = |name: &TreePath, kind: TopLevelKind| {
            let subject = name.as_bytes().trim_prefix(APPLE_DOUBLE_PREFIX);
            kind == TopLevelKind::AppleDouble && (subject == directory.as_bytes() || subject == b".")
        };
        let is_single =
            self.top_level.iter().all(|(name, &kind)| name == directory || is_directory_metadata(name, kind));
        is_single.then(|| directory.clone())
    }

    /// `map_path` returns the path of an entry in the tree, or `None` to omit the entry.
    pub fn into_staged_tree(self, map_path: impl Fn(TreePath) -> Option<TreePath>) -> Result<StagedTree> {
        let mut tree = StagedTree::default();
        for (path, entry) in self.entries {
            let Some(path) = map_path(path) else { continue };
            match entry {
                Entry::Directory => tree.add_directory(path)?,
                Entry::File(file) => tree.add_file(path, file)?,
                Entry::Symlink(target) => tree.add_link(path, target)?,
                Entry::UnresolvedHardLink(target) => {
                    bail!("`{path}` is a hard link to `{target}`, which is missing or excluded")
                }
            }
        }
        Ok(tree)
    }
}

//! Reads a root file system from a tar archive. The first pass lists the members and the second copies the selected
//! ones, so that no other file, such as `/etc/shadow`, is ever written to disk.

use super::{
    cmake,
    index::{Entry, RootIndex},
    selection::select_entries,
};
use crate::{
    archive::{MemberKind, visit_members},
    model::{Diagnostic, TreeError, TreePath, limits},
    store::{StagedTree, StagingDirectory},
};
use anyhow::{Result, bail, ensure};
use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// A file is identified by the position of the member that has its contents.
type MemberIndex = usize;

#[derive(Default)]
struct Listing {
    entries: BTreeMap<PathBuf, Entry<MemberIndex>>,
    cmake_references: HashMap<MemberIndex, Vec<PathBuf>>,
}

pub fn stage_archive(archive: &Path, staging: &StagingDirectory) -> Result<StagedTree> {
    let listing = list_members(archive)?;
    let root = find_root_directory(&listing.entries)?;
    let mut index = RootIndex::new();
    for (path, entry) in listing.entries {
        if let Ok(path) = path.strip_prefix(&root) {
            index.insert(path, entry);
        }
    }
    let selection =
        select_entries(&index, |member| Ok(listing.cmake_references.get(member).cloned().unwrap_or_default()))?;
    let mut tree = selection.stage_structure(staging)?;
    let mut paths_by_member: HashMap<_, Vec<_>> = HashMap::new();
    for (path, member_index) in selection.files {
        paths_by_member.entry(member_index).or_default().push(path);
    }
    visit_members(&mut fs_err::File::open(archive)?, |member_index, member, contents| {
        if let MemberKind::File { executable } = member.kind
            && let Some(paths) = paths_by_member.remove(&member_index)
        {
            let file = staging.write_file(contents, executable)?;
            paths.into_iter().try_for_each(|path| tree.add_file(path, file.clone()))?;
        }
        Ok(())
    })?;
    Ok(tree)
}

fn list_members(archive: &Path) -> Result<Listing> {
    let mut listing = Listing::default();
    visit_members(&mut fs_err::File::open(archive)?, |member_index, member, contents| {
        ensure!(member_index < limits::MAX_TREE_ENTRIES, TreeError::TooManyEntries);
        let path = parse_member_path(&member.path)?;
        let entry = match &member.kind {
            MemberKind::Directory => Some(Entry::Directory),
            MemberKind::Symlink(target) => Some(Entry::Link(OsStr::from_bytes(target).into())),
            MemberKind::HardLink(target) => listing.entries.get(&parse_member_path(target)?).cloned(),
            MemberKind::File { .. } => {
                if cmake::is_package_file(&path) {
                    listing.cmake_references.insert(member_index, cmake::read_references(contents)?);
                }
                Some(Entry::File(member_index))
            }
            MemberKind::Special | MemberKind::VolumeLabel => None,
        };
        // macOS archives the extended attributes of `NAME` as the file `._NAME`.
        let is_apple_double = path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"._"));
        listing.entries.extend(entry.filter(|_| !is_apple_double).map(|entry| (path, entry)));
        Ok(())
    })?;
    Ok(listing)
}

/// As in GNU tar, an absolute path is relative to the archive's root.
fn parse_member_path(path: &[u8]) -> Result<PathBuf> {
    let slash_count = path.iter().take_while(|&&byte| byte == b'/').count();
    Ok(TreePath::new(&path[slash_count..])?.as_path().to_owned())
}

/// Returns the directory that corresponds to `/`: the outermost one with libc's headers.
fn find_root_directory(entries: &BTreeMap<PathBuf, Entry<MemberIndex>>) -> Result<PathBuf> {
    // A device may have the headers only in a container or a chroot, which is not its root.
    if entries.keys().any(|path| path.starts_with("usr/lib")) {
        return Ok(PathBuf::new());
    }
    for header in ["usr/include/stdio.h", "include/stdio.h"].map(Path::new) {
        let headers = entries.keys().filter(|path| path.ends_with(header));
        let mut roots: Vec<_> = headers.filter_map(|path| path.ancestors().nth(header.iter().count())).collect();
        // A Yocto SDK has a second sysroot, such as x86_64-pokysdk-linux, for its own programs.
        roots.retain(|root| !root.as_os_str().as_bytes().ends_with(b"sdk-linux"));
        roots.sort_by_key(|root| root.iter().count());
        match roots[..] {
            [] => {}
            [first, second, ..] if first.iter().count() == second.iter().count() => {
                let message = format!("it has several sysroots: {} and {}", first.display(), second.display());
                bail!(Diagnostic::input(message).hint("extract the archive, and set `sysroot` to one of them"));
            }
            [root, ..] => return Ok(root.to_owned()),
        }
    }
    Ok(PathBuf::new())
}

//! The entries of a root file system in the merged-`/usr` layout, whichever layout it has itself.

use super::policy::{ALTERNATIVES_DIRECTORY, is_merged_into_usr, is_storable};
use crate::model::limits::MAX_SYMLINK_TRAVERSALS;
use std::{
    collections::BTreeMap,
    ops::Bound,
    path::{Component, Path, PathBuf},
};

/// `F` locates a file's contents.
#[derive(Clone)]
pub enum Entry<F> {
    Directory,
    File(F),
    Link(PathBuf),
}

/// Paths and link targets are relative to the root.
pub struct RootIndex<F> {
    entries: BTreeMap<PathBuf, Entry<F>>,
}

/// Maps `lib/x` to `usr/lib/x`, and likewise for the other merged directories.
pub fn merge_into_usr(path: &Path) -> PathBuf {
    if is_merged_into_usr(path) { Path::new("usr").join(path) } else { path.to_owned() }
}

/// Whether the index keeps `path`, which is in the root's own layout. Only symlinks are kept in `/etc/alternatives`.
pub fn is_indexed(path: &Path) -> bool {
    let alternatives = Path::new(ALTERNATIVES_DIRECTORY);
    is_storable(&merge_into_usr(path)) || alternatives.starts_with(path) || path.parent() == Some(alternatives)
}

impl<F> RootIndex<F> {
    pub fn new() -> Self {
        Self { entries: BTreeMap::new() }
    }

    /// Adds an entry at its `original_path`. Of two entries at one path, a directory takes precedence over a file, a
    /// file over a symlink, and otherwise the later over the earlier.
    pub fn insert(&mut self, original_path: &Path, mut entry: Entry<F>) {
        let path = merge_into_usr(original_path);
        if let Entry::Link(target) = &mut entry {
            *target = make_relative_to_root(original_path, target);
            if merge_into_usr(target) == path {
                return;
            }
        } else if !is_storable(&path) {
            return;
        }
        let get_precedence = |entry: &Entry<F>| match entry {
            Entry::Link(_) => 0,
            Entry::File(_) => 1,
            Entry::Directory => 2,
        };
        let existing_precedence = self.entries.get(&path).map_or(0, get_precedence);
        if !is_indexed(original_path) || existing_precedence > get_precedence(&entry) {
            return;
        }
        for ancestor in path.ancestors().skip(1).take_while(|ancestor| !ancestor.as_os_str().is_empty()) {
            if matches!(self.entries.insert(ancestor.to_owned(), Entry::Directory), Some(Entry::Directory)) {
                break;
            }
        }
        self.entries.insert(path, entry);
    }

    pub fn get(&self, path: &Path) -> Option<&Entry<F>> {
        self.entries.get(path)
    }

    pub fn list_descendants(&self, directory: &Path) -> impl Iterator<Item = (&PathBuf, &Entry<F>)> {
        let successors = self.entries.range::<Path, _>((Bound::Excluded(directory), Bound::Unbounded));
        successors.take_while(move |(path, _)| path.starts_with(directory))
    }

    /// Follows every symlink in `path` as the target's kernel would. Returns `None` if one dangles or loops.
    pub fn resolve_path(&self, path: &Path) -> Option<PathBuf> {
        let mut resolved = PathBuf::new();
        let mut pending_components: Vec<_> = path.components().rev().collect();
        let mut traversal_count = 0;
        while let Some(component) = pending_components.pop() {
            match component {
                Component::Normal(name) => resolved = merge_into_usr(&resolved.join(name)),
                Component::ParentDir => {
                    resolved.pop();
                    continue;
                }
                _ => continue,
            }
            if let Entry::Link(target) = self.entries.get(&resolved)? {
                traversal_count += 1;
                if traversal_count > MAX_SYMLINK_TRAVERSALS {
                    return None;
                }
                resolved.clear();
                pending_components.extend(target.components().rev());
            }
        }
        Some(resolved)
    }
}

/// Leading `..` components are resolved here, because merging into `usr` changes the depth of `link`.
fn make_relative_to_root(link: &Path, target: &Path) -> PathBuf {
    let mut directory = link.parent().map_or_default(Path::to_owned);
    let mut components = target.components().peekable();
    while let Some(component) = components.next_if(|component| !matches!(component, Component::Normal(_))) {
        match component {
            Component::RootDir => directory.clear(),
            Component::ParentDir => drop(directory.pop()),
            _ => {}
        }
    }
    directory.extend(components);
    directory
}

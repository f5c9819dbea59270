//! The built-in definitions: those embedded in the binary, or a directory that replaces them.

use crate::{
    model::TreePath,
    store::scan::{self, EntryKind, Origin},
};
use anyhow::Result;
use include_dir::{Dir, DirEntry, include_dir};
use std::{borrow::Cow, collections::BTreeMap, path::Path};

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/defs");

pub type FileContent = Cow<'static, [u8]>;

pub enum BuiltinFiles {
    Embedded,
    /// The files of the `builtin_defs` setting, by relative path.
    Loaded(BTreeMap<String, Vec<u8>>),
}

#[derive(Clone)]
pub enum BuiltinEntry {
    File(FileContent),
    Directory,
}

impl BuiltinFiles {
    pub fn load_directory(root: &Path) -> Result<Self> {
        let read_file =
            |path: TreePath| Ok((path.as_path().to_string_lossy().into_owned(), fs_err::read(root.join(&path))?));
        let entries = scan::list_entries(root, Origin::Stored)?.into_iter();
        let files = entries.filter(|(_, kind)| !matches!(kind, EntryKind::Directory)).map(|(path, _)| read_file(path));
        Ok(Self::Loaded(files.collect::<Result<_>>()?))
    }

    /// The root directory is not an entry.
    pub fn find_entry(&self, path: &str) -> Option<BuiltinEntry> {
        match self {
            Self::Embedded => find_embedded_entry(path).map(|entry| match entry {
                DirEntry::File(file) => BuiltinEntry::File(file.contents().into()),
                DirEntry::Dir(_) => BuiltinEntry::Directory,
            }),
            Self::Loaded(files) => {
                if let Some(bytes) = files.get(path) {
                    return Some(BuiltinEntry::File(bytes.clone().into()));
                }
                let prefix = format!("{path}/");
                files.keys().any(|file| file.starts_with(&prefix)).then_some(BuiltinEntry::Directory)
            }
        }
    }

    /// Lists the files under `directory`, with paths relative to it. The empty string is the root.
    pub fn list_files(&self, directory: &str) -> Vec<(String, FileContent)> {
        let relativise = |path: &Path| Some(path.strip_prefix(directory).ok()?.to_string_lossy().into_owned());
        match self {
            Self::Embedded => {
                let root = find_embedded_entry(directory).and_then(DirEntry::as_dir).unwrap_or(&EMBEDDED);
                let files = list_embedded_files(root).into_iter();
                files.filter_map(|file| Some((relativise(file.path())?, file.contents().into()))).collect()
            }
            Self::Loaded(files) => files
                .iter()
                .filter_map(|(path, bytes)| Some((relativise(path.as_ref())?, bytes.clone().into())))
                .collect(),
        }
    }
}

/// Descends along `path`. `Dir::get_entry` would search every directory.
fn find_embedded_entry(path: &str) -> Option<&'static DirEntry<'static>> {
    let find_child = |directory: &Dir<'static>, path: &str| {
        directory.entries().iter().find(|entry| entry.path().as_os_str() == path)
    };
    let mut ancestors = path.match_indices('/').map(|(index, _)| &path[..index]);
    let parent = ancestors.try_fold(&EMBEDDED, |directory, ancestor| find_child(directory, ancestor)?.as_dir())?;
    find_child(parent, path)
}

fn list_embedded_files(directory: &'static Dir<'static>) -> Vec<&'static include_dir::File<'static>> {
    directory.files().chain(directory.dirs().flat_map(list_embedded_files)).collect()
}

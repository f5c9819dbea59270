//! Resolves paths in `defs/`. A user's file takes precedence over the built-in file with the same path.

use super::{
    builtin_files::{BuiltinEntry, BuiltinFiles},
    fingerprint::FileFingerprint,
};
use crate::{
    filesystem,
    model::{Diagnostic, Hash, limits},
};
use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
};

const BUILTIN_PREFIX: &str = "@tcstore//";

/// A file or directory of the definitions.
#[derive(Clone)]
pub struct Entry {
    /// Relative to the root of `defs/`.
    pub path: String,
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Origin {
    User(PathBuf),
    /// A user's path that cannot be examined. It still hides the built-in file, and every use of it is an error.
    Unreadable {
        path: PathBuf,
        cause: String,
    },
    Builtin(BuiltinEntry),
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Origin::User(path) | Origin::Unreadable { path, .. } => path.display().fmt(f),
            Origin::Builtin(_) => write!(f, "{BUILTIN_PREFIX}{}", self.path),
        }
    }
}

impl Entry {
    pub fn parse_toml<T: DeserializeOwned>(&self) -> Result<T> {
        filesystem::parse_toml(self, &self.read_text()?)
    }

    pub fn read_text(&self) -> Result<String> {
        self.ensure_readable()?;
        let text = match &self.origin {
            Origin::User(path) => filesystem::read_text(path)?,
            Origin::Builtin(BuiltinEntry::File(bytes)) => str::from_utf8(bytes).ok().map(str::to_owned),
            Origin::Builtin(BuiltinEntry::Directory) | Origin::Unreadable { .. } => None,
        };
        text.with_context(|| format!("{self} is not a text file"))
    }

    pub fn ensure_readable(&self) -> Result<()> {
        if let Origin::Unreadable { cause, .. } = &self.origin {
            bail!(
                Diagnostic::input(format!("cannot read {self}: {cause}")).hint("make the path readable, or remove it")
            );
        }
        Ok(())
    }
}

pub struct Overlay {
    pub user_directory: Option<PathBuf>,
    pub builtin: BuiltinFiles,
    /// Every path that was looked up, relative to `user_directory`. A path may start with `..`.
    fingerprints: RefCell<BTreeMap<String, FileFingerprint>>,
}

impl Overlay {
    pub fn new(user_directory: Option<PathBuf>) -> Self {
        Self { user_directory, builtin: BuiltinFiles::Embedded, fingerprints: RefCell::default() }
    }

    pub fn clone_fingerprints(&self) -> BTreeMap<String, FileFingerprint> {
        self.fingerprints.borrow().clone()
    }

    /// Lists the user's files and directories that lookups have found, relative to `user_directory`.
    pub fn list_used_paths(&self) -> BTreeSet<String> {
        let fingerprints = self.fingerprints.borrow();
        let existing = fingerprints.iter().filter(|(_, fingerprint)| {
            matches!(fingerprint, FileFingerprint::File { .. } | FileFingerprint::Uncacheable)
        });
        existing.map(|(path, _)| normalise_path(path)).collect()
    }

    pub fn find_builtin(&self, path: &str) -> Option<Entry> {
        self.builtin.find_entry(path).map(|entry| Entry { path: path.to_owned(), origin: Origin::Builtin(entry) })
    }

    /// Returns the built-in entry only if the user certainly has nothing at `path`.
    pub fn find(&self, path: &str) -> Option<Entry> {
        let Some(user_directory) = &self.user_directory else { return self.find_builtin(path) };
        let relative_path = path.trim_start_matches('/');
        let user_path = user_directory.join(relative_path);
        let mut fingerprints = self.fingerprints.borrow_mut();
        let origin =
            match fingerprints.entry(relative_path.into()).or_insert_with(|| FileFingerprint::compute(&user_path)) {
                FileFingerprint::Absent => return self.find_builtin(path),
                FileFingerprint::Unreadable(cause) => Origin::Unreadable { path: user_path, cause: cause.clone() },
                FileFingerprint::File { .. } | FileFingerprint::Uncacheable => Origin::User(user_path),
            };
        Some(Entry { path: path.to_owned(), origin })
    }

    /// Resolves a `reference` in the file `referrer`. `@tcstore//x` is the built-in `x`, `//x` is relative to the root,
    /// and anything else is relative to the directory of `referrer`.
    pub fn resolve(&self, referrer: &str, reference: &str) -> Result<Entry> {
        let entry = if let Some(path) = reference.strip_prefix(BUILTIN_PREFIX) {
            self.find_builtin(&normalise_path(path))
        } else if let Some(path) = reference.strip_prefix("//") {
            self.find(&normalise_path(path))
        } else if reference.starts_with('/') {
            bail!(Diagnostic::input(format!(
                "`{reference}` is absolute; use a path relative to the directory of {referrer}"
            )));
        } else {
            let directory = referrer.rsplit_once('/').map_or("", |(directory, _)| directory);
            self.find(&normalise_path(&format!("{directory}/{}", reference.trim_start_matches(':'))))
        };
        let entry = entry.ok_or_else(|| {
            Diagnostic::input(format!(
                "`{reference}` does not exist; paths are relative to the directory of {referrer}, or with // to defs/"
            ))
        })?;
        entry.ensure_readable()?;
        Ok(entry)
    }

    /// Returns the path of the sysroot `reference`, which is absolute or relative to `user_directory`. It gets no
    /// fingerprint: the planner reads it on every run, so a cached evaluation stays valid when it changes.
    pub fn locate_sysroot(&self, reference: &str) -> PathBuf {
        match self.find(&format_bundled_sysroot_path(reference)).map(|entry| entry.origin) {
            Some(Origin::User(path) | Origin::Unreadable { path, .. }) => path,
            _ => self.user_directory.clone().unwrap_or_default().join(reference),
        }
    }

    /// Lists the paths of all built-in and user's files.
    pub fn list_paths(&self) -> Result<BTreeSet<String>> {
        let mut paths = self.builtin.list_files("").into_iter().map(|(path, _)| path).collect();
        if let Some(directory) = &self.user_directory {
            collect_user_paths(directory, "", &mut paths).map_err(Diagnostic::input)?;
        }
        Ok(paths)
    }
}

/// Returns the path, relative to `defs/`, of the copy that replaces the sysroot `reference` in a source bundle.
pub fn format_bundled_sysroot_path(reference: &str) -> String {
    format!(".sysroots/{}", &Hash::of(reference.as_bytes()).to_string()[..16])
}

fn collect_user_paths(directory: &Path, prefix: &str, paths: &mut BTreeSet<String>) -> Result<()> {
    for entry in fs_err::read_dir(directory)? {
        let entry = entry?;
        // Hidden names include editors' lock and swap files.
        let Some(name) = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.')) else { continue };
        if !entry.file_type()?.is_dir() {
            paths.insert(format!("{prefix}{name}"));
        } else if prefix.len() < limits::MAX_PATH_BYTES {
            collect_user_paths(&entry.path(), &format!("{prefix}{name}/"), paths)?;
        }
    }
    Ok(())
}

/// Keeps leading `..` components, with which a recipe refers to the project around its `defs/`.
pub fn normalise_path(path: &str) -> String {
    let mut components = Vec::new();
    for component in path.split('/').filter(|component| !matches!(*component, "" | ".")) {
        if component == ".." && components.last().is_some_and(|last| *last != "..") {
            components.pop();
        } else {
            components.push(component);
        }
    }
    components.join("/")
}

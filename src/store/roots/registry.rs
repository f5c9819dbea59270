//! Adds, lists and removes roots.

use super::{
    entry::{Root, RootEntry, RootOwner},
    link::{normalise_link_path, replace_link},
};
use crate::{
    filesystem,
    model::{Diagnostic, Hash, Key, OutputId},
    store::{
        context::StoreContext,
        layout::Directory,
        lock_file::{GlobalLock, LockMode},
        publish::FileRole,
    },
};
use anyhow::{Result, bail};
use std::{
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

const TEMPORARY_LINK_EXTENSION: &str = "tcstore-new";

#[derive(Clone, Copy)]
pub struct GcRoots<'a> {
    pub(in crate::store) context: &'a StoreContext,
}

impl GcRoots<'_> {
    /// Lists the live roots, sorted by link. Fails if the file of any root cannot be read.
    pub fn list_entries(&self) -> Result<Vec<RootEntry>> {
        let mut entries = self.read_live_entries()?;
        // After the store is moved, one link has a file for the old path and one for the new.
        entries.sort_by(|a, b| (&a.root.link, &a.root.output).cmp(&(&b.root.link, &b.root.output)));
        entries.dedup_by(|a, b| a.root.link == b.root.link && a.root.output == b.root.output);
        Ok(entries)
    }

    /// Like [`Self::list_entries`], but only the roots whose `output` is the result of their `attr`. That excludes the
    /// download sets of `fetch` and `import`.
    pub fn list_roots(&self) -> Result<Vec<Root>> {
        let entries = self.list_entries()?;
        Ok(entries.into_iter().filter(|entry| !entry.is_download_set()).map(|entry| entry.root).collect())
    }

    pub(in crate::store) fn read_live_entries(&self) -> Result<Vec<RootEntry>> {
        let mut entries = self.read_files()?.into_iter().map(|(_, entry)| entry).collect::<Result<Vec<_>>>()?;
        entries.retain(RootEntry::is_live);
        Ok(entries)
    }

    /// Returns the path and content of each file in `roots/`, whether or not its root is live.
    pub(in crate::store) fn read_files(&self) -> Result<Vec<(PathBuf, Result<RootEntry>)>> {
        let layout = &self.context.layout;
        let mut files = Vec::new();
        // A missing directory is an error here, since the collector would otherwise remove everything.
        for directory_entry in fs_err::read_dir(layout.directory_path(Directory::Roots))? {
            let path = directory_entry?.path();
            if path.extension().is_some_and(|extension| extension == "json")
                && let Some(entry) = RootEntry::read(layout, &path).transpose()
            {
                files.push((path, entry));
            }
        }
        Ok(files)
    }

    /// Flushes the store, registers `roots` and points their links at their outputs, which must be leased. With a
    /// read-only store it only creates the links.
    pub fn add_roots(&self, roots: &[Root]) -> Result<()> {
        if !self.context.access.is_writable() {
            return roots.iter().filter(|root| !self.is_linked(root)).try_for_each(|root| self.create_link(root));
        }
        let create_entry = |root: &Root| {
            let mount_point = root.link.parent().and_then(filesystem::find_mount_point).map(Path::to_owned);
            RootEntry { root: root.clone(), owner: None, mount_point }
        };
        self.register_entries(&roots.iter().map(create_entry).collect::<Vec<_>>())
    }

    /// Like [`Self::add_roots`], but with a link inside the store instead of `root.link`. The root replaces the last
    /// one with the same `owner`, `attr` and `defs`. Does nothing in a read-only store.
    pub fn add_internal_root(&self, mut root: Root, owner: RootOwner) -> Result<()> {
        if !self.context.access.is_writable() {
            return Ok(());
        }
        root.link = owner.compute_link_path(&self.context.layout, &root);
        if root.link.to_str().is_none() {
            let message = format!("cannot record the root {}: its path is not UTF-8", root.link.display());
            bail!(Diagnostic::input(message).hint("move the store to a UTF-8 path, or pass --no-link"));
        }
        self.register_entries(&[RootEntry { root, owner: Some(owner), mount_point: None }])
    }

    /// Adds an internal root that keeps all `downloads`, even from a collection with `runtime_only`.
    pub fn add_download_root(
        &self,
        attr: &str,
        defs: Option<PathBuf>,
        downloads: &[(Key, OutputId)],
        owner: RootOwner,
    ) -> Result<()> {
        let Some((_, output)) = downloads.first() else { return Ok(()) };
        let keys = downloads.iter().map(|(key, _)| *key).collect();
        let root = Root { link: PathBuf::new(), attr: attr.into(), defs, output: output.clone(), keys };
        self.add_internal_root(root, owner)
    }

    fn register_entries(&self, entries: &[RootEntry]) -> Result<()> {
        let layout = &self.context.layout;
        let _roots_guard = self.context.lock_file.acquire_guard(GlobalLock::Roots.byte(), LockMode::Shared)?;
        for entry in entries {
            let path = layout.entry_path(Directory::Roots, entry.compute_file_name());
            let content = filesystem::to_json(entry)?;
            if filesystem::ignore_not_found(fs_err::read(&path))?.as_ref() != Some(&content) {
                self.context.queue_file(path, content, FileRole::Other)?;
            }
        }
        self.context.flush()?;
        let unlinked: Vec<_> = entries.iter().filter(|entry| !self.is_linked(&entry.root)).collect();
        if unlinked.is_empty() {
            return Ok(());
        }
        // If a link survived a power failure and its root file did not, the collector would remove the link's target.
        for directory in [Directory::Info, Directory::Records, Directory::Roots] {
            filesystem::sync_directory(&layout.directory_path(directory))?;
        }
        for entry in unlinked {
            let links_directory = layout.directory_path(Directory::Links);
            if entry.owner.is_some() {
                fs_err::create_dir_all(&links_directory)?;
            }
            self.create_link(&entry.root)?;
            // A missing internal link would go undetected, so it must be durable.
            if entry.owner.is_some() {
                filesystem::sync_directory(&links_directory)?;
            }
        }
        Ok(())
    }

    fn is_linked(&self, root: &Root) -> bool {
        root.link.read_link().is_ok_and(|target| target == self.context.layout.output_path(&root.output))
    }

    fn create_link(&self, root: &Root) -> Result<()> {
        let target = self.context.layout.output_path(&root.output);
        let temporary_link = root.link.with_added_extension(TEMPORARY_LINK_EXTENSION);
        if !self.context.access.is_writable() {
            // A reader cannot take an exclusive lock, so each process needs its own temporary name.
            let temporary_link = temporary_link.with_added_extension(std::process::id().to_string());
            return replace_link(&root.link, &target, &temporary_link);
        }
        let link_hash = Hash::of(root.link.as_os_str().as_bytes());
        self.context
            .lock_file
            .with_replacement_lock(&link_hash.0, || replace_link(&root.link, &target, &temporary_link))
    }

    /// Removes the root whose link is `link`, and returns the link's absolute path.
    pub fn remove_root(&self, link: &Path) -> Result<PathBuf> {
        self.context.access.ensure_writable()?;
        let link_path = normalise_link_path(link).unwrap_or_default();
        let mut is_root = false;
        let mut has_link = false;
        for (path, entry) in self.read_files()? {
            let entry = entry?;
            if entry.root.link != link_path || !entry.is_live() {
                continue;
            }
            is_root = true;
            if entry.is_link_present() {
                // The collector removes the root's file.
                has_link = true;
            } else {
                self.context.remove_file(&path)?;
            }
        }
        if !is_root {
            let store = self.context.layout.root().display();
            let diagnostic = Diagnostic::input(format!("{} is not a root of the store {store}", link.display()));
            bail!(diagnostic.hint("`tcstore roots` lists them"));
        }
        if has_link {
            fs_err::remove_file(&link_path)?;
        }
        Ok(link_path)
    }
}

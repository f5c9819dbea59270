//! Selects the entries of a `local` directory.

use super::{
    bundle_marker::read_bundle_omissions,
    gitignore::IgnoreRules,
    own_files::{is_configuration_file, is_created_by_tcstore},
};
use crate::{
    model::{
        Diagnostic, LocalSource, TreeError, TreePath, globs::compile_globs, limits, url_password::contains_url_password,
    },
    store::scan::EntryKind,
};
use anyhow::{Result, bail};
use globset::GlobSet;
use std::{collections::BTreeSet, path::Path};

/// Lists the selected descendants of the directory `source`, sorted by path.
pub fn list_entries(source: &LocalSource) -> Result<Vec<(TreePath, EntryKind)>> {
    let bundle_omissions = read_bundle_omissions(source)?;
    let rules = if bundle_omissions.is_some() { None } else { Some(IgnoreRules::read_inherited(source)?) };
    let mut walker = DirectoryWalker {
        root: &source.path,
        exclude: compile_globs(&source.exclude)?,
        bundle_omissions: bundle_omissions.unwrap_or_default(),
        entries: Vec::new(),
    };
    walker.visit_directory(&TreePath::default(), rules.as_ref())?;
    walker.entries.sort_unstable_by(|left, right| left.0.cmp(&right.0));
    Ok(walker.entries)
}

struct DirectoryWalker<'a> {
    root: &'a Path,
    exclude: GlobSet,
    bundle_omissions: BTreeSet<TreePath>,
    entries: Vec<(TreePath, EntryKind)>,
}

impl DirectoryWalker<'_> {
    /// Adds the selected descendants of `directory`, and returns whether to select `directory` itself. A directory
    /// whose entries are all omitted is omitted too, so that creating `obj/main.o` does not change the tree.
    /// `inherited_rules` is `None` if `.gitignore` files do not apply.
    fn visit_directory(&mut self, directory: &TreePath, inherited_rules: Option<&IgnoreRules>) -> Result<bool> {
        let directory_on_disk = self.root.join(directory);
        let rules = inherited_rules.map(|rules| rules.enter_directory(&directory_on_disk)).transpose()?;
        let initial_count = self.entries.len();
        let mut is_empty = true;
        for entry in fs_err::read_dir(&directory_on_disk)? {
            is_empty = false;
            self.visit_entry(directory, &entry?, rules.as_ref())?;
        }
        Ok(is_empty || self.entries.len() > initial_count)
    }

    fn visit_entry(
        &mut self,
        directory: &TreePath,
        entry: &fs_err::DirEntry,
        rules: Option<&IgnoreRules>,
    ) -> Result<()> {
        let path = TreePath::from_path(&directory.as_path().join(entry.file_name()))?;
        let path_on_disk = entry.path();
        let is_directory = entry.file_type()?.is_dir();
        // `.git` changes when the sources do not.
        if entry.file_name() == ".git"
            || self.exclude.is_match(&path)
            || self.bundle_omissions.contains(&path)
            || rules.is_some_and(|rules| rules.is_ignored(&path_on_disk, is_directory))
        {
            return Ok(());
        }
        let kind = EntryKind::classify(entry, &entry.metadata()?, &path)?;
        if is_created_by_tcstore(&path_on_disk, &kind)? || (is_directory && !self.visit_directory(&path, rules)?) {
            return Ok(());
        }
        if matches!(kind, EntryKind::File { .. })
            && is_configuration_file(&path_on_disk)
            && contains_url_password(&fs_err::read(&path_on_disk)?)
        {
            let message =
                format!("{} contains a URL with a password, which must not be stored", path_on_disk.display());
            bail!(Diagnostic::input(message).hint(format!("pass `exclude = [\"{path}\"]` to `local`")));
        }
        if self.entries.len() >= limits::MAX_TREE_ENTRIES {
            bail!(TreeError::TooManyEntries);
        }
        self.entries.push((path, kind));
        Ok(())
    }
}

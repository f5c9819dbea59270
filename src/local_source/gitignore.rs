//! Applies a project's `.gitignore` files. The user's global ignore file and `.git/info/exclude` are never read,
//! because they differ between the machines that build the project.

use crate::{filesystem, model::LocalSource};
use anyhow::{Context, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::{path::Path, rc::Rc};

/// The `.gitignore` files that apply in one directory, outermost first.
#[derive(Clone, Default)]
pub struct IgnoreRules(Vec<Rc<Gitignore>>);

impl IgnoreRules {
    /// Reads the rules that the directory `source` inherits from its ancestors. The search ends at the root of the
    /// Git repository, or outside a repository at the project directory.
    pub fn read_inherited(source: &LocalSource) -> Result<Self> {
        let repository = source.path.ancestors().find(|directory| is_repository_root(directory));
        let project = source.project_directory.as_deref().filter(|project| source.path.starts_with(project));
        let top = repository.or(project).unwrap_or(&source.path);
        let directories: Vec<_> = source.path.ancestors().take_while(|directory| directory.starts_with(top)).collect();
        let mut rules = Self::default();
        for [child, parent] in directories.array_windows().rev() {
            rules = rules.enter_directory(parent)?;
            // An ignored directory is not part of the repository, and the recipe names it explicitly. Examples are a
            // prebuilt sysroot, and a project below a home directory whose `.gitignore` is `*`.
            if rules.is_ignored(child, true) {
                rules = Self::default();
            }
        }
        Ok(rules)
    }

    /// Returns the rules for the entries of `directory`. As in Git, a nested repository inherits none.
    pub fn enter_directory(&self, directory: &Path) -> Result<Self> {
        let mut rules = if is_repository_root(directory) { Self::default() } else { self.clone() };
        rules.0.extend(read_gitignore(directory)?.map(Rc::new));
        Ok(rules)
    }

    pub fn is_ignored(&self, path: &Path, is_directory: bool) -> bool {
        let mut matches = self.0.iter().rev().map(|gitignore| gitignore.matched(path, is_directory));
        matches.find(|rule| !rule.is_none()).is_some_and(|rule| rule.is_ignore())
    }
}

/// `.git` is a file in a submodule or a worktree.
fn is_repository_root(directory: &Path) -> bool {
    directory.join(".git").exists()
}

fn read_gitignore(directory: &Path) -> Result<Option<Gitignore>> {
    let path = directory.join(".gitignore");
    if !filesystem::ignore_not_found(fs_err::metadata(&path))?.is_some_and(|metadata| metadata.is_file()) {
        return Ok(None);
    }
    let bytes = fs_err::read(&path)?;
    let mut builder = GitignoreBuilder::new(directory);
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
        // As in Git, an invalid pattern matches nothing.
        let _ = builder.add_line(None, &escape_braces(line));
    }
    builder.build().map(Some).with_context(|| format!("cannot compile the patterns of {}", path.display()))
}

/// Braces are literal in Git, but the `ignore` crate reads them as alternatives.
fn escape_braces(pattern: &str) -> String {
    let mut escaped = String::new();
    let mut is_escaped = false;
    for character in pattern.chars() {
        if matches!(character, '{' | '}') && !is_escaped {
            escaped.push('\\');
        }
        is_escaped = character == '\\' && !is_escaped;
        escaped.push(character);
    }
    escaped
}

//! A URL passed to `fetch` may have a password. This module keeps the files that supplied it out of stores and bundles.

use super::loader::Loader;
use crate::{
    filesystem, local_source,
    model::{Diagnostic, LocalSource, url_password::find_url_credentials},
};
use anyhow::{Result, bail};
use std::path::PathBuf;

/// A user's file that evaluation used and that contains the password of a fetched URL.
pub struct PasswordFile {
    /// Canonical.
    pub path: PathBuf,
    /// False if a recipe assembled the URL, so that the password cannot be distinguished from the file's other text.
    pub has_complete_url: bool,
}

/// Lists the passwords of the URLs in `text`.
pub fn list_url_passwords(text: &str) -> impl Iterator<Item = &str> {
    find_url_credentials(text.as_bytes()).map(|credentials| &text[credentials.password])
}

pub fn find_password_files(loader: &Loader) -> Result<Vec<PasswordFile>> {
    let passwords = loader.url_passwords.borrow();
    let Some(directory) = loader.overlay.user_directory.as_ref().filter(|_| !passwords.is_empty()) else {
        return Ok(Vec::new());
    };
    let mut text_files = Vec::new();
    for path in loader.overlay.list_used_paths() {
        let path = fs_err::canonicalize(directory.join(path))?;
        // A file that is not text cannot have supplied a string.
        if path.is_file()
            && let Ok(Some(text)) = filesystem::read_text(&path)
        {
            text_files.push((path, text));
        }
    }
    let mut password_files = Vec::new();
    for password in passwords.iter() {
        let is_in_url = |text: &str| list_url_passwords(text).any(|candidate| candidate == password);
        let has_complete_url = text_files.iter().any(|(_, text)| is_in_url(text));
        for (path, text) in &text_files {
            let contains_password = if has_complete_url { is_in_url(text) } else { text.contains(password) };
            if contains_password {
                password_files.push(PasswordFile { path: path.clone(), has_complete_url });
            }
        }
    }
    Ok(password_files)
}

/// Fails if the tree of `source` includes one of `password_files`.
pub fn check_local_source(source: &LocalSource, password_files: &[PasswordFile]) -> Result<()> {
    for file in password_files {
        let Ok(relative_path) = file.path.strip_prefix(&source.path) else { continue };
        if source.is_file || local_source::list_entries(source)?.iter().any(|(path, _)| path.as_path() == relative_path)
        {
            let message = format!("{} contains the password of a URL, which must not be stored", file.path.display());
            bail!(Diagnostic::input(message).hint("omit the file from `local`, with `exclude` or a .gitignore file"));
        }
    }
    Ok(())
}

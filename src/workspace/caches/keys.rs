//! The user's signing key and list of trusted public keys.

use super::token::read_env_variable;
use crate::{
    cache::{PublicKey, SecretKey},
    filesystem,
    model::Diagnostic,
    store::ensure_outside_store,
    workspace::settings::find_config_directory,
};
use anyhow::{Context, Result};
use std::{
    io::Write,
    path::{Path, PathBuf},
};

const SECRET_KEY_VARIABLE: &str = "TCSTORE_SECRET_KEY";

/// Loads the secret key from `key_path`, or else from `TCSTORE_SECRET_KEY`.
pub fn load_secret_key(key_path: Option<&Path>) -> Result<SecretKey> {
    if let Some(key_path) = key_path {
        return SecretKey::read(key_path);
    }
    let text = read_env_variable(SECRET_KEY_VARIABLE).ok_or_else(|| {
        Diagnostic::input("there is no key to sign with")
            .hint(format!("pass --key FILE or set {SECRET_KEY_VARIABLE}; `tcstore key generate NAME` creates a key"))
    })?;
    SecretKey::parse(&text, SECRET_KEY_VARIABLE)
}

fn get_trusted_keys_path() -> Option<PathBuf> {
    Some(find_config_directory()?.join("trusted-keys"))
}

/// Reads the keys that the user added with `tcstore key trust`.
pub fn read_trusted_keys() -> Result<Vec<PublicKey>> {
    let Some(path) = get_trusted_keys_path() else { return Ok(Vec::new()) };
    let text = filesystem::read_text(&path)?.unwrap_or_default();
    let mut keys = Vec::new();
    for (line, line_number) in text.lines().zip(1..) {
        if !line.trim().is_empty() && !line.starts_with('#') {
            keys.push(line.parse().with_context(|| format!("{}:{line_number}", path.display()))?);
        }
    }
    Ok(keys)
}

/// Appends `key` to the trusted keys file unless it is present, and returns the file's path.
pub fn add_trusted_key(key: &PublicKey) -> Result<PathBuf> {
    let path = get_trusted_keys_path().ok_or_else(|| {
        Diagnostic::input("there is no home directory to store the key in").hint("set TCSTORE_TRUST instead")
    })?;
    if read_trusted_keys()?.contains(key) {
        return Ok(path);
    }
    ensure_outside_store(&path)?;
    if let Some(directory) = path.parent() {
        fs_err::create_dir_all(directory)?;
    }
    let text = filesystem::read_text(&path)?.unwrap_or_default();
    let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let mut file = fs_err::OpenOptions::new().append(true).create(true).open(&path)?;
    file.write_all(format!("{separator}{key}\n").as_bytes())?;
    Ok(path)
}

use crate::{
    cache::{PublicKey, SecretKey},
    model::Name,
    workspace::caches::{add_trusted_key, load_secret_key},
};
use anyhow::Result;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// The result of an operation on a key.
#[derive(Serialize)]
pub struct KeyReport {
    /// The public key.
    pub public_key: PublicKey,
    /// The file that the operation wrote, if any.
    #[serde(skip)]
    pub written_file: Option<PathBuf>,
}

/// Writes a new secret key to `NAME.key` in the working directory.
pub fn generate_key(name: Name) -> Result<KeyReport> {
    let path = PathBuf::from(format!("{name}.key"));
    Ok(KeyReport { public_key: SecretKey::generate(name, &path)?.public_key(), written_file: Some(path) })
}

/// Derives the public key from `secret_key_file`, or else from `TCSTORE_SECRET_KEY`.
pub fn read_public_key(secret_key_file: Option<&Path>) -> Result<KeyReport> {
    Ok(KeyReport { public_key: load_secret_key(secret_key_file)?.public_key(), written_file: None })
}

/// Accepts the signatures of `public_key` in every project of this user.
pub fn trust_key(public_key: &str) -> Result<KeyReport> {
    let public_key = public_key.parse()?;
    Ok(KeyReport { written_file: Some(add_trusted_key(&public_key)?), public_key })
}

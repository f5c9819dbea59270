//! ed25519 keys as text. A public key is `NAME:BASE64`. A secret key has a prefix, so that a
//! misplaced one can be detected and rejected without echoing it.

use crate::{
    filesystem,
    model::{Diagnostic, Name, secret::SECRET_KEY_PREFIX},
    store::ensure_outside_store,
};
use anyhow::{Result, anyhow};
use base64::{Engine, engine::general_purpose::STANDARD};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use std::{fmt, io::Write, os::unix::fs::OpenOptionsExt, path::Path, str::FromStr};

const GENERATE_HINT: &str = "create one with `tcstore key generate NAME`";

/// The name is only a label: equality compares the key bytes.
#[derive(Clone, Debug)]
pub struct PublicKey {
    pub name: Name,
    bytes: [u8; 32],
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

pub(super) fn decode_base64<const N: usize>(text: &str) -> Option<[u8; N]> {
    STANDARD.decode(text).ok()?.try_into().ok()
}

pub(super) fn encode_base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

pub(super) fn generate_random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot get random bytes: {error}"))?;
    Ok(bytes)
}

fn parse_named_key(text: &str) -> Option<(Name, [u8; 32])> {
    let (name, bytes) = text.trim().split_once(':')?;
    Some((name.parse().ok()?, decode_base64(bytes)?))
}

impl FromStr for PublicKey {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let diagnostic = match parse_named_key(text) {
            Some((name, bytes)) => return Ok(Self { name, bytes }),
            None if text.contains(SECRET_KEY_PREFIX) => {
                Diagnostic::input("a secret key was given in place of a public key")
            }
            None => Diagnostic::input(format!("{text:?} is not a public key: expected NAME:BASE64")),
        };
        Err(diagnostic.hint("`tcstore key public FILE` prints the public key of a secret key"))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, encode_base64(&self.bytes))
    }
}

crate::model::serde_as_text!(PublicKey);

impl PublicKey {
    pub(super) fn verify_signature(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        VerifyingKey::from_bytes(&self.bytes)
            .is_ok_and(|key| key.verify_strict(message, &Signature::from_bytes(signature)).is_ok())
    }
}

/// Implements neither `Debug` nor `Display`, so it cannot appear in a message.
pub struct SecretKey {
    name: Name,
    key: SigningKey,
}

impl SecretKey {
    /// Generates a key and writes it to a new file at `path`, with mode 0600.
    pub fn generate(name: Name, path: &Path) -> Result<Self> {
        ensure_outside_store(path)?;
        let seed = generate_random_bytes()?;
        let mut file =
            std::fs::File::options().write(true).create_new(true).mode(0o600).open(path).map_err(|error| {
                Diagnostic::input(format!("cannot create {}: {error}", path.display()))
                    .hint("a key never replaces a file; choose another name or directory")
            })?;
        writeln!(file, "{SECRET_KEY_PREFIX}{name}:{}", encode_base64(&seed))?;
        file.sync_all()?;
        Ok(Self { name, key: SigningKey::from_bytes(&seed) })
    }

    /// `origin` names the source of `text` in error messages.
    pub fn parse(text: &str, origin: impl fmt::Display) -> Result<Self> {
        let (name, seed) =
            text.trim().strip_prefix(SECRET_KEY_PREFIX).and_then(parse_named_key).ok_or_else(|| {
                Diagnostic::input(format!("{origin} does not contain a secret key")).hint(GENERATE_HINT)
            })?;
        Ok(Self { name, key: SigningKey::from_bytes(&seed) })
    }

    pub fn read(path: &Path) -> Result<Self> {
        if path.to_string_lossy().contains(SECRET_KEY_PREFIX) {
            let diagnostic = Diagnostic::input("a secret key was given in place of a key file's path");
            return Err(diagnostic.hint("pass the key itself in TCSTORE_SECRET_KEY").into());
        }
        let text = filesystem::read_text(path)?.ok_or_else(|| {
            Diagnostic::input(format!("the key file {} does not exist", path.display())).hint(GENERATE_HINT)
        })?;
        Self::parse(&text, path.display())
    }

    pub fn public_key(&self) -> PublicKey {
        PublicKey { name: self.name.clone(), bytes: self.key.verifying_key().to_bytes() }
    }

    pub(super) fn sign_message(&self, message: &[u8]) -> [u8; 64] {
        self.key.sign(message).to_bytes()
    }
}

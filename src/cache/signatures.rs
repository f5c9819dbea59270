//! Detached signatures of a record, one per line. Each states whether the signer built the stage or
//! relayed it from a cache, so that a mirror never counts as a second builder.

use super::keys::{PublicKey, SecretKey, decode_base64, encode_base64};
use crate::{
    filesystem,
    model::{Key, Record},
    store::Store,
};
use anyhow::{Context, Result, ensure};
use std::fmt;

/// A line in a signatures file that is uploaded to `tcstore serve`. It makes the upload fail instead of
/// replacing a conflicting record, which may have arrived since the client checked. It is never stored.
pub(super) const NO_REPLACE_LINE: &[u8] = b"no-replace\n";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Built,
    Relayed,
}

impl Role {
    fn as_str(self) -> &'static str {
        match self {
            Self::Built => "built",
            Self::Relayed => "relayed",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Signature {
    role: Role,
    signer: PublicKey,
    bytes: [u8; 64],
}

impl Signature {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(' ');
        let role_name = fields.next()?;
        let role = [Role::Built, Role::Relayed].into_iter().find(|role| role.as_str() == role_name)?;
        let signer = fields.next()?.parse().ok()?;
        let bytes = decode_base64(fields.next()?)?;
        Some(Self { role, signer, bytes })
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {} {}", self.role.as_str(), self.signer, encode_base64(&self.bytes))
    }
}

/// A record with its valid signatures: at most one per key, trusted or not.
#[derive(Clone, Debug)]
pub struct SignedRecord {
    pub record: Record,
    json: Vec<u8>,
    signatures: Vec<Signature>,
}

impl SignedRecord {
    fn new(record: Record) -> Result<Self> {
        Ok(Self { json: filesystem::to_json(&record)?, record, signatures: Vec::new() })
    }

    /// Parses a cache's record file and signatures file for `key`. Invalid signatures are dropped.
    pub(crate) fn parse(key: &Key, record_file: &[u8], signatures_file: &[u8]) -> Result<Self> {
        let record: Record =
            serde_json::from_slice(record_file).ok().context("the file is not a well-formed record")?;
        ensure!(record.key == *key, "record key mismatch: expected {key}, got {}", record.key);
        let mut signed = Self::new(record)?;
        signed.add_signatures(signatures_file);
        Ok(signed)
    }

    /// Signs a record of `store`. A record that came from a cache keeps its existing signatures.
    pub(super) fn sign_record(secret_key: &SecretKey, store: &Store, record: Record) -> Result<Self> {
        let mut signed = Self::new(record)?;
        signed.add_signatures(&store.records().read_signatures(&signed.record.key)?.unwrap_or_default());
        let role = if signed.is_signed() { Role::Relayed } else { Role::Built };
        let bytes = secret_key.sign_message(&signed.build_message(role));
        signed.insert_signature(Signature { role, signer: secret_key.public_key(), bytes });
        Ok(signed)
    }

    fn build_message(&self, role: Role) -> Vec<u8> {
        [b"tcstore ", role.as_str().as_bytes(), b"\n", &self.json].concat()
    }

    /// Adds the lines of `signatures_file` that are valid for this record.
    pub(super) fn add_signatures(&mut self, signatures_file: &[u8]) {
        for signature in String::from_utf8_lossy(signatures_file).lines().filter_map(Signature::parse) {
            if signature.signer.verify_signature(&self.build_message(signature.role), &signature.bytes) {
                self.insert_signature(signature);
            }
        }
    }

    /// For one signer, `built` takes precedence over `relayed`.
    fn insert_signature(&mut self, signature: Signature) {
        match self.signatures.iter_mut().find(|existing| existing.signer == signature.signer) {
            Some(existing) if signature.role == Role::Built => *existing = signature,
            Some(_) => {}
            None => self.signatures.push(signature),
        }
    }

    pub(super) fn is_signed(&self) -> bool {
        !self.signatures.is_empty()
    }

    pub fn signers(&self) -> impl Iterator<Item = &PublicKey> {
        self.signatures.iter().map(|signature| &signature.signer)
    }

    /// Whether this is a different record than `other`, signed by a key that is not in `own_keys`.
    pub(super) fn conflicts_with(&self, other: &Record, own_keys: &[&PublicKey]) -> bool {
        self.record != *other && self.signers().any(|signer| !own_keys.contains(&signer))
    }

    pub(super) fn format_signers(&self) -> String {
        self.signers().map(PublicKey::to_string).collect::<Vec<_>>().join(", ")
    }

    /// The content of the record file.
    pub(super) fn json(&self) -> &[u8] {
        &self.json
    }

    /// Returns the content of the signatures file. The lines are sorted to make it deterministic.
    pub(super) fn encode_signatures(&self) -> Vec<u8> {
        let mut lines: Vec<_> = self.signatures.iter().map(Signature::to_string).collect();
        lines.sort();
        lines.concat().into_bytes()
    }

    /// Queues the record and its signatures for the next commit of `store`.
    pub fn add_to_store(&self, store: &Store) -> Result<()> {
        store.records().add_signatures(&self.record.key, self.encode_signatures())?;
        store.records().add_record(&self.record)
    }
}

/// The signatures that a record needs in order to be accepted.
#[derive(Clone, Debug, Default)]
pub struct TrustPolicy {
    pub keys: Vec<PublicKey>,
    /// If 2 or more, the number of `keys` that must have signed with the role `built`.
    pub builders: usize,
}

impl TrustPolicy {
    pub(super) fn check_signers(&self, signed: &SignedRecord) -> Result<()> {
        ensure!(signed.is_signed(), "the record has no valid signature");
        let trusted: Vec<_> =
            signed.signatures.iter().filter(|signature| self.keys.contains(&signature.signer)).collect();
        ensure!(!trusted.is_empty(), "the record is signed by no trusted key, only by {}", signed.format_signers());
        let builder_count = trusted.iter().filter(|signature| signature.role == Role::Built).count();
        ensure!(
            self.builders <= 1 || builder_count >= self.builders,
            "{} trusted builders must sign it, and {builder_count} did",
            self.builders
        );
        Ok(())
    }
}

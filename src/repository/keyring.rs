//! Verifies the OpenPGP signatures of a repository. The `pgp` crate does the cryptography, and this file decides
//! which keys and signatures are acceptable.

use crate::model::Diagnostic;
use anyhow::{Context, Result, bail, ensure};
use pgp::{
    composed::{CleartextSignedMessage, Deserializable, DetachedSignature, SignedPublicKey, SignedPublicSubKey},
    crypto::hash::HashAlgorithm,
    packet::{Signature, SignatureType, SubpacketData},
    types::{ExpirationDuration, KeyDetails, Tag, Timestamp, VerifyingKey},
};
use std::collections::BTreeSet;

const PUBLIC_KEY_HEADER: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
const STRONG_HASHES: [HashAlgorithm; 6] = [
    HashAlgorithm::Sha224,
    HashAlgorithm::Sha256,
    HashAlgorithm::Sha384,
    HashAlgorithm::Sha512,
    HashAlgorithm::Sha3_256,
    HashAlgorithm::Sha3_512,
];
/// Bounds the time that a response can take to verify.
const MAX_SIGNATURES: usize = 64;

pub struct Keyring {
    file_name: String,
    certificates: Vec<SignedPublicKey>,
}

impl Keyring {
    /// `content` is binary, or has any number of armored blocks.
    pub fn parse(file_name: String, content: &[u8]) -> Result<Self> {
        let certificates = parse_certificates(content).map_err(|error| {
            Diagnostic::input(format!("{file_name} is not an OpenPGP public key: {error:#}"))
                .hint("use the output of `gpg --export KEY`, with or without --armor")
        })?;
        Ok(Self { file_name, certificates })
    }

    /// Returns the signed text of an `InRelease` file.
    pub fn verify_inline_signature(&self, content: &[u8]) -> Result<String> {
        let (message, _) = CleartextSignedMessage::from_armor(content)
            .map_err(|error| anyhow::anyhow!("it is not a signed OpenPGP message: {}", summarise_error(&error)))?;
        let text = message.signed_text();
        self.verify_any_signature(message.signatures(), text.as_bytes())?;
        Ok(text)
    }

    pub fn verify_detached_signature(&self, signature_file: &[u8], content: &[u8]) -> Result<()> {
        let parse = || -> pgp::errors::Result<Vec<_>> {
            let (signatures, _) = DetachedSignature::from_reader_many(signature_file)?;
            signatures.map(|detached| Ok(detached?.signature)).collect()
        };
        let signatures =
            parse().map_err(|error| anyhow::anyhow!("it is not an OpenPGP signature: {}", summarise_error(&error)))?;
        self.verify_any_signature(&signatures, content)
    }

    /// As in apt, one valid signature suffices, and those of other keys are ignored.
    fn verify_any_signature(&self, signatures: &[Signature], content: &[u8]) -> Result<()> {
        ensure!(!signatures.is_empty(), "it has no signature");
        ensure!(signatures.len() <= MAX_SIGNATURES, "it exceeds the limit of {MAX_SIGNATURES} signatures");
        let mut results = Vec::new();
        for signature in signatures {
            for certificate in &self.certificates {
                if is_issuer(&certificate.primary_key, signature) {
                    let validity = check_primary_key(certificate).and_then(check_signing_capability);
                    results.push(self.verify_signature(signature, &certificate.primary_key, content, validity));
                }
                for subkey in certificate.public_subkeys.iter().filter(|subkey| is_issuer(&subkey.key, signature)) {
                    results.push(self.verify_signature(
                        signature,
                        &subkey.key,
                        content,
                        check_subkey(certificate, subkey),
                    ));
                }
                if matches!(results.last(), Some(Ok(()))) {
                    return Ok(());
                }
            }
        }
        results.into_iter().next().unwrap_or_else(|| {
            let issuers = Vec::from_iter(signatures.iter().map(format_issuer).collect::<BTreeSet<_>>());
            bail!("it is signed by {}, which is not in {}", issuers.join(" and "), self.file_name)
        })
    }

    fn verify_signature(
        &self,
        signature: &Signature,
        key: &impl VerifyingKey,
        content: &[u8],
        key_validity: Result<()>,
    ) -> Result<()> {
        let key_name = format!("the key {:X} of {}", key.fingerprint(), self.file_name);
        key_validity.with_context(|| format!("{key_name} is not valid"))?;
        let hash = signature.hash_alg().context("its signature has an unknown version")?;
        ensure!(STRONG_HASHES.contains(&hash), "its signature uses the weak hash {hash}");
        ensure!(signature.verify(key, content).is_ok(), "its content does not match its signature by {key_name}");
        let creation_time = signature.created().context("its signature has no creation time")?;
        check_expiration(creation_time, signature.signature_expiration_time()).context("its signature is not valid")
    }
}

fn parse_certificates(content: &[u8]) -> Result<Vec<SignedPublicKey>> {
    // Only a binary packet starts with a byte that has its high bit set and is not part of a byte order mark.
    let is_binary = content.first().is_some_and(|&byte| (0x80..0xef).contains(&byte));
    let mut blocks = Vec::new();
    if is_binary {
        blocks.push(content.to_vec());
    } else {
        let (text, _, _) = encoding_rs::UTF_8.decode(content);
        ensure!(!text.contains("PRIVATE KEY"), "it has a private key");
        for block in text.split(PUBLIC_KEY_HEADER).skip(1) {
            let lines: Vec<_> = block.lines().map(str::trim).collect();
            blocks.push(format!("{PUBLIC_KEY_HEADER}{}\n", lines.join("\n")).into_bytes());
        }
    }
    let mut certificates = Vec::new();
    for block in &blocks {
        let parsed =
            SignedPublicKey::from_reader_many(&block[..]).and_then(|(keys, _)| keys.collect::<Result<Vec<_>, _>>());
        certificates.extend(parsed.map_err(|error| anyhow::anyhow!(summarise_error(&error)))?);
    }
    ensure!(!certificates.is_empty(), "found no public key");
    Ok(certificates)
}

/// The crate's messages may quote an entire input.
fn summarise_error(error: &pgp::errors::Error) -> String {
    const MAX_CHARACTERS: usize = 80;
    error.to_string().chars().take_while(|c| !c.is_control()).take(MAX_CHARACTERS).collect()
}

fn is_issuer(key: &impl KeyDetails, signature: &Signature) -> bool {
    signature.issuer_fingerprint().contains(&&key.fingerprint())
        || signature.issuer_key_id().contains(&&key.legacy_key_id())
}

fn format_issuer(signature: &Signature) -> String {
    let fingerprint = signature.issuer_fingerprint().first().map(|fingerprint| format!("{fingerprint:X}"));
    let key_id = || signature.issuer_key_id().first().map(hex::encode_upper);
    fingerprint.or_else(key_id).map_or("an unnamed key".into(), |name| format!("the key {name}"))
}

/// Returns the self-signature that describes the primary key, unless the key is revoked or has expired.
fn check_primary_key(certificate: &SignedPublicKey) -> Result<&Signature> {
    let key = &certificate.primary_key;
    let details = &certificate.details;
    let is_revoked = details.revocation_signatures.iter().any(|signature| signature.verify_key(key).is_ok());
    ensure!(!is_revoked, "it is revoked");
    let mut certifications = Vec::new();
    for user in &details.users {
        certifications.extend(user.signatures.iter().filter(|signature| {
            signature.typ() != Some(SignatureType::CertRevocation)
                && signature.verify_certification(key, Tag::UserId, &user.id).is_ok()
        }));
    }
    let certification = certifications.into_iter().max_by_key(|signature| signature.created());
    let direct_signatures = details.direct_signatures.iter().filter(|signature| signature.verify_key(key).is_ok());
    let direct_signature = direct_signatures.max_by_key(|signature| signature.created());
    let self_signature = certification.or(direct_signature).context("it has no valid self-signature")?;
    let lifetime = self_signature.key_expiration_time().or(direct_signature.and_then(Signature::key_expiration_time));
    check_expiration(key.created_at(), lifetime)?;
    Ok(self_signature)
}

fn check_subkey(certificate: &SignedPublicKey, subkey: &SignedPublicSubKey) -> Result<()> {
    check_primary_key(certificate)?;
    let primary_key = &certificate.primary_key;
    let is_authentic = |signature: &&Signature| signature.verify_subkey_binding(primary_key, &subkey.key).is_ok();
    let signatures: Vec<_> = subkey.signatures.iter().filter(is_authentic).collect();
    ensure!(signatures.iter().all(|signature| signature.typ() == Some(SignatureType::SubkeyBinding)), "it is revoked");
    let binding = signatures.into_iter().max_by_key(|signature| signature.created());
    let binding = binding.context("its primary key has not signed it")?;
    let back_signature = binding.embedded_signature();
    ensure!(
        back_signature.is_some_and(|signature| signature.verify_primary_key_binding(&subkey.key, primary_key).is_ok()),
        "it has not signed its primary key"
    );
    check_expiration(subkey.key.created_at(), binding.key_expiration_time())?;
    check_signing_capability(binding)
}

/// A key without flags may be used for any purpose.
fn check_signing_capability(self_signature: &Signature) -> Result<()> {
    let mut subpackets = self_signature.config().into_iter().flat_map(|config| config.hashed_subpackets());
    let has_flags = subpackets.any(|subpacket| matches!(subpacket.data, SubpacketData::KeyFlags(_)));
    ensure!(!has_flags || self_signature.key_flags().sign(), "it is not a signing key");
    Ok(())
}

fn check_expiration(creation_time: Timestamp, lifetime: Option<ExpirationDuration>) -> Result<()> {
    let Some(seconds) = lifetime.and_then(ExpirationDuration::as_secs) else { return Ok(()) };
    let expiration_time = jiff::Timestamp::from_second(i64::from(creation_time.as_secs()) + i64::from(seconds))?;
    ensure!(jiff::Timestamp::now() < expiration_time, "it expired at {expiration_time}");
    Ok(())
}

//! Fuzzes signatures, keys, cache locations, `bundle.json`, `no_proxy`, and the scans for passwords and secret keys.

use super::{
    store_formats::{check_json, create_record},
    support::{dispatch_input, encode_seeds},
};
use crate::{
    cache::{Location, PublicKey, SecretKey, SignedRecord},
    export::bundle::index::Index,
    fetch::http::{proxy::matches_no_proxy, redact_url},
    filesystem::to_json,
    model::{
        Hash,
        secret::{SECRET_KEY_PREFIX, SecretKeyScanner, contains_secret_key},
        url_password::{contains_url_password, find_url_credentials, strip_url_credentials},
    },
};
use base64::{Engine, engine::general_purpose::STANDARD};
use ed25519_dalek::{Signer, SigningKey};
use serde_json::json;
use std::sync::LazyLock;
use url::Url;

const KEY_SEED: [u8; 32] = [7; _];

static PUBLIC_KEY: LazyLock<PublicKey> =
    LazyLock::new(|| SecretKey::parse(&format_secret_key(), "the seed").unwrap().public_key());

pub fn check_input(input: &[u8]) -> bool {
    let checks = [
        check_signatures,
        check_public_key,
        check_secret_key,
        check_location,
        check_json::<Index>,
        check_no_proxy,
        check_url_passwords,
    ];
    dispatch_input(input, &checks)
}

/// Only the seed's key has signed the record, so no input may yield another signer or count that one twice.
fn check_signatures(payload: &[u8]) -> bool {
    let record = create_record();
    let signed = SignedRecord::parse(&record.key, &to_json(&record).unwrap(), payload).unwrap();
    let signers: Vec<_> = signed.signers().collect();
    assert!(signers.is_empty() || signers == [&*PUBLIC_KEY], "{signers:?}");
    !signers.is_empty()
}

fn check_public_key(payload: &[u8]) -> bool {
    let text = String::from_utf8_lossy(payload);
    match text.parse::<PublicKey>() {
        Ok(key) => assert_eq!(key.to_string(), text.trim()),
        Err(error) => {
            assert!(!contains_secret_key(error.to_string().as_bytes()), "the error echoes a secret key");
            return false;
        }
    }
    true
}

/// The scanner must detect every key that the parser accepts, for any chunk size.
fn check_secret_key(payload: &[u8]) -> bool {
    let has_key = contains_secret_key(payload);
    for chunk_size in [1, 61, 200] {
        let mut scanner = SecretKeyScanner::default();
        for chunk in payload.chunks(chunk_size) {
            scanner.scan_chunk(chunk);
        }
        assert_eq!(scanner.has_match(), has_key, "chunk_size = {chunk_size}");
    }
    let is_valid = SecretKey::parse(&String::from_utf8_lossy(payload), "the input").is_ok();
    assert!(has_key || !is_valid, "the scanner misses a valid secret key");
    is_valid
}

/// Parses and prints a location. It never opens one.
fn check_location(payload: &[u8]) -> bool {
    let text = String::from_utf8_lossy(payload);
    let has_password = |text: &str| Url::parse(text).is_ok_and(|url| url.password().is_some());
    assert!(!has_password(&redact_url(&text)));
    let Ok(location) = Location::parse(&text, "/project".as_ref()) else { return false };
    assert!(!has_password(&location.to_string()));
    true
}

/// The payload is a host, a newline and a pattern list. It counts as accepted if the list matches the host.
fn check_no_proxy(payload: &[u8]) -> bool {
    let text = String::from_utf8_lossy(payload);
    let Some((host, patterns)) = text.split_once('\n') else { return false };
    let is_match = matches_no_proxy(patterns, host);
    assert_eq!(is_match, patterns.rsplit(',').any(|pattern| matches_no_proxy(pattern, host)));
    is_match
}

/// The payload counts as accepted if it contains a password.
fn check_url_passwords(payload: &[u8]) -> bool {
    for credentials in find_url_credentials(payload) {
        assert_eq!(payload[credentials.password.start - 1], b':');
        assert_eq!(payload[credentials.password.end], b'@');
    }
    let stripped = strip_url_credentials(&String::from_utf8_lossy(payload));
    assert!(!contains_url_password(stripped.as_bytes()), "{stripped:?}");
    contains_url_password(payload)
}

fn format_secret_key() -> String {
    format!("{SECRET_KEY_PREFIX}team:{}\n", STANDARD.encode(KEY_SEED))
}

fn format_signature(role: &str) -> String {
    let message = [format!("tcstore {role}\n").into_bytes(), to_json(&create_record()).unwrap()].concat();
    let signature = SigningKey::from_bytes(&KEY_SEED).sign(&message);
    format!("{role} {} {}\n", *PUBLIC_KEY, STANDARD.encode(signature.to_bytes()))
}

pub fn create_seeds() -> Vec<Vec<u8>> {
    let bundle_index = json!({
        "format": 1,
        "name": "gcc",
        "attr": "a/gcc",
        "expected": format!("{}-gcc", "0a".repeat(20)),
        "defs": "recipes",
        "local_directories": [{"path": "recipes/a", "exclude": ["*.o"], "omitted": ["b.o"]}],
        "digest": Hash::of(b"bundle"),
    });
    encode_seeds([
        format_signature("relayed") + &format_signature("built"),
        PUBLIC_KEY.to_string(),
        format_secret_key(),
        "s3://user:password@bucket/a/?region=b".into(),
        bundle_index.to_string(),
        "192.0.2.1\n*.example, [::1],2001:db8::/32,192.0.2.0/24".into(),
        "['https://user:password@host.invalid/a', \"http://user:$TOKEN@host.invalid\"]".into(),
    ])
}

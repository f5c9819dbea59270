//! A certificate for 127.0.0.1, generated at run time so that the repository contains no private key.

use base64::{Engine, engine::general_purpose::STANDARD};
use ed25519_dalek::{Signer, SigningKey};

const SEQUENCE: u8 = 0x30;

/// Encodes one DER value whose content is shorter than 256 bytes.
fn encode_der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let length = u8::try_from(content.len()).unwrap();
    [if length < 128 { vec![tag, length] } else { vec![tag, 0x81, length] }, content].concat()
}

/// Returns a self-signed certificate and its private key, in PEM format.
pub fn generate_certificate() -> (String, String) {
    let key = SigningKey::from_bytes(&[7; 32]);
    let sequence = |parts: &[&[u8]]| encode_der(SEQUENCE, parts);
    let bit_string = |bytes: &[u8]| encode_der(3, &[&[0], bytes]);
    let ed25519 = sequence(&[&encode_der(6, &[&[43, 101, 112]])]);
    let name =
        sequence(&[&encode_der(0x31, &[&sequence(&[&encode_der(6, &[&[85, 4, 3]]), &encode_der(12, &[b"t"])])])]);
    let validity = sequence(&[&encode_der(23, &[b"200101000000Z"]), &encode_der(24, &[b"99991231235959Z"])]);
    let alternative_name = sequence(&[
        &encode_der(6, &[&[85, 29, 17]]),
        &encode_der(4, &[&sequence(&[&encode_der(0x87, &[&[127, 0, 0, 1]])])]),
    ]);
    let version = encode_der(0xa0, &[&encode_der(2, &[&[2]])]);
    let serial = encode_der(2, &[&[1]]);
    let public_key = sequence(&[&ed25519, &bit_string(key.verifying_key().as_bytes())]);
    let extensions = encode_der(0xa3, &[&sequence(&[&alternative_name])]);
    let body = sequence(&[&version, &serial, &ed25519, &name, &validity, &name, &public_key, &extensions]);
    let certificate = sequence(&[&body, &ed25519, &bit_string(&key.sign(&body).to_bytes())]);
    let private_key =
        sequence(&[&encode_der(2, &[&[0]]), &ed25519, &encode_der(4, &[&encode_der(4, &[key.as_bytes()])])]);
    let encode_pem =
        |label, bytes| format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", STANDARD.encode(bytes));
    (encode_pem("CERTIFICATE", certificate), encode_pem("PRIVATE KEY", private_key))
}

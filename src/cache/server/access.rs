//! Token authentication. A token is sent as a bearer token or, for browsers and URLs, as the
//! password of basic authentication.

use crate::cache::transport::Secret;
use axum::http::{HeaderMap, header::AUTHORIZATION};
use base64::{Engine, engine::general_purpose::STANDARD};

/// Stores hashes, because `blake3::Hash` compares in constant time.
pub struct AccessControl {
    read_token_hash: Option<blake3::Hash>,
    write_token_hash: Option<blake3::Hash>,
}

impl AccessControl {
    pub fn new(read_token: Option<&Secret>, write_token: Option<&Secret>) -> Self {
        let hash_token = |token: &Secret| blake3::hash(token.expose_secret().as_bytes());
        Self { read_token_hash: read_token.map(hash_token), write_token_hash: write_token.map(hash_token) }
    }

    pub fn is_private(&self) -> bool {
        self.read_token_hash.is_some()
    }

    pub fn can_read(&self, headers: &HeaderMap) -> bool {
        !self.is_private() || self.read_token_hash == hash_request_token(headers) || self.can_write(headers)
    }

    pub fn can_write(&self, headers: &HeaderMap) -> bool {
        self.write_token_hash.is_some() && self.write_token_hash == hash_request_token(headers)
    }
}

fn hash_request_token(headers: &HeaderMap) -> Option<blake3::Hash> {
    let (scheme, value) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(blake3::hash(value.as_bytes())),
        "basic" => {
            let credentials = STANDARD.decode(value).ok()?;
            let password = credentials.splitn(2, |&byte| byte == b':').nth(1)?;
            Some(blake3::hash(password))
        }
        _ => None,
    }
}

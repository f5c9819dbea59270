//! Recognises secret keys, so that they can be kept out of stores, bundles and caches.
//!
//! Only a complete key, `tcstore-secret:NAME:BASE64`, matches. The prefix alone does not: it also
//! occurs in tcstore's own binary, sources and documentation.

use super::{diagnostic::Diagnostic, limits, name::Name};
use memchr::memmem::Finder;
use std::{
    io::{
        Read, Write, {self},
    },
    path::Path,
    sync::LazyLock,
};

pub const SECRET_KEY_PREFIX: &str = "tcstore-secret:";
/// The length of a 32-byte seed in padded Base64.
const ENCODED_SEED_BYTES: usize = 44;
pub const MAX_SECRET_KEY_BYTES: usize = SECRET_KEY_PREFIX.len() + limits::MAX_NAME_BYTES + 1 + ENCODED_SEED_BYTES;

static PREFIX_FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(SECRET_KEY_PREFIX));

/// Whether a complete secret key occurs anywhere in `bytes`.
pub fn contains_secret_key(bytes: &[u8]) -> bool {
    PREFIX_FINDER.find_iter(bytes).any(|offset| parse_secret_key_length(&bytes[offset..]).is_some())
}

/// Whether `bytes` is one secret key and nothing else but whitespace, as in a key file.
pub fn is_secret_key(bytes: &[u8]) -> bool {
    let trimmed = bytes.trim_ascii();
    parse_secret_key_length(trimmed) == Some(trimmed.len())
}

/// Reads `reader` to its end, and returns whether it contained a complete secret key.
pub fn stream_contains_secret_key(mut reader: impl Read) -> io::Result<bool> {
    let mut scanner = SecretKeyScanner::default();
    io::copy(&mut reader, &mut scanner)?;
    Ok(scanner.has_match())
}

/// Returns the length of the secret key that `bytes` starts with, if there is one.
fn parse_secret_key_length(bytes: &[u8]) -> Option<usize> {
    let candidate = &bytes[..bytes.len().min(MAX_SECRET_KEY_BYTES)];
    let fields = candidate.strip_prefix(SECRET_KEY_PREFIX.as_bytes())?;
    let name_length = memchr::memchr(b':', fields)?;
    str::from_utf8(&fields[..name_length]).ok()?.parse::<Name>().ok()?;
    let digits = fields[name_length + 1..].get(..ENCODED_SEED_BYTES)?.strip_suffix(b"=")?;
    let is_base64 = digits.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/');
    is_base64.then_some(SECRET_KEY_PREFIX.len() + name_length + 1 + ENCODED_SEED_BYTES)
}

/// Searches a stream chunk by chunk. It also finds a key that spans chunks.
#[derive(Default)]
pub struct SecretKeyScanner {
    /// The last [`MAX_SECRET_KEY_BYTES`] bytes of the stream so far.
    tail: Vec<u8>,
    has_match: bool,
}

impl SecretKeyScanner {
    /// Scans the next `chunk`, and returns [`Self::has_match`].
    pub fn scan_chunk(&mut self, chunk: &[u8]) -> bool {
        let overlap = chunk.len().min(MAX_SECRET_KEY_BYTES);
        if !self.tail.is_empty() {
            let boundary = [&self.tail, &chunk[..overlap]].concat();
            self.has_match |= contains_secret_key(&boundary);
        }
        self.has_match |= contains_secret_key(chunk);
        self.tail.extend_from_slice(&chunk[chunk.len() - overlap..]);
        self.tail.drain(..self.tail.len().saturating_sub(MAX_SECRET_KEY_BYTES));
        self.has_match
    }

    /// Whether the chunks so far contain a complete secret key.
    pub fn has_match(&self) -> bool {
        self.has_match
    }
}

impl Write for SecretKeyScanner {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        self.scan_chunk(chunk);
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A reader that fails, instead of returning the chunk, once the stream contains a complete secret key.
pub struct SecretKeyGuard<R> {
    reader: R,
    scanner: SecretKeyScanner,
}

impl<R> SecretKeyGuard<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, scanner: SecretKeyScanner::default() }
    }
}

impl<R: Read> Read for SecretKeyGuard<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        if self.scanner.scan_chunk(&buffer[..length]) {
            return Err(SecretKeyError.into());
        }
        Ok(length)
    }
}

/// The payload of the `io::Error` for content that contains a secret key.
#[derive(Debug, thiserror::Error)]
#[error("the file contains a secret key, which must not enter a store, cache or export; remove the key from the file")]
pub struct SecretKeyError;

impl SecretKeyError {
    pub fn is_cause_of(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|payload| payload.is::<Self>())
    }
}

impl From<SecretKeyError> for io::Error {
    fn from(error: SecretKeyError) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}

/// The error for a file with a secret key that an earlier version of tcstore stored at `path`.
pub fn describe_stored_secret_key(path: &Path) -> Diagnostic {
    Diagnostic::failure(format!("{} contains a secret key, which must not leave the store", path.display()))
        .hint("rebuild the output without the key, and replace the key if the output was ever published")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_key(name: &str) -> String {
        format!("{SECRET_KEY_PREFIX}{name}:{}=", "A".repeat(43))
    }

    #[test]
    fn only_a_complete_key_matches() {
        let key = format_key("team");
        assert!(contains_secret_key(format!("{SECRET_KEY_PREFIX} KEY={key};").as_bytes()));
        assert!(is_secret_key(format!("{key}\r\n").as_bytes()));
        assert!(!is_secret_key(format!("{key} # comment").as_bytes()));
        for length in 0..key.len() {
            assert!(!contains_secret_key(&key.as_bytes()[..length]));
        }
        for text in [format_key(""), format_key("a b"), key.replace("AA=", "A!="), key.replace("secret", "public")] {
            assert!(!contains_secret_key(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn a_key_is_found_with_any_chunk_size() {
        let padding = "x".repeat(300);
        let text = format!("{padding}{}{padding}", format_key(&"n".repeat(128)));
        for chunk_size in 1..=text.len() {
            let mut scanner = SecretKeyScanner::default();
            for chunk in text.as_bytes().chunks(chunk_size) {
                scanner.scan_chunk(chunk);
            }
            assert!(scanner.has_match(), "chunk size {chunk_size}");
        }
        assert!(stream_contains_secret_key(text.as_bytes()).unwrap());
        assert!(!stream_contains_secret_key(text.replace('=', "").as_bytes()).unwrap());
    }
}

//! A reader adapter that hashes the bytes that pass through it.

use std::io::{self, Read};

/// A hash function that takes its input in chunks.
pub trait StreamHasher {
    fn update_hash(&mut self, bytes: &[u8]);
    fn finish_hash(self) -> [u8; 32];
}

impl StreamHasher for blake3::Hasher {
    fn update_hash(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }

    fn finish_hash(self) -> [u8; 32] {
        self.finalize().into()
    }
}

impl StreamHasher for sha2::Sha256 {
    fn update_hash(&mut self, bytes: &[u8]) {
        sha2::Digest::update(self, bytes);
    }

    fn finish_hash(self) -> [u8; 32] {
        sha2::Digest::finalize(self).into()
    }
}

/// Hashes every byte that is read from `reader`.
pub struct HashingReader<R, H> {
    reader: R,
    hasher: H,
}

impl<R> HashingReader<R, blake3::Hasher> {
    pub fn with_blake3(reader: R) -> Self {
        Self { reader, hasher: blake3::Hasher::new() }
    }
}

impl<R> HashingReader<R, sha2::Sha256> {
    pub fn with_sha256(reader: R) -> Self {
        Self { reader, hasher: sha2::Sha256::default() }
    }
}

impl<R, H: StreamHasher> HashingReader<R, H> {
    /// Returns the hash of the bytes read so far.
    pub fn finish_hash(self) -> [u8; 32] {
        self.hasher.finish_hash()
    }
}

impl<R: Read, H: StreamHasher> Read for HashingReader<R, H> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        self.hasher.update_hash(&buffer[..length]);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sha256_matches_the_fips_test_vector() {
        let mut reader = HashingReader::with_sha256(b"a".chain(&b"bc"[..]));
        assert_eq!(io::read_to_string(&mut reader).unwrap(), "abc");
        let expected = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(hex::encode(reader.finish_hash()), expected);
    }

    #[test]
    fn blake3_covers_only_the_bytes_read() {
        let mut reader = HashingReader::with_blake3(&b"abcdef"[..]);
        reader.read_exact(&mut [0; 4]).unwrap();
        assert_eq!(reader.finish_hash(), *blake3::hash(b"abcd").as_bytes());
    }
}

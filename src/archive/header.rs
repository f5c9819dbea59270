//! Decodes the fields of a tar header block as GNU tar does.

use anyhow::{Context, Result};
use std::ops::Range;

pub const BLOCK_BYTES: usize = 512;

const NAME: Range<usize> = 0..100;
const MODE: Range<usize> = 100..108;
const SIZE: Range<usize> = 124..136;
const CHECKSUM: Range<usize> = 148..156;
const TYPE_FLAG: usize = 156;
const LINK_NAME: Range<usize> = 157..257;
const MAGIC_OFFSET: usize = 257;
const NAME_PREFIX: Range<usize> = 345..500;

pub struct Header(pub [u8; BLOCK_BYTES]);

impl Header {
    pub fn is_end_marker(&self) -> bool {
        self.0 == [0; BLOCK_BYTES]
    }

    /// The checksum field itself counts as spaces. Some old archivers summed signed bytes.
    pub fn has_valid_checksum(&self) -> bool {
        let mut block = self.0;
        block[CHECKSUM].fill(b' ');
        let compute_unsigned_sum = || block.iter().map(|&byte| u64::from(byte)).sum::<u64>();
        let compute_signed_sum = || block.iter().map(|&byte| i64::from(byte.cast_signed())).sum::<i64>();
        parse_number(&self.0[CHECKSUM])
            .is_some_and(|sum| sum == compute_unsigned_sum() || Ok(sum) == compute_signed_sum().try_into())
    }

    pub fn is_posix(&self) -> bool {
        self.0[MAGIC_OFFSET..].starts_with(b"ustar\0")
    }

    pub fn is_gnu(&self) -> bool {
        self.0[MAGIC_OFFSET..].starts_with(b"ustar  \0")
    }

    pub fn type_flag(&self) -> u8 {
        self.0[TYPE_FLAG]
    }

    pub fn link_name(&self) -> &[u8] {
        truncate_at_nul(&self.0[LINK_NAME])
    }

    pub fn parse_path(&self) -> Vec<u8> {
        let name = truncate_at_nul(&self.0[NAME]);
        let prefix = truncate_at_nul(&self.0[NAME_PREFIX]);
        if self.is_posix() && !prefix.is_empty() { [prefix, name].join(&b'/') } else { name.to_vec() }
    }

    pub fn parse_mode(&self) -> Result<u64> {
        parse_number(&self.0[MODE]).context("invalid mode field in tar header")
    }

    pub fn parse_size(&self) -> Result<u64> {
        parse_number(&self.0[SIZE]).context("invalid size field in tar header")
    }
}

pub fn truncate_at_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// Parses an octal or base-256 field. An empty field is 0, as in a volume label.
pub fn parse_number(field: &[u8]) -> Option<u64> {
    if let Some(digits) = field.strip_prefix(b"\x80") {
        return digits.iter().try_fold(0u64, |number, &digit| Some(number.checked_mul(256)? | u64::from(digit)));
    }
    // Some archivers overwrite the first byte with the terminator of the previous field.
    let digits = truncate_at_nul(field.trim_prefix(b"\0")).trim_ascii();
    if digits.is_empty() {
        return Some(0);
    }
    u64::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()
}

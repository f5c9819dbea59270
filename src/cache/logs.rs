//! Decodes and validates zstd-compressed build logs.

use super::layout::MAX_LOG_BYTES;
use crate::model::secret::SecretKeyScanner;
use anyhow::{Context, Result, ensure};
use std::io::{self, Read, Write};

/// Returns `None` if `compressed` is corrupt, or if the log is empty or too large.
pub(super) fn decode_log(compressed: &[u8]) -> Option<Vec<u8>> {
    let mut log = Vec::new();
    decompress_log(compressed, &mut log).ok()?;
    Some(log)
}

/// Fails unless the log decodes and is free of secret keys.
pub(super) fn ensure_publishable_log(compressed: &[u8]) -> Result<()> {
    let mut scanner = SecretKeyScanner::default();
    decompress_log(compressed, &mut scanner).context("the log is corrupt")?;
    ensure!(!scanner.has_match(), "the log contains a secret key");
    Ok(())
}

fn decompress_log(compressed: &[u8], writer: &mut impl Write) -> Result<()> {
    let length = io::copy(&mut zstd::Decoder::new(compressed)?.take(MAX_LOG_BYTES), writer)?;
    ensure!((1..MAX_LOG_BYTES).contains(&length), "its size must be above 0 and below {MAX_LOG_BYTES} bytes");
    Ok(())
}

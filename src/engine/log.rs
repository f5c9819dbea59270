//! Compresses a build log as it is written, and omits the middle of one that exceeds the limit.

use crate::model::limits::MAX_LOG_BYTES;
use std::{
    collections::VecDeque,
    io::{self, Write},
};

/// How much of the end of an oversized log is kept.
const TAIL_BYTES: usize = 1 << 20;
const COMPRESSION_LEVEL: i32 = 3;

#[derive(Default)]
pub struct LogWriter {
    /// Created on first use, because most small stages print nothing.
    encoder: Option<zstd::Encoder<'static, Vec<u8>>>,
    byte_count: usize,
    tail: VecDeque<u8>,
}

impl LogWriter {
    pub fn append_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        let head_capacity = (MAX_LOG_BYTES - TAIL_BYTES).saturating_sub(self.byte_count);
        let (head, rest) = bytes.split_at(bytes.len().min(head_capacity));
        self.byte_count += bytes.len();
        if !head.is_empty() {
            let encoder = match &mut self.encoder {
                Some(encoder) => encoder,
                empty => empty.insert(zstd::Encoder::new(Vec::new(), COMPRESSION_LEVEL)?),
            };
            encoder.write_all(head)?;
        }
        self.tail.extend(rest);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        Ok(())
    }

    /// Returns the compressed log, or `None` if it is empty.
    pub fn finish_log(mut self) -> io::Result<Option<Vec<u8>>> {
        let Some(mut encoder) = self.encoder else { return Ok(None) };
        if self.byte_count > MAX_LOG_BYTES {
            write!(encoder, "\n[tcstore omitted {} bytes here]\n", self.byte_count - MAX_LOG_BYTES)?;
        }
        io::copy(&mut self.tail, &mut encoder)?;
        encoder.finish().map(Some)
    }
}

//! Compresses archives in parallel. Chunk boundaries, and so the output bytes, do not depend on the thread count.

use super::format::Format;
use crate::{archive, store::StagedTree};
use anyhow::Result;
use flate2::{Compress, Compression, Crc, FlushCompress};
use liblzma::{
    stream::{Check, MtStreamBuilder},
    write::XzEncoder,
};
use rayon::prelude::*;
use std::io::{self, Write};

/// Each thread uses about 170 MiB at the default level.
const MAX_XZ_THREADS: usize = 8;

pub fn write_archive(tree: &StagedTree, format: Format, level: u32, writer: impl Write) -> Result<()> {
    match format {
        Format::TarZst => archive::write_zstd(tree, level as i32, writer)?,
        Format::TarXz => {
            let thread_count = rayon::current_num_threads().min(MAX_XZ_THREADS) as u32;
            let stream = MtStreamBuilder::new().preset(level).check(Check::Crc64).threads(thread_count).encoder()?;
            archive::write_tar(tree, XzEncoder::new_stream(writer, stream))?.finish()?;
        }
        Format::TarGz => archive::write_tar(tree, ParallelGzipEncoder::new(writer, level)?)?.finish()?,
        Format::Tar | Format::OciTar | Format::Oci | Format::Directory => archive::write_tar(tree, writer)?.flush()?,
    }
    Ok(())
}

/// Writes a single gzip member, because some readers stop after the first. Chunks are deflated independently, and each
/// ends on a byte boundary, so that they can be concatenated.
pub struct ParallelGzipEncoder<W> {
    writer: W,
    level: Compression,
    pending: Vec<u8>,
    checksum: Crc,
}

const CHUNK_BYTES: usize = 1 << 20;
const BATCH_BYTES: usize = 32 * CHUNK_BYTES;
/// RFC 1952: deflate, no file name, no modification time, unknown operating system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// RFC 1951: an empty final block with fixed Huffman codes.
const FINAL_BLOCK: [u8; 2] = [3, 0];

impl<W: Write> ParallelGzipEncoder<W> {
    pub fn new(mut writer: W, level: u32) -> io::Result<Self> {
        writer.write_all(&GZIP_HEADER)?;
        Ok(Self { writer, level: Compression::new(level), pending: Vec::new(), checksum: Crc::new() })
    }

    fn write_batch(&mut self) -> io::Result<()> {
        let level = self.level;
        let chunks: Vec<_> = self.pending.par_chunks(CHUNK_BYTES).map(|chunk| deflate_chunk(chunk, level)).collect();
        self.checksum.update(&self.pending);
        self.pending.clear();
        chunks.into_iter().try_for_each(|chunk| self.writer.write_all(&chunk?))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write_batch()?;
        let checksum = self.checksum.sum().to_le_bytes();
        let length = self.checksum.amount().to_le_bytes();
        self.writer.write_all(&[&FINAL_BLOCK[..], &checksum, &length].concat())
    }
}

impl<W: Write> Write for ParallelGzipEncoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() == BATCH_BYTES {
            self.write_batch()?;
        }
        let length = bytes.len().min(BATCH_BYTES - self.pending.len());
        self.pending.extend_from_slice(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn deflate_chunk(chunk: &[u8], level: Compression) -> io::Result<Vec<u8>> {
    let mut deflated = Vec::with_capacity(chunk.len() + chunk.len() / 4 + 1024);
    Compress::new(level, false).compress_vec(chunk, &mut deflated, FlushCompress::Sync)?;
    // The flush is complete only if the output buffer is not full.
    if deflated.len() < deflated.capacity() {
        Ok(deflated)
    } else {
        Err(io::Error::other("deflate output exceeds its size bound"))
    }
}

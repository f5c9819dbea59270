//! Detects an archive's compression from its first bytes, and decodes it.

use super::header::{BLOCK_BYTES, Header};
use anyhow::{Result, bail};
use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, BufReader, Cursor, Read};

const BUFFER_BYTES: usize = 128 << 10;

/// Returns up to `length` leading bytes of `stream`, and a reader that still starts with them.
pub fn peek_prefix<R: Read>(mut stream: R, length: usize) -> io::Result<(Vec<u8>, impl Read)> {
    let mut prefix = Vec::new();
    (&mut stream).take(length as u64).read_to_end(&mut prefix)?;
    Ok((prefix.clone(), Cursor::new(prefix).chain(stream)))
}

/// Returns the tar stream in `stream`. The compression's checksum is verified only if it is read to the end.
pub fn decompress<'a>(stream: &'a mut dyn Read) -> Result<Box<dyn Read + 'a>> {
    let (prefix, stream) = peek_prefix(stream, BLOCK_BYTES)?;
    let stream = BufReader::with_capacity(BUFFER_BYTES, stream);
    // Checked first, because the name of the first member may start like a magic number.
    if prefix.first_chunk().is_some_and(|&block| Header(block).has_valid_checksum()) {
        return Ok(Box::new(stream));
    }
    let decoder: Box<dyn Read> = match prefix[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiStreamDecoder::new(stream, 0x1f, GzDecoder::new, GzDecoder::into_inner)),
        [b'B', b'Z', b'h', ..] => {
            Box::new(MultiStreamDecoder::new(stream, b'B', BzDecoder::new, BzDecoder::into_inner))
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(stream)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(stream)?)
        }
        _ => bail!("it is not an archive in a supported format: tar, tar.gz, tar.xz, tar.bz2, tar.zst or deb"),
    };
    Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, decoder)))
}

/// Decodes concatenated streams and ignores what follows the last, as `gzip` and `bzip2` do. bsdtar pads its
/// compressed output with zeros, which the libraries' own multi-stream decoders reject.
struct MultiStreamDecoder<R, D> {
    /// `None` after the last stream.
    decoder: Option<D>,
    first_magic_byte: u8,
    create_decoder: fn(R) -> D,
    into_input: fn(D) -> R,
}

impl<R, D> MultiStreamDecoder<R, D> {
    fn new(input: R, first_magic_byte: u8, create_decoder: fn(R) -> D, into_input: fn(D) -> R) -> Self {
        Self { decoder: Some(create_decoder(input)), first_magic_byte, create_decoder, into_input }
    }
}

impl<R: BufRead, D: Read> Read for MultiStreamDecoder<R, D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let length = decoder.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            if let Some(mut input) = self.decoder.take().map(self.into_input)
                && input.fill_buf()?.first() == Some(&self.first_magic_byte)
            {
                self.decoder = Some((self.create_decoder)(input));
            }
        }
        Ok(0)
    }
}

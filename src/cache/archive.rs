//! Packs and unpacks an output as a `.tar.zst` that plain `tar` can read.
//!
//! A compiler's executables share content tens of megabytes apart, so a long zstd window saves more
//! than a high level does, at far lower cost. Independent frames would allow parallel decoding but
//! lose those matches.

use crate::{
    archive::{MAX_WINDOW_LOG, read_tar, write_zstd},
    model::{Hash, OutputId, TreePath, secret::stream_contains_secret_key},
    store::{StagedTree, StagingDirectory, Store},
};
use anyhow::{Context, Result, ensure};
use std::{
    cell::Cell,
    io::{self, BufRead, Cursor, Read},
    path::Path,
    sync::mpsc,
};

/// The zstd level of cache archives if none is specified.
pub const DEFAULT_COMPRESSION_LEVEL: i32 = 3;
/// The highest level that zstd supports.
pub const MAX_COMPRESSION_LEVEL: i32 = 22;
/// The size limit for tar headers, about 250,000 entries. A record has no entry count to derive it from.
const MAX_HEADER_BYTES: u64 = 128 << 20;
const CHUNK_BYTES: usize = 256 << 10;
const MAX_QUEUED_CHUNKS: usize = 8;

/// Writes the archive of output `id` to a new file at `path`. Fails if the store's copy is corrupt.
pub fn pack_output(store: &Store, id: &OutputId, level: i32, path: &Path) -> Result<()> {
    let _span = tracing::info_span!("pack").entered();
    let tree = StagedTree::from_stored(&store.output_path(id), store.outputs().read_manifest(id)?);
    write_zstd(&tree, level, fs_err::File::create(path)?)
}

/// Unpacks `archive` into `staging`, and fails unless the tree has `expected_digest`.
///
/// Stops before it writes a file that would make the tree larger than `max_size`.
pub fn unpack(
    archive: impl Read + Send,
    expected_digest: Hash,
    max_size: u64,
    staging: &StagingDirectory,
) -> Result<StagedTree> {
    let _span = tracing::info_span!("unpack").entered();
    // Applies to both the compressed and the decompressed tar stream.
    let max_stream_bytes = max_size.saturating_mul(2).saturating_add(MAX_HEADER_BYTES);
    let (sender, receiver) = mpsc::sync_channel(MAX_QUEUED_CHUNKS);
    let staged = std::thread::scope(|scope| {
        // One core decompresses while another hashes and writes.
        scope.spawn(move || {
            if let Err(error) = decompress_chunks(archive.take(max_stream_bytes), max_stream_bytes, &sender) {
                let _ = sender.send(Err(error));
            }
        });
        let mut stream = ChunkReader { receiver, chunk: Cursor::default() };
        let remaining_bytes = Cell::new(max_size);
        let reserve_bytes = |path: &TreePath, length: u64| {
            let remaining = remaining_bytes.get().checked_sub(length).with_context(|| {
                format!("the archive expands past its signed size of {max_size} bytes, at `{path}`")
            })?;
            remaining_bytes.set(remaining);
            Ok(true)
        };
        let entries = read_tar(&mut stream, staging, reserve_bytes)?;
        // zstd's checksum is at the end of the stream.
        io::copy(&mut stream, &mut io::sink())?;
        entries.into_staged_tree(Some)
    })?;
    let actual_digest = staged.tree().compute_digest();
    ensure!(
        actual_digest == expected_digest,
        "archive digest mismatch: expected {expected_digest}, got {actual_digest}"
    );
    Ok(staged)
}

/// Fails if the decompressed `archive` contains a secret key. Its size must have been checked by [`unpack`].
pub(super) fn ensure_no_secret_key(archive: impl Read) -> Result<()> {
    ensure!(!stream_contains_secret_key(create_decoder(archive)?)?, "the archive contains a secret key");
    Ok(())
}

fn create_decoder(archive: impl Read) -> io::Result<zstd::Decoder<'static, impl BufRead>> {
    let mut decoder = zstd::Decoder::new(archive)?;
    decoder.window_log_max(MAX_WINDOW_LOG)?;
    Ok(decoder)
}

fn decompress_chunks(
    archive: impl Read,
    max_bytes: u64,
    sender: &mpsc::SyncSender<io::Result<Vec<u8>>>,
) -> io::Result<()> {
    let mut decoder = create_decoder(archive)?;
    let mut total_bytes = 0;
    loop {
        let mut chunk = vec![0; CHUNK_BYTES];
        let length = decoder.read(&mut chunk)?;
        chunk.truncate(length);
        total_bytes += length as u64;
        if total_bytes > max_bytes {
            return Err(io::Error::other("the archive expands past its signed size"));
        }
        if length == 0 || sender.send(Ok(chunk)).is_err() {
            return Ok(());
        }
    }
}

struct ChunkReader {
    receiver: mpsc::Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for ChunkReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            self.chunk = Cursor::new(self.receiver.recv().unwrap_or(Ok(Vec::new()))?);
        }
        self.chunk.read(buffer)
    }
}

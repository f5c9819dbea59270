//! Writes the files of staged trees to scratch space, and hashes them while writing.

use super::{handle::Store, scratch::ScratchDirectory};
use crate::model::{
    Blob, Hash,
    secret::{SecretKeyError, SecretKeyScanner},
};
use anyhow::Result;
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use std::{
    io::{
        Read, Write, {self},
    },
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

/// Input is buffered into full chunks: BLAKE3 is fastest on aligned input, and decoders return arbitrary lengths.
const CHUNK_BYTES: u64 = 256 << 10;
/// From this size on, writeback starts while the file is written, which shortens the final sync.
const MIN_WRITEBACK_FILE_BYTES: u64 = 512 << 10;
const WRITEBACK_INTERVAL_BYTES: u64 = 2 << 20;

/// A scratch directory for the files of staged trees. It must outlive their commit.
pub struct StagingDirectory {
    directory: ScratchDirectory,
    file_count: AtomicU64,
    keeps_page_cache: bool,
}

impl StagingDirectory {
    pub fn new(store: &Store) -> Result<Self> {
        Ok(Self { directory: store.create_scratch_directory()?, file_count: AtomicU64::new(0), keeps_page_cache: true })
    }

    /// For files that will not be read in full soon. Written pages are evicted from the page cache, and their
    /// memory is reused for the next write: in a virtual machine, faulting in new pages costs more than disk I/O.
    pub fn uncached(store: &Store) -> Result<Self> {
        Ok(Self { keeps_page_cache: false, ..Self::new(store)? })
    }

    /// Writes `content` to a new file. Fails with [`SecretKeyError`] if it contains a secret key.
    pub fn write_file(&self, content: &mut dyn Read, executable: bool) -> io::Result<(Blob, PathBuf)> {
        let path = self.directory.join(self.file_count.fetch_add(1, Ordering::Relaxed).to_string());
        let mut file = fs_err::File::create_new(&path)?;
        let mut hasher = blake3::Hasher::new();
        let mut scanner = SecretKeyScanner::default();
        let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
        loop {
            chunk.clear();
            let is_last_chunk = (content.take(CHUNK_BYTES).read_to_end(&mut chunk)? as u64) < CHUNK_BYTES;
            if scanner.scan_chunk(&chunk) {
                return Err(SecretKeyError.into());
            }
            hasher.update(&chunk);
            file.write_all(&chunk)?;
            let size = hasher.count();
            if size >= MIN_WRITEBACK_FILE_BYTES && (is_last_chunk || size.is_multiple_of(WRITEBACK_INTERVAL_BYTES)) {
                self.start_writeback(&file, size);
            }
            if is_last_chunk {
                return Ok((Blob { hash: Hash(hasher.finalize().into()), size, executable }, path));
            }
        }
    }

    /// Copies `source` to a new file. The copied bytes are hashed, because `source` may change concurrently.
    pub fn copy_file(&self, source: &Path, executable: bool) -> io::Result<(Blob, PathBuf)> {
        self.write_file(&mut fs_err::File::open(source)?, executable).map_err(|error| {
            if SecretKeyError::is_cause_of(&error) {
                return io::Error::new(error.kind(), format!("{}: {error}", source.display()));
            }
            error
        })
    }

    /// `POSIX_FADV_DONTNEED` starts asynchronous writeback of dirty pages, and evicts clean ones.
    fn start_writeback(&self, file: &fs_err::File, size: u64) {
        let interval_start = (size - 1) / WRITEBACK_INTERVAL_BYTES * WRITEBACK_INTERVAL_BYTES;
        let offset = if self.keeps_page_cache { interval_start } else { 0 };
        let _ = posix_fadvise(file.file(), offset as i64, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
    }
}

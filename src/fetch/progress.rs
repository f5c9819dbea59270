//! Progress reporting for downloads.

use std::io::{self, Read};

/// Receives the number of bytes downloaded and the total, if known. Returning an error cancels the download.
pub type ProgressCallback<'a> = &'a dyn Fn(u64, Option<u64>) -> io::Result<()>;

/// Calls `on_progress`, which has the contract of [`ProgressCallback`], after every read.
pub struct ProgressReader<R, F> {
    reader: R,
    byte_count: u64,
    total_bytes: Option<u64>,
    on_progress: F,
}

impl<R, F> ProgressReader<R, F> {
    pub fn new(reader: R, total_bytes: Option<u64>, on_progress: F) -> Self {
        Self { reader, byte_count: 0, total_bytes, on_progress }
    }
}

impl<R: Read, F: Fn(u64, Option<u64>) -> io::Result<()>> Read for ProgressReader<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        self.byte_count += length as u64;
        (self.on_progress)(self.byte_count, self.total_bytes)?;
        Ok(length)
    }
}

//! Response bodies that resume after an interrupted connection.

use super::{
    client::{Request, Response, get_header},
    retry::{Backoff, RetryPolicy, StatusError, TransientFailure},
};
use anyhow::{Result, ensure};
use std::io::{self, Read};
use ureq::http::{Method, StatusCode};
use url::Url;

/// A connection that delivers fewer bytes does not reset the backoff, so the number of attempts is bounded.
const MIN_PROGRESS_BYTES: u64 = 64 << 10;

/// The content of a file from some offset onwards.
pub struct Body {
    pub reader: Box<dyn Read + Send>,
    /// The length of the entire file, if known.
    pub length: Option<u64>,
}

impl Body {
    /// Converts the response to a request for the content from `offset` onwards.
    pub fn from_response(response: Response, offset: u64) -> Result<Self> {
        if !matches!(response.status(), StatusCode::OK | StatusCode::PARTIAL_CONTENT) {
            return Err(StatusError::new(&response).into());
        }
        let is_partial = response.status() == StatusCode::PARTIAL_CONTENT;
        let start_offset = if is_partial { parse_range_start(&response).unwrap_or(offset) } else { 0 };
        ensure!(start_offset <= offset, "requested a range from byte {offset}, got one from byte {start_offset}");
        let length = response.body().content_length().map(|length| length.saturating_add(start_offset));
        let mut reader = response.into_body().into_reader();
        // A server that ignores `Range` sends the file from its beginning.
        io::copy(&mut (&mut reader).take(offset - start_offset), &mut io::sink())?;
        Ok(Self { reader: Box::new(reader), length })
    }
}

fn parse_range_start(response: &Response) -> Option<u64> {
    get_header(response, "content-range")?.strip_prefix("bytes ")?.split('-').next()?.parse().ok()
}

/// Starts a resumable download. The first request is not retried, so that the caller can try another URL first.
pub fn start_download(url: &str) -> Result<Body> {
    let request = Request::new(Method::GET, Url::parse(url)?);
    let response = request.send()?;
    make_resumable(request, response)
}

/// Like [`start_download`], but also retries the first request.
pub fn start_download_with_retry(url: &str) -> Result<Body> {
    let request = Request::new(Method::GET, Url::parse(url)?);
    let response = request.send_with_retry(RetryPolicy::SOURCE)?;
    make_resumable(request, response)
}

fn make_resumable(mut request: Request<'static>, response: Response) -> Result<Body> {
    let body = Body::from_response(response, 0)?;
    let reopen = move |offset| {
        request.set_offset(offset)?;
        Body::from_response(request.send_with_retry(RetryPolicy::SOURCE)?, offset)
    };
    Ok(Body { reader: Box::new(ResumingReader::new(body.reader, reopen)), length: body.length })
}

/// Reads a body as one stream, calling `reopen` with the current offset after each transient failure.
pub struct ResumingReader<F> {
    reader: Box<dyn Read + Send>,
    reopen: F,
    offset: u64,
    connection_start_offset: u64,
    backoff: Backoff,
}

impl<F: FnMut(u64) -> Result<Body>> ResumingReader<F> {
    /// `reopen` does its own retries: an error from it ends the download.
    pub fn new(reader: Box<dyn Read + Send>, reopen: F) -> Self {
        Self { reader, reopen, offset: 0, connection_start_offset: 0, backoff: Backoff::new(RetryPolicy::RESUME) }
    }

    fn resume_after(&mut self, error: io::Error) -> Result<()> {
        if self.offset - self.connection_start_offset >= MIN_PROGRESS_BYTES {
            self.backoff = Backoff::new(RetryPolicy::RESUME);
        }
        let delay = TransientFailure::from_io_error(&error).and_then(|failure| self.backoff.next_delay(failure));
        std::thread::sleep(delay.ok_or(error)?);
        self.reader = (self.reopen)(self.offset)?.reader;
        self.connection_start_offset = self.offset;
        Ok(())
    }
}

impl<F: FnMut(u64) -> Result<Body>> Read for ResumingReader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.reader.read(buffer) {
                Ok(length) => {
                    self.offset += length as u64;
                    return Ok(length);
                }
                // A signal handler interrupts a read from a socket that has a timeout, even with `SA_RESTART`.
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.resume_after(error).map_err(|error| {
                    io::Error::other(format!("download failed after {} bytes: {error:#}", self.offset))
                })?,
            }
        }
    }
}

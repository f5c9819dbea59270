//! The transport for every cache that is accessed over HTTP.

use super::{
    endpoint::{Endpoint, ErrorResponse},
    interface::{StoredEntry, Transport},
};
use crate::{
    cache::layout::{Entry, FORMAT},
    fetch::http::{
        Body, Method, Request, RequestBody, Response, RetryPolicy, StatusCode, Timeouts, TransientFailure, get_header,
    },
    model::Diagnostic,
};
use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use std::{
    collections::HashSet,
    fmt,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

/// How long a server may take to compress or verify an archive.
const MAX_PROCESSING_TIME: Duration = Duration::from_secs(1800);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The total time for a small file, as a multiple of the timeout. It bounds a server that sends very slowly.
const SMALL_FILE_TIMEOUT_FACTOR: u32 = 6;

/// A response with a 2xx status, or the description of any other response.
type ResponseResult = Result<Response, ErrorResponse>;

pub struct HttpTransport<E> {
    endpoint: E,
    timeout: Duration,
    /// The format marker has been read, so the credentials permit reading.
    can_read: AtomicBool,
    /// The entries in the latest listing. A 403 for one of them is a denial, which `prune` must not treat as a miss.
    listed_entries: Mutex<HashSet<Entry>>,
}

impl<E: Endpoint> HttpTransport<E> {
    pub fn new(endpoint: E, timeout: Duration) -> Self {
        Self { endpoint, timeout, can_read: AtomicBool::new(false), listed_entries: Mutex::default() }
    }

    fn get_timeouts(&self, request: &Request, is_large: bool) -> Timeouts {
        let small_file_timeout = self.timeout * SMALL_FILE_TIMEOUT_FACTOR;
        Timeouts {
            connect: self.timeout,
            read: if is_large && request.method == Method::PUT { MAX_PROCESSING_TIME } else { self.timeout },
            write: small_file_timeout,
            total: (!is_large).then_some(small_file_timeout),
        }
    }

    /// Sends a request with retries. It is rebuilt once if the endpoint applies a correction, such as a region.
    fn send_request<'a>(
        &self,
        build_request: &dyn Fn() -> Result<Request<'a>>,
        is_large: bool,
    ) -> Result<ResponseResult> {
        let send_once = || -> Result<ResponseResult> {
            let mut request = build_request()?;
            request.timeouts = self.get_timeouts(&request, is_large);
            let response = request.send_with_retry(RetryPolicy::CACHE).map_err(|error| self.explain_timeout(error))?;
            Ok(if response.status().is_success() { Ok(response) } else { Err(ErrorResponse::read(response)) })
        };
        match send_once()? {
            Err(response) if self.endpoint.apply_correction(&response) => send_once(),
            outcome => Ok(outcome),
        }
    }

    fn explain_timeout(&self, error: anyhow::Error) -> anyhow::Error {
        match TransientFailure::from_error(&error) {
            Some(TransientFailure::TimedOut) => {
                error.context(format!("no response within {} s (--cache-timeout)", self.timeout.as_secs_f32()))
            }
            _ => error,
        }
    }

    /// Sends a GET or HEAD request, and polls while the server is compressing an archive.
    fn request_entry(&self, method: &Method, entry: Entry, offset: u64) -> Result<ResponseResult> {
        let is_archive = matches!(entry, Entry::Archive(_));
        let build_request = || {
            let mut request = self.endpoint.build_request(method, entry, None)?;
            request.set_offset(offset)?;
            Ok(request)
        };
        let start_time = Instant::now();
        loop {
            match self.send_request(&build_request, is_archive)? {
                Ok(response) if !matches!(response.status(), StatusCode::OK | StatusCode::PARTIAL_CONTENT) => {
                    let is_pending = is_archive && response.status() == StatusCode::ACCEPTED;
                    if !is_pending || start_time.elapsed() >= MAX_PROCESSING_TIME {
                        return Ok(Err(ErrorResponse::read(response)));
                    }
                }
                outcome => return Ok(outcome),
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Returns `None` if the cache does not have `entry`.
    fn find_entry(&self, method: &Method, entry: Entry, offset: u64) -> Result<Option<Response>> {
        match self.request_entry(method, entry, offset)? {
            Ok(response) => Ok(Some(response)),
            Err(response) if self.is_miss(entry, &response)? => Ok(None),
            Err(response) => bail!(self.describe_error(entry, &response)),
        }
    }

    /// A 403 is a miss only if the format marker is readable, which distinguishes it from rejected credentials.
    fn is_miss(&self, entry: Entry, response: &ErrorResponse) -> Result<bool> {
        if matches!(response.status, StatusCode::NOT_FOUND | StatusCode::GONE) {
            return Ok(true);
        }
        if !response.is_possible_miss() || entry == Entry::Format || self.listed_entries.lock().contains(&entry) {
            return Ok(false);
        }
        if !self.can_read.load(Ordering::Relaxed) && self.is_cache()? {
            self.can_read.store(true, Ordering::Relaxed);
        }
        Ok(self.can_read.load(Ordering::Relaxed))
    }

    fn modify_entry(&self, method: &Method, entry: Entry, body: Option<RequestBody>) -> Result<()> {
        let is_large = matches!(body, Some(RequestBody::File(_)));
        let outcome = self.send_request(&|| self.endpoint.build_request(method, entry, body), is_large)?;
        outcome.map_err(|response| self.describe_error(entry, &response))?;
        Ok(())
    }

    fn describe_error(&self, resource: impl fmt::Display, response: &ErrorResponse) -> Diagnostic {
        let reason = response.reason.as_ref().map_or_default(|reason| format!(": {reason}"));
        let diagnostic = Diagnostic::failure(format!("HTTP status {} for {resource}{reason}", response.status));
        match self.endpoint.suggest_remedy(response) {
            Some(remedy) => diagnostic.hint(remedy),
            None => diagnostic,
        }
    }
}

impl<E: Endpoint> Transport for HttpTransport<E> {
    fn open_entry(&self, entry: Entry, offset: u64) -> Result<Option<Body>> {
        let response = self.find_entry(&Method::GET, entry, offset)?;
        response.map(|response| Body::from_response(response, offset)).transpose()
    }

    fn get_size(&self, entry: Entry) -> Result<Option<u64>> {
        let Some(response) = self.find_entry(&Method::HEAD, entry, 0)? else { return Ok(None) };
        Ok(Some(get_header(&response, "content-length").and_then(|length| length.parse().ok()).unwrap_or(0)))
    }

    fn write_entry(&self, entry: Entry, content: RequestBody) -> Result<()> {
        self.modify_entry(&Method::PUT, entry, Some(content))
    }

    fn remove_entry(&self, entry: Entry) -> Result<()> {
        self.modify_entry(&Method::DELETE, entry, None)
    }

    fn list_entries(&self) -> Result<Vec<StoredEntry>> {
        let entries = self.endpoint.list_entries(&|build_request| {
            let outcome = self.send_request(build_request, false)?;
            let response = outcome.map_err(|response| self.describe_error("the bucket listing", &response))?;
            response.into_body().read_to_string().context("cannot read the bucket listing")
        })?;
        *self.listed_entries.lock() = entries.iter().map(|stored| stored.entry).collect();
        Ok(entries)
    }

    fn write_format_marker(&self) -> Result<()> {
        match self.request_entry(&Method::GET, Entry::Format, 0)? {
            Ok(_) if self.is_cache()? => return Ok(()),
            Ok(_) => {}
            // In a new bucket, the missing marker is itself reported with 403. If access is denied, the upload fails.
            Err(response) if response.is_possible_miss() || self.is_miss(Entry::Format, &response)? => {}
            Err(response) => bail!(self.describe_error(Entry::Format, &response)),
        }
        self.write_entry(Entry::Format, RequestBody::Bytes(FORMAT))
    }
}

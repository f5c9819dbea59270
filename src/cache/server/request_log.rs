//! The request log. Lines are buffered, because one system call per line would cost as much as the response.

use axum::http::{Method, StatusCode};
use parking_lot::Mutex;
use std::{fmt::Write, net::IpAddr, time::Duration};

/// Further lines are dropped if the log's consumer stalls.
const MAX_BUFFERED_BYTES: usize = 8 << 20;
const MAX_PATH_LENGTH: usize = 200;

pub struct RequestLogEntry<'a> {
    pub client: IpAddr,
    pub method: &'a Method,
    /// Excludes the query string, which may contain a secret.
    pub path: &'a str,
    pub status: StatusCode,
    pub body_bytes: u64,
    pub latency: Duration,
}

#[derive(Default)]
pub struct RequestLog {
    buffer: Mutex<String>,
}

impl RequestLog {
    pub fn append_entry(&self, entry: RequestLogEntry) {
        let RequestLogEntry { client, method, path, status, body_bytes, latency } = entry;
        let mut line = String::with_capacity(192);
        let _ = write!(line, "{:.3} {client} {method} ", jiff::Timestamp::now());
        if path.len() <= MAX_PATH_LENGTH && path.is_ascii() {
            line.push_str(path);
        } else {
            line.extend(path.chars().take(MAX_PATH_LENGTH).flat_map(char::escape_default));
        }
        let _ = writeln!(line, " {} {body_bytes} {}us", status.as_str(), latency.as_micros());
        let mut buffer = self.buffer.lock();
        if buffer.len() < MAX_BUFFERED_BYTES {
            buffer.push_str(&line);
        }
    }

    pub fn take_lines(&self) -> String {
        std::mem::take(&mut self.buffer.lock())
    }
}

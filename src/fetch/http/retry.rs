//! Classifies failures and computes the delay before the next attempt.

use std::{
    io::{self, ErrorKind},
    time::{Duration, SystemTime},
};
use ureq::http::{Response, StatusCode};

/// The maximum sum of the delays for one request. A longer `Retry-After` ends the retries.
const MAX_TOTAL_DELAY: Duration = Duration::from_secs(60);
/// Low, so that a machine without a network fails quickly.
const MAX_CONNECT_RETRIES: u32 = 2;

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    /// Doubles after each retry.
    initial_delay: Duration,
    max_retries: u32,
    max_timeout_retries: u32,
}

impl RetryPolicy {
    /// About 30 s of retries, because a build cannot proceed without its sources.
    pub const SOURCE: Self = Self { initial_delay: Duration::from_millis(500), max_retries: 6, max_timeout_retries: 2 };
    /// About 8 s of retries, because building is an alternative. A timeout has already used the configured time.
    pub const CACHE: Self = Self { initial_delay: Duration::from_millis(250), max_retries: 5, max_timeout_retries: 0 };
    /// For a response body that is interrupted.
    pub const RESUME: Self = Self { initial_delay: Duration::from_millis(50), max_retries: 5, max_timeout_retries: 2 };
}

/// A failure after which the same request may succeed.
#[derive(Clone, Copy, Debug)]
pub enum TransientFailure {
    /// The server responded with 408, 429 or a transient 5xx status.
    Unavailable {
        retry_after: Option<Duration>,
    },
    Disconnected,
    ConnectFailed,
    TimedOut,
}

/// A response with an unexpected status, as an error.
#[derive(Debug, thiserror::Error)]
#[error("HTTP status {status}")]
pub(super) struct StatusError {
    status: StatusCode,
    failure: Option<TransientFailure>,
}

impl StatusError {
    pub fn new<B>(response: &Response<B>) -> Self {
        Self { status: response.status(), failure: TransientFailure::from_response(response) }
    }
}

impl TransientFailure {
    pub fn from_response<B>(response: &Response<B>) -> Option<Self> {
        // 501 and 505 reject the request itself, and 507 reports a full disk.
        if !matches!(response.status().as_u16(), 408 | 429 | 500 | 502..=504 | 508..) {
            return None;
        }
        let header = response.headers().get("retry-after").and_then(|value| value.to_str().ok());
        Some(Self::Unavailable { retry_after: header.and_then(|value| parse_retry_after(value, SystemTime::now())) })
    }

    pub fn from_error(error: &anyhow::Error) -> Option<Self> {
        if let Some(status_error) = error.downcast_ref::<StatusError>() {
            return status_error.failure;
        }
        Self::from_client_error(error.downcast_ref()?)
    }

    /// Classifies an error from reading a response body.
    pub(super) fn from_io_error(error: &io::Error) -> Option<Self> {
        if let Some(client_error) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return Self::from_client_error(client_error);
        }
        match error.kind() {
            ErrorKind::TimedOut => Some(Self::TimedOut),
            ErrorKind::ConnectionReset
            | ErrorKind::ConnectionAborted
            | ErrorKind::BrokenPipe
            | ErrorKind::UnexpectedEof => Some(Self::Disconnected),
            _ => None,
        }
    }

    fn from_client_error(error: &ureq::Error) -> Option<Self> {
        match error {
            ureq::Error::Timeout(_) => Some(Self::TimedOut),
            ureq::Error::ConnectionFailed | ureq::Error::HostNotFound | ureq::Error::ConnectProxyFailed(_) => {
                Some(Self::ConnectFailed)
            }
            // rustls reports a rejected certificate as `InvalidData`.
            ureq::Error::Io(error) if error.kind() == ErrorKind::InvalidData => None,
            ureq::Error::Io(error) => Self::from_io_error(error).or(Some(Self::ConnectFailed)),
            _ => None,
        }
    }
}

/// Parses a number of seconds or an HTTP date.
fn parse_retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    match value.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(now).ok(),
    }
}

/// Exponential backoff with jitter, for one request.
pub struct Backoff {
    policy: RetryPolicy,
    retry_count: u32,
    total_delay: Duration,
}

impl Backoff {
    pub fn new(policy: RetryPolicy) -> Self {
        Self { policy, retry_count: 0, total_delay: Duration::ZERO }
    }

    /// Returns the delay before the next attempt, or `None` if the request must not be retried again.
    pub fn next_delay(&mut self, failure: TransientFailure) -> Option<Duration> {
        let max_retries = match failure {
            TransientFailure::Unavailable { .. } | TransientFailure::Disconnected => self.policy.max_retries,
            TransientFailure::ConnectFailed => MAX_CONNECT_RETRIES,
            TransientFailure::TimedOut => self.policy.max_timeout_retries,
        };
        if self.retry_count >= max_retries {
            return None;
        }
        // Up to 25% is added, so that concurrent requests do not retry simultaneously.
        let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 4.0;
        let mut delay = (self.policy.initial_delay * (1 << self.retry_count)).mul_f64(1.0 + jitter);
        if let TransientFailure::Unavailable { retry_after: Some(retry_after) } = failure {
            delay = delay.max(retry_after);
        }
        self.retry_count += 1;
        self.total_delay = self.total_delay.saturating_add(delay);
        (self.total_delay <= MAX_TOTAL_DELAY).then_some(delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_delay_seconds(failure: TransientFailure) -> Vec<u64> {
        let mut backoff = Backoff::new(RetryPolicy { initial_delay: Duration::from_secs(1), ..RetryPolicy::CACHE });
        std::iter::from_fn(|| backoff.next_delay(failure)).map(|delay| delay.as_secs()).collect()
    }

    #[test]
    fn delays_grow_and_are_bounded() {
        let delays = list_delay_seconds(TransientFailure::Disconnected);
        assert_eq!(delays.len(), 5);
        assert!((16..=20).contains(&delays[4]), "{delays:?}");
        assert_eq!(list_delay_seconds(TransientFailure::ConnectFailed), [1, 2]);
        assert!(list_delay_seconds(TransientFailure::TimedOut).is_empty());
    }

    #[test]
    fn retry_after_is_honoured_up_to_the_total_limit() {
        let unavailable_for =
            |seconds| TransientFailure::Unavailable { retry_after: Some(Duration::from_secs(seconds)) };
        assert_eq!(list_delay_seconds(unavailable_for(25)), [25, 25]);
        assert!(list_delay_seconds(unavailable_for(u64::MAX)).is_empty());
        for (value, expected) in [("7", Some(7)), ("Thu, 01 Jan 1970 00:00:09 GMT", Some(9)), ("-1", None)] {
            assert_eq!(parse_retry_after(value, SystemTime::UNIX_EPOCH), expected.map(Duration::from_secs));
        }
    }
}

//! The HTTP transport's interface to a web server or an S3 bucket.

use super::interface::StoredEntry;
use crate::{
    cache::layout::Entry,
    fetch::http::{Method, Request, RequestBody, Response, StatusCode, get_header},
};
use anyhow::Result;
use serde::Deserialize;
use std::io::Read;

const MAX_ERROR_BODY_BYTES: u64 = 16 << 10;

/// Builds a request and sends it, retrying where appropriate. Returns the body of a successful response.
pub type FetchText<'a> = &'a dyn Fn(&dyn Fn() -> Result<Request<'static>>) -> Result<String>;

pub trait Endpoint: Send + Sync {
    /// Builds an authenticated request for `entry`.
    fn build_request<'a>(&self, method: &Method, entry: Entry, body: Option<RequestBody<'a>>) -> Result<Request<'a>>;

    /// Applies a correction that `response` contains. Returns whether the request should be rebuilt and sent again.
    fn apply_correction(&self, _response: &ErrorResponse) -> bool {
        false
    }

    /// Returns the remedy for an error response, if one is known.
    fn suggest_remedy(&self, response: &ErrorResponse) -> Option<String>;

    fn list_entries(&self, fetch_text: FetchText) -> Result<Vec<StoredEntry>>;
}

/// The parts of an unsuccessful response that are safe to print. Error pages may echo the request's credentials.
pub struct ErrorResponse {
    pub status: StatusCode,
    /// The message from `tcstore serve`, or the error code from S3.
    pub reason: Option<String>,
    /// The bucket's region according to S3.
    pub bucket_region: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct S3Error {
    code: Option<String>,
    region: Option<String>,
}

impl ErrorResponse {
    /// Reads a short body to its end, which also returns the connection to the pool.
    pub fn read(response: Response) -> Self {
        let status = response.status();
        let is_tcstore = get_header(&response, "server") == Some("tcstore");
        let region_header = get_header(&response, "x-amz-bucket-region").map(String::from);
        let mut body = String::new();
        // The status is sufficient if the body is unreadable.
        let _ = response.into_body().into_reader().take(MAX_ERROR_BODY_BYTES).read_to_string(&mut body);
        let s3_error: S3Error = quick_xml::de::from_str(&body).unwrap_or_default();
        let reason = if is_tcstore { body.lines().next() } else { s3_error.code.as_deref() };
        let reason = reason.map(|text| text.replace(char::is_control, ""));
        Self { status, reason, bucket_region: region_header.or(s3_error.region) }
    }

    /// Whether this is how S3 and CloudFront report a missing object to a client without `s3:ListBucket`.
    pub fn is_possible_miss(&self) -> bool {
        self.status == StatusCode::FORBIDDEN && self.reason.as_deref().is_none_or(|code| code == "AccessDenied")
    }
}

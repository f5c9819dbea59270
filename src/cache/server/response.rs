//! Builds responses, with support for ranges and conditional requests.

use axum::{
    body::{Body, Bytes},
    extract::Request,
    http::{
        HeaderMap, StatusCode,
        header::{self, HeaderName, HeaderValue},
    },
    response::Response,
};
use std::{fmt::Display, io, path::Path};
use tower_http::services::ServeFile;

const FILE_CHUNK_BYTES: usize = 256 << 10;

pub fn build_response(content_type: &'static str, body: impl Into<Body>) -> Response {
    with_header(Response::new(body.into()), header::CONTENT_TYPE, content_type)
}

pub fn build_text_response(status: StatusCode, line: impl Display) -> Response {
    let mut response = build_response("text/plain; charset=utf-8", format!("{line}\n"));
    *response.status_mut() = status;
    response
}

pub fn with_header(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}

pub fn build_not_found() -> Response {
    build_text_response(StatusCode::NOT_FOUND, "file not found in this cache")
}

pub fn build_unauthorized(reason: &str) -> Response {
    let response = build_text_response(StatusCode::UNAUTHORIZED, reason);
    with_header(response, header::WWW_AUTHENTICATE, "Basic realm=\"tcstore\"")
}

pub fn build_method_not_allowed(reason: &str) -> Response {
    with_header(build_text_response(StatusCode::METHOD_NOT_ALLOWED, reason), header::ALLOW, "GET, HEAD")
}

/// A file that is served from memory. `Range` is ignored, as HTTP allows.
pub struct InMemoryFile {
    content: Bytes,
    etag: HeaderValue,
}

impl InMemoryFile {
    pub fn new(content: Vec<u8>) -> Self {
        let etag = HeaderValue::try_from(format!("\"{}\"", &blake3::hash(&content).to_hex()[..32]));
        Self { content: content.into(), etag: etag.unwrap_or(HeaderValue::from_static("\"\"")) }
    }

    pub fn to_response(&self, content_type: &'static str, request_headers: &HeaderMap) -> Response {
        let is_unmodified = request_headers
            .get(header::IF_NONE_MATCH)
            .is_some_and(|etags| memchr::memmem::find(etags.as_bytes(), self.etag.as_bytes()).is_some());
        let mut response = build_response(content_type, self.content.clone());
        if is_unmodified {
            *response.status_mut() = StatusCode::NOT_MODIFIED;
            *response.body_mut() = Body::empty();
        }
        response.headers_mut().insert(header::ETAG, self.etag.clone());
        response
    }
}

pub async fn serve_file(path: &Path, content_type: &'static str, request: Request) -> Response {
    match ServeFile::new(path).with_buf_chunk_size(FILE_CHUNK_BYTES).try_call(request).await {
        Ok(response) if response.status() == StatusCode::NOT_FOUND => build_not_found(),
        Ok(response) => with_header(response.map(Body::new), header::CONTENT_TYPE, content_type),
        Err(error) if error.kind() == io::ErrorKind::NotFound => build_not_found(),
        Err(error) => build_text_response(StatusCode::INTERNAL_SERVER_ERROR, error.kind()),
    }
}

//! The behaviour common to all routes: authentication, default headers, metrics and the request log.
//!
//! This is a [`Handler`] instead of middleware, because each axum layer adds allocations to every
//! request, and a record otherwise costs little more than its system calls.

use super::{request_log::RequestLogEntry, response::build_unauthorized, state::ServerState};
use axum::{
    body::HttpBody,
    extract::Request,
    handler::Handler,
    http::{HeaderValue, Method, header},
    response::Response,
};
use std::{
    net::{IpAddr, Ipv4Addr},
    pin::Pin,
    sync::Arc,
    time::Instant,
};

#[derive(Clone)]
pub struct Endpoint<F> {
    requires_read_access: bool,
    handler: F,
}

impl<F> Endpoint<F> {
    /// Requires a token if the server has a read token.
    pub fn with_read_authentication(handler: F) -> Self {
        Self { requires_read_access: true, handler }
    }

    /// Leaves authentication to `handler`.
    pub fn without_authentication(handler: F) -> Self {
        Self { requires_read_access: false, handler }
    }
}

impl<F, R> Endpoint<F>
where
    F: FnOnce(Arc<ServerState>, Request) -> R,
    R: Future<Output = Response>,
{
    pub async fn respond(self, state: Arc<ServerState>, client: IpAddr, request: Request) -> Response {
        let started_at = Instant::now();
        let method = request.method().clone();
        let uri = request.uri().clone();

        let mut response = if self.requires_read_access && !state.access.can_read(request.headers()) {
            build_unauthorized("this cache requires a token")
        } else {
            (self.handler)(state.clone(), request).await
        };
        let headers = response.headers_mut();
        headers.insert(header::SERVER, HeaderValue::from_static("tcstore"));
        headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));

        let status = response.status();
        let body_bytes = if method == Method::HEAD { 0 } else { get_body_length(&response).unwrap_or(0) };
        state.metrics.record_response(status, body_bytes);
        let latency = started_at.elapsed();
        let entry = RequestLogEntry { client, method: &method, path: uri.path(), status, body_bytes, latency };
        state.request_log.append_entry(entry);
        response
    }
}

impl<F, R> Handler<(), Arc<ServerState>> for Endpoint<F>
where
    F: FnOnce(Arc<ServerState>, Request) -> R + Clone + Send + Sync + 'static,
    R: Future<Output = Response> + Send + 'static,
{
    type Future = Pin<Box<dyn Future<Output = Response> + Send>>;

    /// The client's address is the request's [`IpAddr`] extension.
    fn call(self, request: Request, state: Arc<ServerState>) -> Self::Future {
        let client = request.extensions().get().copied().unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        Box::pin(self.respond(state, client, request))
    }
}

fn get_body_length(response: &Response) -> Option<u64> {
    match response.headers().get(header::CONTENT_LENGTH) {
        Some(length) => length.to_str().ok()?.parse().ok(),
        None => response.body().size_hint().exact(),
    }
}

//! A cache on a static web server or on `tcstore serve`.

use super::{
    endpoint::{Endpoint, ErrorResponse, FetchText},
    interface::StoredEntry,
    secret::TokenDecision,
};
use crate::{
    cache::layout::Entry,
    fetch::http::{Method, Request, RequestBody},
    model::Diagnostic,
};
use anyhow::{Result, bail};
use url::Url;

pub struct WebServer {
    base_url: Url,
    token: TokenDecision,
}

impl WebServer {
    pub fn new(base_url: &Url, token: &TokenDecision) -> Self {
        Self { base_url: base_url.clone(), token: token.clone() }
    }
}

impl Endpoint for WebServer {
    fn build_request<'a>(&self, method: &Method, entry: Entry, body: Option<RequestBody<'a>>) -> Result<Request<'a>> {
        let mut request = Request::new(method.clone(), self.base_url.clone());
        request.url.set_path(&format!("{}/{entry}", self.base_url.path().trim_end_matches('/')));
        request.body = body;
        if method.is_safe() {
            // `tcstore serve` then responds with 202 while it compresses an archive, which avoids the read timeout.
            request.set_header("prefer", "respond-async")?;
        }
        if let TokenDecision::Send(token) = &self.token {
            request.set_header("authorization", &format!("Bearer {}", token.expose_secret()))?;
        }
        Ok(request)
    }

    fn suggest_remedy(&self, response: &ErrorResponse) -> Option<String> {
        match (response.status.as_u16(), &self.token) {
            (401 | 403, TokenDecision::Withhold { hint }) => Some(hint.clone()),
            (401 | 403, _) => Some("set TCSTORE_CACHE_TOKEN to the server's token".into()),
            (405, _) => Some("push to the directory that it serves, or to a `tcstore serve` with a write token".into()),
            _ => None,
        }
    }

    fn list_entries(&self, _fetch_text: FetchText) -> Result<Vec<StoredEntry>> {
        bail!(Diagnostic::input("a web server cannot list its files").hint("name the directory that it serves"))
    }
}

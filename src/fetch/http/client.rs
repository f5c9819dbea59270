//! Sends requests. Redirects are followed here and not by ureq, because each hop needs its own proxy and credentials.

use super::{
    proxy::select_proxy,
    retry::{Backoff, RetryPolicy, TransientFailure},
    urls::remove_credentials,
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use std::{
    path::Path,
    sync::{Arc, LazyLock},
    time::Duration,
};
use ureq::{
    Agent, AsSendBody,
    http::{self, HeaderMap, HeaderName, HeaderValue, Method, header::AUTHORIZATION},
    tls::{RootCerts, TlsConfig},
};
use url::Url;

const MAX_REDIRECTS: u32 = 10;

pub type Response = http::Response<ureq::Body>;

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds in seconds; hashes and signatures authenticate content"
)]
pub fn create_crypto_provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Owns the connection pool. Certificates are verified against the machine's trust store.
static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    let tls_config = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(create_crypto_provider())
        .build();
    Agent::config_builder()
        .tls_config(tls_config)
        .user_agent(concat!("tcstore/", env!("CARGO_PKG_VERSION")))
        .max_idle_connections(32)
        .max_idle_connections_per_host(16)
        .http_status_as_error(false)
        .max_redirects(0)
        .build()
        .new_agent()
});

#[derive(Clone, Copy)]
pub struct Timeouts {
    /// Applies separately to name resolution and to connecting.
    pub connect: Duration,
    /// Applies to each read, so a large transfer may take any amount of time.
    pub read: Duration,
    /// Applies to each write.
    pub write: Duration,
    /// Applies to one exchange, including the response body.
    pub total: Option<Duration>,
}

impl Default for Timeouts {
    fn default() -> Self {
        let idle_timeout = Duration::from_secs(30);
        Self { connect: Duration::from_secs(10), read: idle_timeout, write: idle_timeout, total: None }
    }
}

/// A request body that can be sent more than once.
#[derive(Clone, Copy)]
pub enum RequestBody<'a> {
    Bytes(&'a [u8]),
    File(&'a Path),
}

pub struct Request<'a> {
    pub method: Method,
    /// A user name and password in it are sent as Basic authorization, unless `headers` has an `Authorization`.
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<RequestBody<'a>>,
    pub timeouts: Timeouts,
    pub follow_redirects: bool,
    pub use_proxy: bool,
}

impl Request<'_> {
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: HeaderMap::new(),
            body: None,
            timeouts: Timeouts::default(),
            follow_redirects: true,
            use_proxy: true,
        }
    }

    pub fn set_header(&mut self, name: &'static str, value: &str) -> Result<()> {
        self.headers.insert(HeaderName::from_static(name), HeaderValue::from_str(value)?);
        Ok(())
    }

    /// Requests the content from `offset` onwards.
    pub fn set_offset(&mut self, offset: u64) -> Result<()> {
        if offset > 0 {
            self.set_header("range", &format!("bytes={offset}-"))?;
        }
        Ok(())
    }

    /// Retries transient failures according to `policy`, and returns the result of the last attempt.
    pub fn send_with_retry(&self, policy: RetryPolicy) -> Result<Response> {
        let mut backoff = Backoff::new(policy);
        loop {
            let result = self.send();
            let failure = result.as_ref().map_or_else(TransientFailure::from_error, TransientFailure::from_response);
            let Some(delay) = failure.and_then(|failure| backoff.next_delay(failure)) else { return result };
            drop(result);
            std::thread::sleep(delay);
        }
    }

    /// Makes one attempt, following redirects. A response with an error status is `Ok`.
    pub fn send(&self) -> Result<Response> {
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_to(&url)?;
            match self.find_redirect_target(&url, &response)? {
                Some(target) => url = target,
                None => return Ok(response),
            }
        }
        bail!("too many redirects: the limit is {MAX_REDIRECTS}")
    }

    fn find_redirect_target(&self, url: &Url, response: &Response) -> Result<Option<Url>> {
        let status = response.status().as_u16();
        let is_redirect = self.follow_redirects && matches!(status, 301..=303 | 307 | 308);
        let Some(location) = response.headers().get("location").filter(|_| is_redirect) else { return Ok(None) };
        let target = url.join(&String::from_utf8_lossy(location.as_bytes())).context("invalid redirect URL")?;
        // A write is repeated only on its original origin, and only for the statuses that preserve the method.
        let can_follow = self.method.is_safe() || (matches!(status, 307 | 308) && target.origin() == self.url.origin());
        Ok(can_follow.then_some(target))
    }

    /// Sends this request to `url`, which is the original URL or a redirect target.
    fn send_to(&self, url: &Url) -> Result<Response> {
        ensure!(matches!(url.scheme(), "http" | "https"), "unsupported URL scheme `{}`", url.scheme());
        let mut headers = self.headers.clone();
        let mut authorization = headers.remove(AUTHORIZATION).or_else(|| encode_basic_authorization(&self.url));
        if url.origin() != self.url.origin() {
            authorization = encode_basic_authorization(url);
        }
        headers.extend(authorization.map(|value| (AUTHORIZATION, value)));

        let mut request_url = url.clone();
        remove_credentials(&mut request_url);
        request_url.set_fragment(None);
        let mut request = http::Request::builder().method(&self.method).uri(request_url.as_str()).body(())?;
        *request.headers_mut() = headers;
        match self.body {
            None => self.run_request(url, request),
            Some(RequestBody::Bytes(bytes)) => self.run_request(url, request.map(|()| bytes)),
            Some(RequestBody::File(path)) => {
                let file = fs_err::File::open(path)?.into_file();
                self.run_request(url, request.map(|()| file))
            }
        }
    }

    fn run_request(&self, url: &Url, request: http::Request<impl AsSendBody>) -> Result<Response> {
        let proxy = if self.use_proxy { select_proxy(url)? } else { None };
        let request = AGENT
            .configure_request(request)
            .proxy(proxy.clone())
            .timeout_resolve(Some(self.timeouts.connect))
            .timeout_connect(Some(self.timeouts.connect))
            .timeout_per_read(Some(self.timeouts.read))
            .timeout_per_write(Some(self.timeouts.write))
            .timeout_global(self.timeouts.total)
            .build();
        AGENT.run(request).map_err(|error| match (error, proxy) {
            // This variant's message repeats the URL, including its query.
            (ureq::Error::BadUri(_), _) => anyhow!("invalid URL"),
            (error, Some(proxy)) => anyhow!(error).context(format!("through proxy {}:{}", proxy.host(), proxy.port())),
            (error, None) => error.into(),
        })
    }
}

fn encode_basic_authorization(url: &Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let decoded: Vec<u8> = percent_decode_str(&credentials).collect();
    HeaderValue::from_str(&format!("Basic {}", STANDARD.encode(decoded))).ok()
}

/// Returns the header's value if it is present and ASCII.
pub fn get_header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

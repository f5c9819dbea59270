//! The routes and their handlers. A file is looked up in the store's catalog, and then in the uploads.

use super::{
    endpoint::Endpoint,
    metrics::METRICS_CONTENT_TYPE,
    page::render_index_page,
    response::{
        InMemoryFile, build_method_not_allowed, build_not_found, build_response, build_text_response,
        build_unauthorized, serve_file, with_header,
    },
    state::ServerState,
    uploads::UploadError,
};
use crate::{
    cache::{
        layout::{Entry, FORMAT},
        logs::ensure_publishable_log,
    },
    filesystem::ignore_not_found,
    model::{Hash, OutputId},
};
use axum::{
    Router,
    extract::Request,
    http::{HeaderMap, HeaderName, Method, StatusCode, header},
    response::Response,
    routing::get,
};
use std::{convert::Infallible, net::IpAddr, path::PathBuf, sync::Arc, time::Duration};
use tower::ServiceExt;

/// The wait for a compression before a polling client gets 202. Below the smallest `--cache-timeout`.
const COMPRESSION_POLL_TIMEOUT: Duration = Duration::from_millis(500);

/// Answers the requests of one connection.
pub struct Dispatcher {
    state: Arc<ServerState>,
    router: Router,
    client: IpAddr,
}

impl Dispatcher {
    pub fn new(state: Arc<ServerState>, router: Router, client: IpAddr) -> Self {
        Self { state, router, client }
    }

    pub async fn dispatch_request(self: Arc<Self>, mut request: Request) -> Result<Response, Infallible> {
        // Most requests are for records, and the router's allocations would lower their rate by a sixth.
        if request.method() == Method::GET && request.uri().path().starts_with("/records/") {
            let endpoint = Endpoint::with_read_authentication(get_entry);
            return Ok(endpoint.respond(self.state.clone(), self.client, request).await);
        }
        request.extensions_mut().insert(self.client);
        Box::pin(self.router.clone().oneshot(request)).await
    }
}

pub fn build_router(state: Arc<ServerState>) -> Router {
    Router::new()
        .route("/", get(Endpoint::with_read_authentication(get_index_page)))
        .route("/health", get(Endpoint::without_authentication(get_health)))
        .route("/metrics", get(Endpoint::with_read_authentication(get_metrics)))
        .route(
            "/{*path}",
            get(Endpoint::with_read_authentication(get_entry)).put(Endpoint::without_authentication(put_entry)),
        )
        .method_not_allowed_fallback(Endpoint::without_authentication(reject_method))
        .with_state(state)
}

async fn get_index_page(state: Arc<ServerState>, request: Request) -> Response {
    state.refresh_catalog().await;
    let page = tokio::task::spawn_blocking(move || render_index_page(&state, request.headers())).await;
    page.unwrap_or_else(|error| build_text_response(StatusCode::INTERNAL_SERVER_ERROR, error))
}

async fn get_health(_: Arc<ServerState>, _: Request) -> Response {
    build_text_response(StatusCode::OK, "ok")
}

async fn get_metrics(state: Arc<ServerState>, _: Request) -> Response {
    match state.metrics.encode(&state.catalog.current()) {
        Ok(text) => build_response(METRICS_CONTENT_TYPE, text),
        Err(error) => build_text_response(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}

async fn reject_method(_: Arc<ServerState>, _: Request) -> Response {
    build_method_not_allowed("only GET and HEAD are allowed")
}

fn parse_entry(request: &Request) -> Option<Entry> {
    Entry::parse(request.uri().path().strip_prefix('/')?)
}

fn get_content_type(entry: Entry) -> &'static str {
    match entry {
        Entry::Record(_) | Entry::Root(_) => "application/json",
        Entry::Format | Entry::Signatures(_) | Entry::Lease(_) => "text/plain",
        Entry::Archive(_) | Entry::Log(_) => "application/zstd",
    }
}

/// An archive is content-addressed, whereas a record can be replaced and can gain signatures.
fn get_cache_control(entry: Entry, is_private: bool) -> &'static str {
    match (entry, is_private) {
        (Entry::Archive(_), false) => "public, max-age=31536000, immutable",
        (Entry::Archive(_), true) => "private, max-age=31536000, immutable",
        (_, false) => "public, max-age=60",
        (_, true) => "private, max-age=60",
    }
}

async fn get_entry(state: Arc<ServerState>, request: Request) -> Response {
    let Some(entry) = parse_entry(&request) else {
        if request.uri().path().contains("..") {
            return build_text_response(StatusCode::BAD_REQUEST, "a path must not contain `..`");
        }
        return build_not_found();
    };
    let response = match serve_from_memory(&state, entry, request.headers()) {
        Some(response) => response,
        // Boxed to keep this large future out of every request for a record.
        None => Box::pin(serve_from_disk(&state, entry, request)).await,
    };
    if !matches!(response.status(), StatusCode::OK | StatusCode::PARTIAL_CONTENT | StatusCode::NOT_MODIFIED) {
        return response;
    }
    with_header(response, header::CACHE_CONTROL, get_cache_control(entry, state.access.is_private()))
}

fn serve_from_memory(state: &ServerState, entry: Entry, headers: &HeaderMap) -> Option<Response> {
    // Uploaded signatures must be merged with the catalog's.
    if state.uploads.is_some() && matches!(entry, Entry::Signatures(_)) {
        return None;
    }
    Some(state.catalog.current().files.get(&entry)?.to_response(get_content_type(entry), headers))
}

async fn serve_from_disk(state: &Arc<ServerState>, entry: Entry, request: Request) -> Response {
    if state.catalog.is_stale() {
        state.refresh_catalog().await;
    }
    if let Some(response) = serve_from_memory(state, entry, request.headers()) {
        return response;
    }
    let catalog = state.catalog.current();
    let content_type = get_content_type(entry);
    let upload_path = state.uploads.as_ref().map(|uploads| uploads.path(entry));
    match entry {
        Entry::Format => InMemoryFile::new(FORMAT.to_vec()).to_response(content_type, request.headers()),
        Entry::Signatures(key) if let Some(signed) = catalog.records.get(&key) => {
            let mut signed = signed.clone();
            if let Some(path) = upload_path {
                signed.add_signatures(&tokio::fs::read(path).await.unwrap_or_default());
            }
            InMemoryFile::new(signed.encode_signatures()).to_response(content_type, request.headers())
        }
        // An uploaded archive takes precedence, because it may replace a corrupt output.
        Entry::Archive(digest)
            if let Some(id) = catalog.archives.get(&digest)
                && !upload_path.as_ref().is_some_and(|path| path.exists()) =>
        {
            serve_output_archive(state, digest, id, request).await
        }
        Entry::Log(key) => {
            let store_path = catalog.logs.contains(&key).then(|| state.store.logs().log_path(&key));
            let paths = store_path.into_iter().chain(upload_path).collect();
            serve_log(state.clone(), entry, paths, request).await
        }
        _ => match upload_path {
            Some(path) => serve_file(&path, content_type, request).await,
            None => build_not_found(),
        },
    }
}

async fn serve_output_archive(state: &ServerState, digest: Hash, id: &OutputId, request: Request) -> Response {
    let is_polling = request.headers().get("prefer").is_some_and(|preference| preference == "respond-async");
    let timeout = if is_polling { COMPRESSION_POLL_TIMEOUT } else { Duration::MAX };
    match tokio::time::timeout(timeout, state.archives.get_or_compress(digest, id)).await {
        Ok(Some(path)) => serve_file(&path, get_content_type(Entry::Archive(digest)), request).await,
        Ok(None) => {
            build_text_response(StatusCode::INTERNAL_SERVER_ERROR, "the server cannot pack the output; see its log")
        }
        Err(_) => {
            let response = build_text_response(StatusCode::ACCEPTED, "compressing");
            with_header(response, HeaderName::from_static("preference-applied"), "respond-async")
        }
    }
}

/// Serves the first of `paths` that is a publishable log. It is sent from memory, so that a new
/// build cannot replace it between the check and the response.
async fn serve_log(state: Arc<ServerState>, entry: Entry, paths: Vec<PathBuf>, request: Request) -> Response {
    let read_log = move || {
        for path in paths {
            match read_publishable_log(path) {
                Ok(Some(log)) => return Some(InMemoryFile::new(log)),
                Ok(None) => {}
                Err(error) => state.report_warning(format!("not serving {entry}: {error:#}")),
            }
        }
        None
    };
    match tokio::task::spawn_blocking(read_log).await {
        Ok(Some(log)) => log.to_response(get_content_type(entry), request.headers()),
        Ok(None) => build_not_found(),
        Err(error) => build_text_response(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}

fn read_publishable_log(path: PathBuf) -> anyhow::Result<Option<Vec<u8>>> {
    let Some(log) = ignore_not_found(fs_err::read(path))? else { return Ok(None) };
    ensure_publishable_log(&log)?;
    Ok(Some(log))
}

async fn put_entry(state: Arc<ServerState>, request: Request) -> Response {
    let Some(uploads) = &state.uploads else { return build_method_not_allowed("uploads are disabled") };
    if !state.access.can_write(request.headers()) {
        return build_unauthorized("uploads need the write token");
    }
    let Some(entry) = parse_entry(&request) else {
        return build_text_response(StatusCode::BAD_REQUEST, "the path is not that of a cache file");
    };
    match uploads.receive_file(entry, request.into_body(), state.catalog.current()).await {
        Ok(()) => build_text_response(StatusCode::CREATED, "stored"),
        Err(error @ UploadError::Rejected(_)) => build_text_response(StatusCode::UNPROCESSABLE_ENTITY, error),
        Err(error @ UploadError::Locked) => {
            with_header(build_text_response(StatusCode::SERVICE_UNAVAILABLE, error), header::RETRY_AFTER, "1")
        }
        Err(UploadError::Internal(error)) => {
            state.report_warning(format!("cannot store {entry}: {error:#}"));
            build_text_response(StatusCode::INTERNAL_SERVER_ERROR, "the server cannot store the file; see its log")
        }
    }
}

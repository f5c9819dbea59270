//! An in-memory S3 bucket on loopback, with a hook that tests use to order or reject requests.

use axum::{
    Router,
    body::Bytes,
    http::{Method, StatusCode, Uri},
};
use jiff::Timestamp;
use parking_lot::Mutex;
use std::{collections::BTreeMap, sync::Arc};

/// The content and modification time of each object, by key.
pub type Objects = Mutex<BTreeMap<String, (Bytes, Timestamp)>>;

pub struct MockBucket {
    pub url: String,
    pub objects: Arc<Objects>,
    runtime: Option<tokio::runtime::Runtime>,
}

impl MockBucket {
    /// `is_allowed` runs before each request, with its method and object key, and may block.
    /// The key of a listing is empty.
    pub fn start(is_allowed: impl Fn(&Method, &str, &Objects) -> bool + Send + Sync + 'static) -> Self {
        let objects = Arc::<Objects>::default();
        let shared = Arc::new((is_allowed, objects.clone()));
        let handler = async move |method: Method, uri: Uri, body: Bytes| {
            let (is_allowed, objects) = &*shared;
            let key = uri.path().trim_start_matches("/bucket").trim_start_matches('/');
            if !tokio::task::block_in_place(|| is_allowed(&method, key, objects)) {
                return (StatusCode::FORBIDDEN, "<Error><Code>AccessDenied</Code></Error>".into());
            }
            handle_request(objects, method, key, body)
        };
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("s3://bucket?endpoint=http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { url, objects, runtime: Some(runtime) }
    }
}

impl Drop for MockBucket {
    fn drop(&mut self) {
        // After a failed assertion, a hook may still be blocked.
        self.runtime.take().unwrap().shutdown_background();
    }
}

fn handle_request(objects: &Objects, method: Method, key: &str, body: Bytes) -> (StatusCode, Bytes) {
    let mut objects = objects.lock();
    match method {
        Method::PUT => {
            objects.insert(key.into(), (body, Timestamp::now()));
            (StatusCode::OK, Bytes::new())
        }
        Method::DELETE => {
            objects.remove(key);
            (StatusCode::NO_CONTENT, Bytes::new())
        }
        _ if key.is_empty() => {
            let mut listing = String::from("<ListBucketResult><IsTruncated>false</IsTruncated>");
            for (key, (content, modified)) in objects.iter() {
                listing += &format!(
                    "<Contents><Key>{key}</Key><LastModified>{modified}</LastModified><Size>{}</Size></Contents>",
                    content.len()
                );
            }
            (StatusCode::OK, (listing + "</ListBucketResult>").into())
        }
        _ => match objects.get(key) {
            Some((content, _)) => (StatusCode::OK, content.clone()),
            None => (StatusCode::NOT_FOUND, Bytes::new()),
        },
    }
}

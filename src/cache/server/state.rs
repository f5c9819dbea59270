//! The state that all requests share.

use super::{
    access::AccessControl,
    archives::ArchiveCache,
    catalog::LiveCatalog,
    config::{EventHandler, ServerConfig, ServerEvent},
    metrics::Metrics,
    request_log::RequestLog,
    uploads::Uploads,
};
use crate::{cache::keys::PublicKey, store::Store};
use anyhow::Result;
use std::sync::Arc;

pub struct ServerState {
    pub store: Arc<Store>,
    pub public_key: PublicKey,
    pub is_tls: bool,
    pub catalog: LiveCatalog,
    pub archives: Arc<ArchiveCache>,
    pub access: AccessControl,
    pub uploads: Option<Arc<Uploads>>,
    pub metrics: Metrics,
    pub request_log: RequestLog,
    on_event: EventHandler,
}

impl ServerState {
    pub fn new(store: Store, config: ServerConfig, on_event: EventHandler) -> Result<Self> {
        let store = Arc::new(store);
        let metrics = Metrics::new();
        let archives =
            ArchiveCache::new(store.clone(), config.compression_level, metrics.compressions.clone(), on_event.clone())?;
        let write_token = config.uploads.as_ref().map(|uploads| &uploads.token);
        let access = AccessControl::new(config.read_token.as_ref(), write_token);
        let uploads = config.uploads.map(|uploads| Uploads::new(store.clone(), uploads)).transpose()?;
        Ok(Self {
            public_key: config.secret_key.public_key(),
            is_tls: config.tls.is_some(),
            catalog: LiveCatalog::new(store.clone(), config.secret_key, &config.roots, config.serve_all_stages)?,
            archives: Arc::new(archives),
            access,
            uploads: uploads.map(Arc::new),
            metrics,
            request_log: RequestLog::default(),
            on_event,
            store,
        })
    }

    pub fn report_warning(&self, message: String) {
        (self.on_event)(ServerEvent::Warning(message));
    }

    pub async fn refresh_catalog(self: &Arc<Self>) {
        let state = self.clone();
        let refresh = move || match state.catalog.refresh() {
            Ok(()) => state.archives.evict_unserved(&state.catalog.current()),
            Err(error) => state.report_warning(format!("cannot read the store's roots: {error:#}")),
        };
        let _ = tokio::task::spawn_blocking(refresh).await;
    }

    /// May block on the event handler.
    pub fn flush_request_log(&self) {
        let lines = self.request_log.take_lines();
        if !lines.is_empty() {
            (self.on_event)(ServerEvent::RequestLog(&lines));
        }
    }
}

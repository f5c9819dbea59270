//! Binds the socket and runs the server until it is shut down.

use super::{
    catalog::Catalog,
    config::{EventHandler, ServerConfig},
    exposure::ExposurePolicy,
    routes::{Dispatcher, build_router},
    state::ServerState,
    tls::load_tls_config,
};
use crate::{model::Diagnostic, store::Store};
use anyhow::Result;
use axum::{body::Body, http::Request};
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use nix::sys::{
    resource::{Resource, getrlimit, setrlimit},
    socket::{self, sockopt},
};
use std::{
    convert::Infallible,
    io,
    net::{SocketAddr, TcpListener, ToSocketAddrs},
    sync::Arc,
    time::Duration,
};
use tower::service_fn;

/// Limits a TLS handshake, the head of a request, and the wait for the next request.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// Limits the time for which a client may accept no byte of a response.
const SEND_TIMEOUT_MS: u32 = 120_000;
/// Limits the wait for responses in progress after a shutdown request.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(8);
/// Limits the subsequent wait for compressions, whose results are discarded.
const BLOCKING_TASK_TIMEOUT: Duration = Duration::from_secs(1);
const LOG_FLUSH_INTERVAL: Duration = Duration::from_millis(50);
const CATALOG_REFRESH_INTERVAL: Duration = Duration::from_secs(2);
const MAX_BLOCKING_THREADS: usize = 64;

/// Stops [`Server::run`] from any thread.
#[derive(Clone, Default)]
pub struct ShutdownHandle(axum_server::Handle<SocketAddr>);

impl ShutdownHandle {
    /// Stops accepting connections, and gives the responses in progress a few seconds to finish.
    pub fn request_shutdown(&self) {
        self.0.graceful_shutdown(Some(SHUTDOWN_TIMEOUT));
    }
}

pub struct Server {
    listener: TcpListener,
    tls_config: Option<RustlsConfig>,
    state: Arc<ServerState>,
}

impl Server {
    /// Validates `config` and binds its address. Connections are queued until [`Self::run`] is called.
    pub fn bind(store: Store, config: ServerConfig, on_event: EventHandler) -> Result<Self> {
        let describe_failure = |error: io::Error| {
            Diagnostic::input(format!("cannot listen on {}: {error}", config.listen_address))
                .hint("pass an unused address and port to --listen, such as 127.0.0.1:8080")
        };
        let addresses: Vec<_> = config.listen_address.to_socket_addrs().map_err(describe_failure)?.collect();
        let exposure = ExposurePolicy::new(&config);
        for &address in &addresses {
            exposure.check_address(address)?;
        }
        let tls_config = config.tls.as_ref().map(load_tls_config).transpose()?;
        let listener = bind_socket(&addresses).map_err(describe_failure)?;
        Ok(Self { listener, tls_config, state: Arc::new(ServerState::new(store, config, on_event)?) })
    }

    pub fn get_url(&self) -> Result<String> {
        let scheme = if self.state.is_tls { "https" } else { "http" };
        Ok(format!("{scheme}://{}", self.listener.local_addr()?))
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.state.catalog.current()
    }

    /// Serves requests until `shutdown` is triggered and the responses in progress have ended.
    pub fn run(self, shutdown: ShutdownHandle) -> Result<()> {
        // The usual soft limit of 1,024 descriptors is too low for a CI fleet.
        let (_, hard_limit) = getrlimit(Resource::RLIMIT_NOFILE)?;
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard_limit, hard_limit);

        let runtime = tokio::runtime::Builder::new_multi_thread()
            .enable_all()
            .max_blocking_threads(MAX_BLOCKING_THREADS)
            .build()?;
        let state = self.state.clone();
        runtime.spawn(flush_log_periodically(state.clone()));
        runtime.spawn(refresh_catalog_periodically(state.clone()));
        let result = runtime.block_on(self.serve_connections(shutdown));
        runtime.shutdown_timeout(BLOCKING_TASK_TIMEOUT);
        state.flush_request_log();
        Ok(result?)
    }

    async fn serve_connections(self, shutdown: ShutdownHandle) -> io::Result<()> {
        let router = build_router(self.state.clone());
        let service = service_fn(move |client: SocketAddr| {
            let dispatcher = Arc::new(Dispatcher::new(self.state.clone(), router.clone(), client.ip()));
            let dispatch = move |request: Request<_>| dispatcher.clone().dispatch_request(request.map(Body::new));
            std::future::ready(Ok::<_, Infallible>(service_fn(dispatch)))
        });
        let mut server = axum_server::from_tcp(self.listener)?.http1_only().handle(shutdown.0);
        server.http_builder().http1().header_read_timeout(IDLE_TIMEOUT);
        match self.tls_config {
            Some(config) => {
                server.acceptor(RustlsAcceptor::new(config).handshake_timeout(IDLE_TIMEOUT)).serve(service).await
            }
            None => server.serve(service).await,
        }
    }
}

/// Accepted sockets inherit the options that are set here.
fn bind_socket(addresses: &[SocketAddr]) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(addresses)?;
    socket::setsockopt(&listener, sockopt::TcpNoDelay, &true)?;
    // Some kernel emulations lack this option.
    let _ = socket::setsockopt(&listener, sockopt::TcpUserTimeout, &SEND_TIMEOUT_MS);
    // The default backlog of 128 is too small for a CI fleet.
    socket::listen(&listener, socket::Backlog::MAXCONN)?;
    Ok(listener)
}

async fn flush_log_periodically(state: Arc<ServerState>) {
    loop {
        tokio::time::sleep(LOG_FLUSH_INTERVAL).await;
        let state = state.clone();
        let _ = tokio::task::spawn_blocking(move || state.flush_request_log()).await;
    }
}

/// Polling is needed because removing a root's link changes nothing in the store.
async fn refresh_catalog_periodically(state: Arc<ServerState>) {
    loop {
        tokio::time::sleep(CATALOG_REFRESH_INTERVAL).await;
        state.refresh_catalog().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepted_sockets_inherit_the_options() {
        let listener = bind_socket(&["127.0.0.1:0".parse().unwrap()]).unwrap();
        let _client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (stream, _) = listener.accept().unwrap();
        assert!(stream.nodelay().unwrap());
        assert_eq!(socket::getsockopt(&stream, sockopt::TcpUserTimeout), Ok(SEND_TIMEOUT_MS));
    }
}

use crate::{
    cache::{
        Secret,
        server::{RootSelection, Server, ServerConfig, ServerEvent, TlsFiles, UploadConfig},
    },
    engine::create_root,
    filesystem,
    model::Diagnostic,
    store::Store,
    workspace::{
        caches::{PublishSettings, load_secret_key},
        evaluation::evaluate_attrs,
        state::Workspace,
    },
};
use anyhow::{Result, bail};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

const READ_TOKEN_VARIABLE: &str = "TCSTORE_READ_TOKEN";
const WRITE_TOKEN_VARIABLE: &str = "TCSTORE_WRITE_TOKEN";

/// What a server offers from the store.
pub enum ServedContent {
    /// Every root on a loopback address, and an error on any other.
    Unspecified,
    /// Every root, present and future.
    AllRoots,
    /// These built attributes.
    Attrs(Vec<String>),
    /// Nothing.
    UploadsOnly,
}

/// The options of [`bind_server`].
pub struct ServeSettings {
    /// The address and port.
    pub listen_address: String,
    /// What to offer from the store.
    pub content: ServedContent,
    /// Also offer build-time dependencies, including sources.
    pub includes_all: bool,
    /// The signing key and the compression level.
    pub publish: PublishSettings,
    /// The certificate for HTTPS.
    pub tls: Option<TlsFiles>,
    /// Replaces `TCSTORE_READ_TOKEN`.
    pub read_token_file: Option<PathBuf>,
    /// Replaces `TCSTORE_WRITE_TOKEN`.
    pub write_token_file: Option<PathBuf>,
    /// Accept tokens without TLS on an address other than loopback.
    pub allow_plaintext_tokens: bool,
    /// Replaces `uploads/` in the store.
    pub upload_directory: Option<PathBuf>,
    /// If not empty, one of these public keys must have signed each uploaded record.
    pub trusted_keys: Vec<String>,
    /// The size limit of an uploaded output.
    pub max_upload_bytes: u64,
}

/// A server that is listening, and that handles requests once it is run.
pub struct BoundServer {
    /// The server.
    pub server: Server,
    /// The public key that its signatures verify with.
    pub public_key: String,
    /// Whether downloads need a token.
    pub has_read_token: bool,
    /// `None` if uploads are disabled.
    pub upload_directory: Option<PathBuf>,
}

/// Opens a listening socket that serves the store as a cache.
pub fn bind_server(
    workspace: &Workspace,
    settings: ServeSettings,
    report_event: impl Fn(ServerEvent) + Send + Sync + 'static,
) -> Result<BoundServer> {
    let store = workspace.open_store()?;
    let config = ServerConfig {
        uploads: resolve_upload_config(&settings, &store)?,
        secret_key: load_secret_key(settings.publish.key_file.as_deref())?,
        roots: select_roots(workspace, &store, &settings.content)?,
        read_token: load_token(settings.read_token_file.as_deref(), READ_TOKEN_VARIABLE)?,
        listen_address: settings.listen_address,
        serve_all_stages: settings.includes_all,
        compression_level: settings.publish.compression_level,
        tls: settings.tls,
        allow_plaintext_tokens: settings.allow_plaintext_tokens,
    };
    Ok(BoundServer {
        public_key: config.secret_key.public_key().to_string(),
        has_read_token: config.read_token.is_some(),
        upload_directory: config.uploads.as_ref().map(|uploads| uploads.directory.clone()),
        server: Server::bind(store, config, Arc::new(report_event))?,
    })
}

fn resolve_upload_config(settings: &ServeSettings, store: &Store) -> Result<Option<UploadConfig>> {
    let trusted_keys = settings.trusted_keys.iter().map(|key| key.parse()).collect::<Result<Vec<_>, _>>()?;
    let Some(token) = load_token(settings.write_token_file.as_deref(), WRITE_TOKEN_VARIABLE)? else {
        let is_uploads_only = matches!(settings.content, ServedContent::UploadsOnly);
        if settings.upload_directory.is_some() || is_uploads_only || !trusted_keys.is_empty() {
            let diagnostic = Diagnostic::input("--uploads, --uploads-only and --trust require a write token");
            bail!(diagnostic.hint(format!("pass --write-token-file, or set {WRITE_TOKEN_VARIABLE}")));
        }
        return Ok(None);
    };
    if settings.upload_directory.is_none() {
        store.ensure_writable()?;
    }
    let directory = settings.upload_directory.clone().unwrap_or_else(|| UploadConfig::default_directory(store));
    Ok(Some(UploadConfig { token, directory, trusted_keys, max_archive_bytes: settings.max_upload_bytes }))
}

fn select_roots(workspace: &Workspace, store: &Store, content: &ServedContent) -> Result<RootSelection> {
    let attrs = match content {
        ServedContent::Unspecified => return Ok(RootSelection::Unspecified),
        ServedContent::AllRoots => return Ok(RootSelection::All),
        ServedContent::UploadsOnly => return Ok(RootSelection::Fixed(Vec::new())),
        ServedContent::Attrs(attrs) => attrs,
    };
    let evaluation = evaluate_attrs(workspace, attrs)?;
    // The roots need no links, because planning takes GC leases that last while `store` is open.
    let plan = evaluation.plan_built_targets(store, attrs)?;
    let named_targets = attrs.iter().zip(&evaluation.targets);
    let roots = named_targets.filter_map(|(attr, target)| create_root(&plan, attr, target, PathBuf::new(), None));
    Ok(RootSelection::Fixed(roots.collect()))
}

/// Reads a token from `file`, or else from the environment variable `variable_name`.
fn load_token(file: Option<&Path>, variable_name: &str) -> Result<Option<Secret>> {
    let Some(file) = file else {
        // An empty value is an error: a secret that CI withheld must not disable authentication.
        let value = std::env::var_os(variable_name);
        return value.map(|value| Secret::new(&value.to_string_lossy(), variable_name)).transpose();
    };
    // The message omits the path, which may be a token that was passed by mistake.
    let text = filesystem::read_text(file)?.ok_or_else(|| {
        Diagnostic::input("the token file does not exist")
            .hint(format!("name an existing file, or set {variable_name}"))
    })?;
    Secret::new(&text, file.display()).map(Some)
}

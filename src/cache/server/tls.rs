//! Loads the server's certificate.

use super::config::TlsFiles;
use crate::{fetch::http::create_crypto_provider, model::Diagnostic};
use anyhow::Result;
use axum_server::tls_rustls::RustlsConfig;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use std::{fmt::Display, path::Path, sync::Arc};

/// `RustlsConfig::from_pem_file` is not used: its errors name no file, and may quote a line of the key.
pub fn load_tls_config(files: &TlsFiles) -> Result<RustlsConfig> {
    let chain = CertificateDer::pem_file_iter(&files.certificate_chain)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(|_| describe_invalid_file(&files.certificate_chain, "no certificate can be read from it"))?;
    let private_key = PrivateKeyDer::from_pem_file(&files.private_key)
        .map_err(|_| describe_invalid_file(&files.private_key, "no private key can be read from it"))?;
    let config = rustls::ServerConfig::builder_with_provider(create_crypto_provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, private_key)
        .map_err(|error| describe_invalid_file(&files.certificate_chain, error))?;
    Ok(RustlsConfig::from_config(Arc::new(config)))
}

fn describe_invalid_file(path: &Path, cause: impl Display) -> Diagnostic {
    Diagnostic::input(format!("cannot use {} for TLS: {cause}", path.display()))
        .hint("--tls-cert names a certificate chain and --tls-key its private key, both in PEM")
}

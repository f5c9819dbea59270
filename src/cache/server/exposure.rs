//! Rejects a non-loopback address unless the served roots and any plaintext tokens are explicitly allowed.

use super::config::{RootSelection, ServerConfig};
use crate::model::Diagnostic;
use std::net::SocketAddr;

/// The settings that decide whether an address other than loopback is safe.
pub struct ExposurePolicy {
    has_implicit_roots: bool,
    has_implicit_plaintext_tokens: bool,
}

impl ExposurePolicy {
    pub fn new(config: &ServerConfig) -> Self {
        let has_token = config.read_token.is_some() || config.uploads.is_some();
        Self {
            has_implicit_roots: matches!(config.roots, RootSelection::Unspecified),
            has_implicit_plaintext_tokens: has_token && config.tls.is_none() && !config.allow_plaintext_tokens,
        }
    }

    /// Fails if listening on `address` would expose roots or tokens without an explicit option.
    pub fn check_address(&self, address: SocketAddr) -> Result<(), Diagnostic> {
        if address.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        if self.has_implicit_roots {
            let message = format!(
                "{address} is not a loopback address, and the store may contain other projects' outputs and logs"
            );
            return Err(
                Diagnostic::input(message).hint("name the attributes to serve, or pass --all-roots or --uploads-only")
            );
        }
        if self.has_implicit_plaintext_tokens {
            let message = format!("{address} is not a loopback address, so tokens would cross the network unencrypted");
            return Err(Diagnostic::input(message)
                .hint("pass --tls-cert, or --allow-plaintext-tokens behind a TLS proxy or on a trusted network"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_allows_implicit_exposure() {
        let loopback = ["127.0.0.1:80", "127.8.0.1:80", "[::1]:80", "[::ffff:127.0.0.1]:80"];
        let public = ["0.0.0.0:80", "[::]:80", "192.0.2.1:80", "[::ffff:192.0.2.1]:80"];
        for (has_implicit_roots, has_implicit_plaintext_tokens, expected_hint) in
            [(false, false, None), (true, false, Some("--all-roots")), (false, true, Some("--allow-plaintext-tokens"))]
        {
            let exposure = ExposurePolicy { has_implicit_roots, has_implicit_plaintext_tokens };
            for address in loopback {
                assert!(exposure.check_address(address.parse().unwrap()).is_ok(), "{address}");
            }
            for address in public {
                let result = exposure.check_address(address.parse().unwrap());
                match expected_hint {
                    Some(flag) => assert!(result.unwrap_err().hint.unwrap().contains(flag), "{address}"),
                    None => assert!(result.is_ok(), "{address}"),
                }
            }
        }
    }
}

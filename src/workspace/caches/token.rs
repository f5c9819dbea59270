//! Decides which caches receive `TCSTORE_CACHE_TOKEN`.

use crate::{
    cache::{Location, Secret, TokenDecision},
    fetch::http::{is_confidential, redact_url},
    model::Diagnostic,
};
use anyhow::Result;
use url::Url;

const TOKEN_VARIABLE: &str = "TCSTORE_CACHE_TOKEN";
const SCOPE_VARIABLE: &str = "TCSTORE_CACHE_TOKEN_FOR";

/// An empty variable counts as unset, because CI systems set an unavailable secret to the empty string.
pub fn read_env_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn split_env_variable(name: &str) -> Vec<String> {
    read_env_variable(name).unwrap_or_default().split_whitespace().map(String::from).collect()
}

pub struct TokenPolicy {
    token: Option<Secret>,
    /// The URL prefixes that the user has explicitly allowed. If empty, the recipient is inferred from `candidates`.
    scopes: Vec<Url>,
    /// The HTTP caches that the user named for this command, except those with credentials in their URL.
    candidates: Vec<Url>,
}

impl TokenPolicy {
    /// `locations` are the caches that the command uses.
    pub fn from_environment<'a>(locations: impl Iterator<Item = &'a Location>) -> Result<Self> {
        let token = read_env_variable(TOKEN_VARIABLE).map(|text| Secret::new(&text, TOKEN_VARIABLE)).transpose()?;
        let scopes = split_env_variable(SCOPE_VARIABLE).iter().map(|text| parse_scope(text)).collect::<Result<_>>()?;
        let user_locations = locations.filter(|location| !location.from_project);
        Ok(Self { token, scopes, candidates: user_locations.filter_map(get_url_without_password).cloned().collect() })
    }

    pub fn decide_for(&self, location: &Location) -> TokenDecision {
        let (Some(token), Some(url)) = (&self.token, get_url_without_password(location)) else {
            return TokenDecision::Unset;
        };
        match self.find_withholding_reason(url, location.from_project) {
            None => TokenDecision::Send(token.clone()),
            Some(reason) => TokenDecision::Withhold {
                hint: format!(
                    "{TOKEN_VARIABLE} was not sent, because {reason}; to send it, add {location} to {SCOPE_VARIABLE}"
                ),
            },
        }
    }

    fn find_withholding_reason(&self, url: &Url, from_project: bool) -> Option<&'static str> {
        if self.scopes.iter().any(|scope| is_within_scope(url, scope)) {
            None
        } else if !self.scopes.is_empty() {
            Some("it is restricted to other caches")
        } else if from_project {
            Some("only the project names this cache")
        } else if self.candidates.iter().any(|other| other.origin() != url.origin() || other.path() != url.path()) {
            Some("the command uses more than one HTTP cache")
        } else if !is_confidential(url) {
            Some("it would cross the network unencrypted")
        } else {
            None
        }
    }
}

/// Returns the URL of an HTTP cache, unless it has its own password, which takes precedence over the token.
fn get_url_without_password(location: &Location) -> Option<&Url> {
    location.http_url().filter(|url| url.password().is_none())
}

fn parse_scope(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    Ok(url.ok_or_else(|| {
        Diagnostic::input(format!("{SCOPE_VARIABLE} contains {}, which is not an HTTP URL", redact_url(text)))
            .hint("list the caches' http:// or https:// URLs, separated by spaces")
    })?)
}

/// Compares the scheme, host and port exactly, and the path by entire segments.
fn is_within_scope(url: &Url, scope: &Url) -> bool {
    let subpath = url.path().strip_prefix(scope.path().trim_end_matches('/'));
    url.origin() == scope.origin() && subpath.is_some_and(|subpath| subpath.is_empty() || subpath.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_cache_needs_tls_or_an_explicit_scope() {
        for (url, scope, expected) in [
            ("https://cache.example/a", None, true),
            ("http://cache.example/a", None, false),
            ("http://localhost.example/a", None, false),
            ("http://cache.example/a", Some("http://cache.example"), true),
            ("http://cache.example/a", Some("https://cache.example"), false),
            ("https://cache.example/a/b", Some("https://cache.example/a/"), true),
            ("https://cache.example/ab", Some("https://cache.example/a"), false),
            ("https://cache.example.other/a", Some("https://cache.example"), false),
            ("https://cache.example:8443/a", Some("https://cache.example"), false),
        ] {
            let policy = TokenPolicy {
                token: Some(Secret::new("token", "test").unwrap()),
                scopes: scope.into_iter().map(|scope| parse_scope(scope).unwrap()).collect(),
                candidates: vec![url.parse().unwrap()],
            };
            let decision = policy.decide_for(&Location::parse(url, "".as_ref()).unwrap());
            assert_eq!(matches!(decision, TokenDecision::Send(_)), expected, "{url} with scope {scope:?}");
        }
    }
}

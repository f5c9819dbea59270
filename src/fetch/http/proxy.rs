//! Selects a proxy from the environment by curl's rules. ureq's own selection ignores the URL's scheme and CIDR ranges.

use super::urls::{is_loopback, parse_ip_address};
use crate::model::Diagnostic;
use anyhow::Result;
use ipnet::IpNet;
use ureq::{Proxy, ProxyProtocol};
use url::Url;

/// curl's default for every kind of proxy except HTTPS.
const DEFAULT_PROXY_PORT: u16 = 1080;

/// Returns the proxy for `url`, or `None` for a direct connection. An invalid setting is an error.
pub fn select_proxy(url: &Url) -> Result<Option<Proxy>> {
    select_proxy_with(url, read_env_variable)
}

/// Whether a request to `url` is encrypted or never leaves the loopback interface.
pub fn is_confidential(url: &Url) -> bool {
    is_confidential_with(url, read_env_variable)
}

fn read_env_variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

fn is_confidential_with(url: &Url, read_variable: impl Fn(&str) -> Option<String>) -> bool {
    if url.scheme() == "https" {
        return true;
    }
    url.host_str().is_some_and(is_loopback)
        && select_proxy_with(url, read_variable).is_ok_and(|proxy| proxy.is_none_or(|proxy| is_loopback(proxy.host())))
}

fn select_proxy_with(url: &Url, read_variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>> {
    let find_variable = |names: &[&'static str]| {
        names.iter().find_map(|&name| Some((name, read_variable(name).filter(|value| !value.is_empty())?)))
    };
    let host = url.host_str().unwrap_or_default();
    if find_variable(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, patterns)| matches_no_proxy(&patterns, host)) {
        return Ok(None);
    }
    let variable = if url.scheme() == "https" {
        find_variable(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"])
    } else {
        // `HTTP_PROXY` is ignored, because CGI servers set it from a request header.
        find_variable(&["http_proxy", "all_proxy", "ALL_PROXY"])
    };
    let Some((name, value)) = variable else { return Ok(None) };
    // The value is not printed, because it may contain a password.
    let proxy = parse_proxy(&value).ok_or_else(|| {
        Diagnostic::input(format!("{name} is not a valid proxy URL"))
            .hint("use SCHEME://HOST:PORT, where SCHEME is http, https, socks4, socks4a, socks5 or socks5h")
    })?;
    Ok(Some(proxy))
}

fn parse_proxy(text: &str) -> Option<Proxy> {
    let proxy = Proxy::new(text).ok()?;
    if proxy.uri().port().is_some() {
        return Some(proxy);
    }
    // `Uri` reports a malformed port as an absent one.
    if !proxy.uri().authority()?.as_str().ends_with(proxy.host()) {
        return None;
    }
    if proxy.protocol() != ProxyProtocol::Http {
        return Some(proxy);
    }
    Proxy::new(&format!("http://{}:{DEFAULT_PROXY_PORT}", proxy.uri().authority()?)).ok()
}

pub(crate) fn matches_no_proxy(patterns: &str, host: &str) -> bool {
    let mut patterns = patterns.split([',', ' ', '\t']).filter(|pattern| !pattern.is_empty());
    patterns.any(|pattern| pattern == "*" || matches_host(pattern, host))
}

fn matches_host(pattern: &str, host: &str) -> bool {
    if let Some(address) = parse_ip_address(host) {
        return parse_ip_address(pattern) == Some(address)
            || pattern.parse::<IpNet>().is_ok_and(|network| network.contains(&address));
    }
    let domain = pattern.strip_prefix("*.").unwrap_or(pattern).trim_matches('.').to_ascii_lowercase();
    let subdomain = host.trim_end_matches('.').strip_suffix(&domain);
    subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_mock_environment(assignments: &str) -> impl Fn(&str) -> Option<String> {
        move |name| assignments.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).map(String::from)
    }

    fn select_address(url: &str, environment: &str) -> Result<String> {
        let proxy = select_proxy_with(&url.parse()?, create_mock_environment(environment))?;
        Ok(proxy.map_or("direct".into(), |proxy| format!("{}:{}", proxy.host(), proxy.port())))
    }

    #[test]
    fn the_scheme_selects_the_variable() {
        for (url, environment, expected) in [
            ("http://host", "https_proxy=a:1 HTTP_PROXY=b:2", "direct"),
            ("https://host", "http_proxy=a:1", "direct"),
            ("https://host", "all_proxy=a:1 HTTPS_PROXY=b:2", "b:2"),
            ("https://host", "HTTPS_PROXY=a:1 https_proxy=b:2", "b:2"),
            ("http://host", "http_proxy= ALL_PROXY=socks5h://a", "a:1080"),
            ("http://host", "http_proxy=http://user:password@a/", "a:1080"),
            ("http://host", "http_proxy=https://a", "a:443"),
            ("http://host", "http_proxy=a:1 no_proxy=other NO_PROXY=host", "a:1"),
            ("http://host", "http_proxy=a:1 NO_PROXY=host", "direct"),
        ] {
            assert_eq!(select_address(url, environment).unwrap(), expected, "{url} with {environment}");
        }
        for environment in ["all_proxy=ftp://a:1", "all_proxy=socks5://a:port", "all_proxy=http://a:99999"] {
            assert!(select_address("http://host", environment).is_err(), "{environment}");
        }
    }

    #[test]
    fn no_proxy_matches_domains_and_networks() {
        for (patterns, host, expected) in [
            ("*", "a.example", true),
            ("other, Example", "a.b.example", true),
            (".example", "example", true),
            ("*.example", "a.example.", true),
            ("example", "notexample", false),
            ("a.example", "example", false),
            (",.", "example", false),
            ("10.0.0.0/8", "10.2.3.4", true),
            ("10.0.0.0/16", "10.2.3.4", false),
            ("3.4", "10.2.3.4", false),
            ("::1", "[::1]", true),
            ("2001:db8::/32", "[2001:db8::7]", true),
        ] {
            assert_eq!(matches_no_proxy(patterns, host), expected, "{host} against {patterns}");
        }
    }

    #[test]
    fn plain_http_is_confidential_only_on_loopback() {
        for (url, environment, expected) in [
            ("https://host", "all_proxy=remote:1", true),
            ("http://host", "http_proxy=localhost:1", false),
            ("http://[::1]", "", true),
            ("http://127.0.0.1", "http_proxy=localhost:1", true),
            ("http://127.0.0.1", "http_proxy=remote:1", false),
            ("http://localhost", "http_proxy=remote:1 no_proxy=localhost", true),
        ] {
            let actual = is_confidential_with(&url.parse().unwrap(), create_mock_environment(environment));
            assert_eq!(actual, expected, "{url} with {environment}");
        }
    }
}

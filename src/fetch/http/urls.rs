//! URL helpers that do no I/O.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use std::{net::IpAddr, path::PathBuf};
use url::Url;

/// Every reserved character is encoded, because a mirror on S3 decodes a literal `+` as a space.
const PATH_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Percent-encodes the path of a file in a repository.
pub fn encode_path(path: &[u8]) -> String {
    percent_encode(path, PATH_ENCODE_SET).to_string()
}

/// Returns the path of a `file` URL, or `None` for any other text.
pub fn parse_file_url(url: &str) -> Option<PathBuf> {
    Url::parse(url).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

/// Removes the user name, password, query and fragment, so that the URL can appear in a message.
pub fn redact_url(text: &str) -> String {
    if let Some(mut url) = Url::parse(text).ok().filter(Url::has_host) {
        remove_credentials(&mut url);
        url.set_query(None);
        url.set_fragment(None);
        return url.into();
    }
    // In a malformed URL, the password may contain any delimiter, so everything up to the last `@` is removed.
    let scheme_length = text.find("://").filter(|&index| !text[..index].contains([':', '?', '@']));
    let (scheme, remainder) = text.split_at(scheme_length.map_or(0, |length| length + "://".len()));
    let query_index = remainder.find(['?', '#']).unwrap_or(remainder.len());
    let host_index = remainder.rfind('@').map_or(0, |index| index + 1);
    format!("{scheme}{}", remainder.get(host_index..query_index).unwrap_or_default())
}

pub(super) fn remove_credentials(url: &mut Url) {
    // These fail only for URLs that cannot have credentials.
    let _ = url.set_username("");
    let _ = url.set_password(None);
}

/// Parses a URL's host as an IP address. An IPv6 address may be in brackets.
pub(super) fn parse_ip_address(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

pub(super) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || parse_ip_address(host).is_some_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_redacted_even_from_malformed_urls() {
        for (url, expected) in [
            ("https://user:secret@host/a@2/b?token=secret#secret", "https://host/a@2/b"),
            ("https://user:sec/ret@host/a?token=secret", "https://host/a"),
            ("https://user:secret@host:port/a", "https://host:port/a"),
            ("https://user:sec?ret@host/a", "https://"),
            ("user:secret@host/a", "host/a"),
            ("file:///a/b?secret", "file:///a/b"),
        ] {
            assert_eq!(redact_url(url), expected);
        }
    }
}

//! Recognises passwords in HTTP URLs, so that they can be kept out of stores, bundles and caches.

use std::ops::Range;

/// The `USER:PASSWORD@` of one URL, as byte ranges of the searched text.
pub struct UrlCredentials {
    /// Includes the `@`.
    pub userinfo: Range<usize>,
    pub password: Range<usize>,
}

/// Finds the `http` and `https` URLs in `text` that have a password. A placeholder such as `$TOKEN`, `{}`,
/// `<password>` or `%s` is not a password.
pub fn find_url_credentials(text: &[u8]) -> impl Iterator<Item = UrlCredentials> {
    memchr::memmem::find_iter(text, "://").filter_map(|scheme_end| parse_credentials(text, scheme_end))
}

pub fn contains_url_password(text: &[u8]) -> bool {
    find_url_credentials(text).next().is_some()
}

/// Returns `text` without the user name and password of each URL that has a password.
pub fn strip_url_credentials(text: &str) -> String {
    let mut stripped = String::new();
    let mut offset = 0;
    for credentials in find_url_credentials(text.as_bytes()) {
        stripped.push_str(&text[offset..credentials.userinfo.start]);
        offset = credentials.userinfo.end;
    }
    stripped + &text[offset..]
}

fn parse_credentials(text: &[u8], scheme_end: usize) -> Option<UrlCredentials> {
    let has_scheme =
        |scheme: &[u8]| text[scheme_end.saturating_sub(scheme.len())..scheme_end].eq_ignore_ascii_case(scheme);
    if !has_scheme(b"http") && !has_scheme(b"https") {
        return None;
    }
    let start = scheme_end + "://".len();
    let authority = text[start..].split(|&byte| byte <= b' ' || b"/?#\"'`\\".contains(&byte)).next()?;
    let userinfo = &authority[..memchr::memrchr(b'@', authority)?];
    let password_offset = memchr::memchr(b':', userinfo)? + 1;
    let password = &userinfo[password_offset..];
    if matches!(password, [] | [b'$' | b'{' | b'<', ..] | b"%s") {
        return None;
    }
    let end = start + userinfo.len();
    Some(UrlCredentials { userinfo: start..end + 1, password: start + password_offset..end })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_stripped_from_every_url() {
        let text = "['https://me:p@ss:é@host/a@b', \"HTTP://:token@host:80\"]";
        assert_eq!(strip_url_credentials(text), "['https://host/a@b', \"HTTP://host:80\"]");
    }

    #[test]
    fn other_urls_and_placeholders_do_not_match() {
        for text in [
            "https://host:80/a@b",
            "https://git@host",
            "https://me:@host",
            "https://me:$TOKEN@host",
            "https://%s:%s@host",
            "https://me:{password}@host",
            "postgres://test:test@localhost",
            "://a:b@c",
        ] {
            assert!(!contains_url_password(text.as_bytes()), "{text}");
        }
    }
}

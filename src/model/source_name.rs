//! Tells a URL of another version of a source from another mirror of the same version.

use regex::Regex;
use std::sync::LazyLock;
use url::Url;

/// A dotted number, a `v` with a number as a whole path component, or a Git commit ID.
static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[0-9]+(\.[0-9]+)+|^v[0-9]+$|\b[0-9a-f]{40}\b").expect("the pattern is valid"));

/// Returns the URL's file name, preceded by any versions that only its directories or its query contain.
pub fn derive_source_name(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let (directory, file_name) = url.path().rsplit_once('/')?;
    let components = directory.split('/').chain(url.query());
    let versions =
        components.filter(|text| text.contains(|c: char| c.is_ascii_digit())).flat_map(|text| VERSION.find_iter(text));
    let missing_versions =
        versions.map(|version| version.as_str()).filter(|version| !file_name.contains(version.trim_start_matches('v')));
    Some(missing_versions.chain([file_name]).collect::<Vec<_>>().join("-"))
}

#[cfg(test)]
mod tests {
    use super::derive_source_name;

    #[test]
    fn a_name_contains_versions_but_no_host_or_other_directory() {
        let commit = "0a".repeat(20);
        for (path, expected) in [
            ("gnu/gcc-14.2.0/gcc-14.2.0.tar.xz", "gcc-14.2.0.tar.xz"),
            ("kernel/v6.x/linux-6.1.tar.xz?token=abc123", "linux-6.1.tar.xz"),
            ("x86_64/releases/v1.3/source.tar.gz", "1.3-source.tar.gz"),
            ("v2/source.tar.gz", "v2-source.tar.gz"),
            ("download?version=1.3", "1.3-download"),
            (&format!("raw/{commit}/fix.patch"), &format!("{commit}-fix.patch")),
        ] {
            assert_eq!(derive_source_name(&format!("http://127.0.0.1/{path}")).unwrap(), expected);
        }
    }
}

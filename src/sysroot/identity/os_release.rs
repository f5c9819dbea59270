//! Parses `os-release`.

use serde::Serialize;

/// The fields `ID` and `VERSION_ID`, in lower case. A missing field is empty.
#[derive(Default, Serialize)]
pub struct OsRelease {
    pub id: String,
    pub version_id: String,
}

impl OsRelease {
    /// As in a shell, the last assignment applies.
    pub fn parse(text: &str) -> Self {
        let mut release = Self::default();
        for (key, value) in text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split_once('=')) {
            let field = match &*key.trim().to_ascii_uppercase() {
                "ID" => &mut release.id,
                "VERSION_ID" => &mut release.version_id,
                _ => continue,
            };
            *field = shlex::split(value.trim()).unwrap_or_default().join(" ").to_lowercase();
        }
        release
    }
}

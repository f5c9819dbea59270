//! The description of an apt repository in a profile or in `distributions.toml`.

use crate::{
    fetch::{SNAPSHOT_PLACEHOLDER, http::redact_url},
    model::{secret::contains_secret_key, url_password::strip_url_credentials},
};
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use url::Url;

const DEFAULT_COMPONENT: &str = "main";

/// `docs/packages.md` documents the fields.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "RepositoryFields")]
pub struct Repository {
    /// Has no trailing slash, and may have a password.
    pub url: String,
    pub suite: String,
    /// Empty for a flat repository.
    pub components: Vec<String>,
    /// A reference to a file of the definitions.
    pub key: String,
    pub check_valid_until: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub use_debian_mirrors: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `url`, `suite` and `key`")]
struct RepositoryFields {
    url: String,
    suite: String,
    #[serde(default)]
    components: Vec<String>,
    key: String,
    check_valid_until: Option<bool>,
    #[serde(default)]
    use_debian_mirrors: bool,
    snapshot_url: Option<String>,
}

impl TryFrom<RepositoryFields> for Repository {
    type Error = anyhow::Error;

    fn try_from(fields: RepositoryFields) -> Result<Self> {
        let mut repository = Self {
            url: parse_base_url("url", &fields.url)?,
            suite: parse_directory("suite", &fields.suite)?,
            components: Vec::new(),
            key: fields.key.trim().into(),
            check_valid_until: fields.check_valid_until.unwrap_or(true),
            use_debian_mirrors: fields.use_debian_mirrors,
            snapshot_url: fields.snapshot_url.map(|url| parse_base_url("snapshot_url", &url)).transpose()?,
        };
        for component in &fields.components {
            repository.components.push(parse_directory("components", component)?);
        }
        if repository.is_flat() {
            let has_components = !repository.components.is_empty();
            ensure!(!has_components, "a `suite` that ends in `/` is a flat repository; remove `components`");
        } else if repository.components.is_empty() {
            repository.components.push(DEFAULT_COMPONENT.into());
        }
        ensure!(!repository.key.is_empty(), "`key` is empty; name a file with the repository's OpenPGP public key");
        ensure!(
            !repository.key.contains("://") && !repository.key.contains('\n'),
            "`key` must be the path of a file; save the public key beside the profile"
        );
        if let Some(url) = &repository.snapshot_url {
            ensure!(url.contains(SNAPSHOT_PLACEHOLDER), "`snapshot_url` must contain {SNAPSHOT_PLACEHOLDER}");
        }
        if repository.use_debian_mirrors && repository.suite.contains('/') {
            bail!("Debian has no suite {:?}; remove `use_debian_mirrors`", repository.suite);
        }
        Ok(repository)
    }
}

impl Repository {
    /// A flat repository has its index in the directory `suite`, and has no `dists/` and no components.
    pub fn is_flat(&self) -> bool {
        self.suite.ends_with('/')
    }

    /// The URL without credentials, the suite and the components, as on a line of `sources.list`.
    pub fn format_identifier(&self) -> String {
        let url = redact_url(&self.url);
        let mut words = vec![url.trim_end_matches('/'), &self.suite];
        words.extend(self.components.iter().map(String::as_str));
        words.join(" ")
    }
}

fn parse_base_url(field: &str, text: &str) -> Result<String> {
    let text = text.trim();
    ensure!(!contains_secret_key(text.as_bytes()), "`{field}` contains a secret key");
    let url = Url::parse(text).ok().filter(|url| ["https", "http", "file"].contains(&url.scheme()));
    let url = url.filter(|_| !text.contains(char::is_whitespace));
    let url = url.with_context(|| format!("`{field}` is not an https, http or file URL: {:?}", redact_url(text)))?;
    ensure!(
        url.query().is_none() && url.fragment().is_none(),
        "`{field}` has a query or a fragment; use the URL of the directory that contains dists/"
    );
    // The checks that keep passwords out of stores and bundles search text, so they must recognise this one.
    ensure!(
        url.password().is_none() || strip_url_credentials(text) != text,
        "`{field}` has a password with special characters; percent-encode them"
    );
    Ok(text.trim_end_matches('/').into())
}

fn parse_directory(field: &str, text: &str) -> Result<String> {
    let text = text.trim();
    let has_valid_characters = text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._~/".contains(c));
    ensure!(
        !text.is_empty() && has_valid_characters && !text.split('/').any(|component| component == ".."),
        "{text:?} is not valid in `{field}`; use one directory name, such as \"bookworm\" or \"main\""
    );
    Ok(text.into())
}

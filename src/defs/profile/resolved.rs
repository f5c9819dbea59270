//! A resolved profile, and its representations for users and recipes.

use super::schema::{Settings, format_version_key};
use crate::{
    fetch::http::redact_url,
    model::{Diagnostic, Name},
    repository::{LockInputs, Repository},
};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The origin of a value that no file sets.
pub const DEFAULT_ORIGIN: &str = "default";

/// A profile with its inherited values and defaults.
pub struct Profile {
    pub name: Name,
    pub file: String,
    /// The profiles that it is `based_on`, nearest first.
    pub base_names: Vec<Name>,
    pub settings: Settings,
    pub distribution: Option<ResolvedDistribution>,
    /// By flat key.
    pub(super) origins: BTreeMap<String, Origin>,
    pub(super) catalog_data: CatalogData,
}

/// A row of `distributions.toml`, for one profile's architecture, repositories and packages.
pub struct ResolvedDistribution {
    pub name: String,
    pub vendor: String,
    pub gcc_version: String,
    pub multiarch: String,
    /// The distribution's, then the profile's.
    pub repositories: Vec<Repository>,
    pub lock_inputs: LockInputs,
}

impl ResolvedDistribution {
    pub(super) fn to_recipe_data(&self) -> Value {
        json!({
            "architecture": self.lock_inputs.architecture,
            "gcc_version": self.gcc_version,
            "multiarch": self.multiarch,
            "vendor": self.vendor,
        })
    }
}

/// The files or default that set a value.
#[derive(Clone)]
pub enum Origin {
    /// The profile's files. There are several for a list that more than one of them extends.
    Layers(Vec<String>),
    /// A file of the catalog, or `DEFAULT_ORIGIN`.
    Default(String),
}

/// The parts of the catalog that recipes get with the profile.
#[derive(Default)]
pub struct CatalogData {
    /// For each machine option of the architecture, the NAME of GCC's `--with-NAME`.
    pub options: BTreeMap<String, String>,
    pub package_keys: Vec<String>,
    pub recipe_data: Value,
}

/// A value as `target show` prints it.
#[derive(Serialize)]
pub struct AnnotatedValue {
    pub value: Value,
    pub files: Vec<String>,
}

impl Profile {
    // These four keys are always set once the profile is resolved.
    pub fn arch(&self) -> &str {
        self.settings.arch.as_deref().unwrap_or_default()
    }

    pub fn os(&self) -> &str {
        self.settings.os.as_deref().unwrap_or_default()
    }

    pub fn libc(&self) -> &str {
        self.settings.libc.as_deref().unwrap_or_default()
    }

    pub fn triple(&self) -> &str {
        self.settings.triple.as_deref().unwrap_or_default()
    }

    /// The flat keys that the profile's files set.
    pub(super) fn list_explicit_keys(&self) -> impl Iterator<Item = &str> {
        let explicit = self.origins.iter().filter(|(_, origin)| matches!(origin, Origin::Layers(_)));
        explicit.map(|(key, _)| key.as_str())
    }

    pub(super) fn is_explicit(&self, key: &str) -> bool {
        matches!(self.origins.get(key), Some(Origin::Layers(_)))
    }

    /// Every value that is set, by flat key, with the files that set it. URLs are redacted, as this is for display.
    pub fn list_annotated_values(&self) -> BTreeMap<String, AnnotatedValue> {
        let mut annotated_values = BTreeMap::new();
        for (key, mut value) in self.settings.to_flat_values() {
            redact_urls(&mut value);
            let files = match self.origins.get(&key) {
                Some(Origin::Layers(files)) => files.clone(),
                Some(Origin::Default(file)) => vec![file.clone()],
                None => vec![DEFAULT_ORIGIN.into()],
            };
            annotated_values.insert(key, AnnotatedValue { value, files });
        }
        annotated_values
    }

    /// The result of `profile()` in recipes. A key that is not set has the empty value of its type.
    pub fn to_recipe_dict(&self) -> Value {
        let mut fields = self.settings.to_nested_values();
        // A repository's URL may have a password. Recipes get its files from `locked_packages`.
        fields.remove("repositories");
        for (key, value) in fields.iter_mut().filter(|(_, value)| value.is_null()) {
            *value = match key.as_str() {
                "bits" => json!(0),
                "cflags" | "ldflags" | "packages" => json!([]),
                _ => json!(""),
            };
        }
        for package_key in &self.catalog_data.package_keys {
            fields.entry(format_version_key(package_key)).or_insert(json!(""));
            for table in ["configure", "patches"] {
                let list = &mut fields[table][package_key];
                if list.is_null() {
                    *list = json!([]);
                }
            }
        }
        fields.insert("name".into(), json!(self.name));
        fields.insert("options".into(), json!(self.catalog_data.options));
        fields.insert("recipe_data".into(), self.catalog_data.recipe_data.clone());
        Value::Object(fields)
    }

    /// An input error that lists each of `keys` with its value and the files that set it.
    pub(super) fn create_error(&self, keys: &[&str], message: impl AsRef<str>, hint: impl ToString) -> anyhow::Error {
        let values = self.list_annotated_values();
        let mut text = format!("{}: {}", self.file, message.as_ref());
        for key in keys {
            text += &match values.get(*key) {
                Some(AnnotatedValue { value, files }) => format!("\n  {key} = {value}  ({})", files.join(", ")),
                None => format!("\n  {key} is not set"),
            };
        }
        Diagnostic::input(text).hint(hint).into()
    }
}

/// Redacts the URL fields of a table, or of each table of a list.
fn redact_urls(value: &mut Value) {
    if let Value::Array(items) = value {
        items.iter_mut().for_each(redact_urls);
    }
    for field in ["url", "snapshot_url"] {
        if let Some(Value::String(url)) = value.get_mut(field) {
            *url = redact_url(url);
        }
    }
}

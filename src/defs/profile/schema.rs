//! The schema of a profile. Parsing, inheritance, `target show` and the recipes' dict all derive their keys from
//! `Settings`, so a new key is one new field.

use super::values::{Bootstrap, Endian, Flags, Keyword, Language, Source, Version, Word};
use crate::{
    model::{Name, suggest_similar},
    repository::{Repository, Selector},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::{collections::BTreeMap, sync::LazyLock};

const VERSION_SUFFIX: &str = "_version";

/// Values by flat key, such as `cpu`, `gcc_version` and `patches.gcc`.
pub type FlatValues = BTreeMap<String, Value>;

/// `docs/profiles.md` documents the keys. The maps are indexed by package key: `libc`, or a package's name.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Settings {
    pub triple: Option<Word>,
    pub arch: Option<Word>,
    pub os: Option<Word>,
    pub libc: Option<Word>,
    pub cpu: Option<Word>,
    pub isa: Option<Word>,
    pub tune: Option<Word>,
    pub abi: Option<Word>,
    pub fpu: Option<Word>,
    pub float_abi: Option<Word>,
    pub oldest_kernel: Option<Version>,
    pub languages: Option<Vec<Keyword<Language>>>,
    pub cflags: Option<Flags>,
    pub ldflags: Option<Flags>,
    pub r#static: Option<bool>,
    pub bootstrap: Option<Keyword<Bootstrap>>,
    pub host: Option<Name>,
    pub bits: Option<u8>,
    pub endian: Option<Keyword<Endian>>,
    pub kernel_arch: Option<Word>,
    pub emulator: Option<Word>,
    pub emulator_cpu: Option<Name>,
    pub board: Option<Word>,
    pub distribution: Option<Word>,
    pub packages: Option<Vec<Selector>>,
    pub repositories: Option<Vec<Repository>>,
    pub sysroot: Option<String>,
    pub sources: BTreeMap<Word, Source>,
    pub patches: BTreeMap<Word, Vec<String>>,
    pub configure: BTreeMap<Word, Flags>,
    /// The keys `PACKAGE_version`.
    #[serde(skip)]
    pub versions: BTreeMap<String, Version>,
}

impl Settings {
    /// The keys that select instructions. Each architecture supports a subset.
    pub fn list_machine_options(&self) -> [(&'static str, Option<&str>); 6] {
        [
            ("cpu", self.cpu.as_deref()),
            ("isa", self.isa.as_deref()),
            ("tune", self.tune.as_deref()),
            ("abi", self.abi.as_deref()),
            ("fpu", self.fpu.as_deref()),
            ("float_abi", self.float_abi.as_deref()),
        ]
    }

    pub fn has_language(&self, language: Language) -> bool {
        self.languages.iter().flatten().any(|listed| listed.0 == language)
    }

    /// Every field, with null for those that are not set.
    pub fn to_nested_values(&self) -> Map<String, Value> {
        let Value::Object(mut fields) = json!(self) else { unreachable!("a struct serialises to an object") };
        for (package_key, version) in &self.versions {
            fields.insert(format_version_key(package_key), json!(version));
        }
        fields
    }

    /// The keys that are set.
    pub fn to_flat_values(&self) -> FlatValues {
        let mut values = FlatValues::new();
        for (key, value) in self.to_nested_values() {
            if let Value::Object(table) = value {
                values.extend(table.into_iter().map(|(package_key, value)| (format!("{key}.{package_key}"), value)));
            } else if !value.is_null() {
                values.insert(key, value);
            }
        }
        values
    }

    pub fn from_flat_values(values: FlatValues) -> serde_json::Result<Self> {
        let mut fields = json!({});
        let mut versions = BTreeMap::new();
        for (key, value) in values {
            if let Some((table, package_key)) = key.split_once('.') {
                fields[table][package_key] = value;
            } else if let Some(package_key) = parse_package_key(&key) {
                versions.insert(package_key.to_owned(), serde_json::from_value(value)?);
            } else {
                fields[key] = value;
            }
        }
        Ok(Self { versions, ..serde_json::from_value(fields)? })
    }
}

pub fn format_version_key(package_key: &str) -> String {
    format!("{package_key}{VERSION_SUFFIX}")
}

/// The package that a flat key refers to: `gcc` for both `gcc_version` and `patches.gcc`.
pub fn parse_package_key(key: &str) -> Option<&str> {
    key.split_once('.').map(|(_, package_key)| package_key).or(key.strip_suffix(VERSION_SUFFIX))
}

/// A top-level key of a profile's file. Deserialising rejects any other, so the error has the key's position.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub enum FileKey {
    BasedOn,
    Version { package_key: String },
    Field,
}

impl TryFrom<String> for FileKey {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        static FIELDS: LazyLock<Map<String, Value>> = LazyLock::new(|| Settings::default().to_nested_values());
        if key == "based_on" {
            return Ok(Self::BasedOn);
        }
        if FIELDS.contains_key(&key) {
            return Ok(Self::Field);
        }
        if let Some(package_key) = key.strip_suffix(VERSION_SUFFIX).filter(|_| !key.contains('.')) {
            return Ok(Self::Version { package_key: package_key.into() });
        }
        let mut valid_keys = vec!["based_on".to_owned(), format_version_key("PACKAGE")];
        valid_keys.extend(FIELDS.keys().cloned());
        Err(format!("unknown key `{}`; {}", key.escape_debug(), format_choices(&key, valid_keys)))
    }
}

/// Lists `choices`, after a suggestion if one is similar to `invalid_value`.
pub fn format_choices(invalid_value: &str, choices: impl IntoIterator<Item = impl ToString>) -> String {
    let choices: Vec<_> = choices.into_iter().map(|choice| choice.to_string()).collect();
    let list = format!("expected one of: {}", choices.join(", "));
    match suggest_similar(invalid_value, choices) {
        Some(suggestion) => format!("{suggestion} {list}"),
        None => list,
    }
}

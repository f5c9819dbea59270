//! The types of a profile's values. Each validates and normalises its text when it is deserialised.

use crate::model::{Name, Sha256};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error, value::StrDeserializer},
};
use serde_json::{Map, Value};
use std::{borrow::Borrow, ops::Deref, str::FromStr};

/// A name that the tools accept in lower case only.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Word(Name);

impl FromStr for Word {
    type Err = <Name as FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim().to_lowercase().parse().map(Self)
    }
}

impl TryFrom<String> for Word {
    type Error = <Self as FromStr>::Err;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl Deref for Word {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Word {
    fn borrow(&self) -> &str {
        self
    }
}

/// A variant of the enum `T`, normalised as a `Word` is.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Keyword<T>(pub T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Keyword<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = Word::deserialize(deserializer)?;
        T::deserialize(StrDeserializer::new(&word)).map(Self)
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bootstrap {
    OneCompiler,
    ThreePass,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Endian {
    Little,
    Big,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub enum Language {
    #[serde(rename = "c")]
    C,
    #[serde(rename = "c++")]
    Cxx,
}

/// Decimal components separated by dots.
#[derive(Clone, Serialize)]
pub struct Version(pub String);

impl Version {
    /// Missing components count as zero.
    pub fn is_older_than(&self, other: &Self) -> bool {
        self.parse_components() < other.parse_components()
    }

    /// Whether the leading components are those of `prefix`.
    pub fn has_prefix(&self, prefix: &Self) -> bool {
        format!("{}.", self.0).starts_with(&format!("{}.", prefix.0))
    }

    pub fn parse_components(&self) -> Vec<u64> {
        let mut components: Vec<_> = self.0.split('.').map(|digits| digits.parse().unwrap_or(u64::MAX)).collect();
        while components.last() == Some(&0) {
            components.pop();
        }
        components
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => text.trim().to_owned(),
            toml::Value::Integer(number) => number.to_string(),
            _ => return Err(D::Error::custom("put the version in quotes: as numbers, 5.10 and 5.1 are equal")),
        };
        let is_number = |component: &str| !component.is_empty() && component.bytes().all(|byte| byte.is_ascii_digit());
        if !text.split('.').all(is_number) {
            return Err(D::Error::custom(format!("{text:?} is not a version such as \"2.31\"")));
        }
        Ok(Self(text))
    }
}

/// Command-line arguments: a list, or one string that is split at whitespace.
#[derive(Default, Serialize)]
pub struct Flags(Vec<String>);

impl Flags {
    pub fn prepend(&mut self, flags: &[String]) {
        self.0.splice(..0, flags.iter().cloned());
    }
}

impl Deref for Flags {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Flags {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let flags: Vec<String> = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) if text.contains(['"', '\'', '\\']) => {
                return Err(D::Error::custom("shell quoting is not interpreted; use a list with one flag per item"));
            }
            toml::Value::String(text) => text.split_whitespace().map(String::from).collect(),
            list => list.try_into().map_err(|_| D::Error::custom(r#"expected a list such as ["-Os", "-g"]"#))?,
        };
        let has_space_in_name = |flag: &str| flag.split('=').next().is_some_and(|name| name.contains(' '));
        let is_invalid = |flag: &&String| flag.is_empty() || flag.contains(char::is_control) || has_space_in_name(flag);
        if let Some(flag) = flags.iter().find(is_invalid) {
            return Err(D::Error::custom(format!("{flag:?} is not one flag; use one list item per flag")));
        }
        Ok(Self(flags))
    }
}

/// The source of a package's archive: a profile's URL, or an entry of `versions.toml`. Only recipes read the fields.
#[derive(Clone, Deserialize, Serialize)]
#[serde(from = "UrlSource")]
pub struct Source(pub Map<String, Value>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UrlSource {
    url: String,
    sha256: Sha256,
}

impl From<UrlSource> for Source {
    fn from(source: UrlSource) -> Self {
        let fields = [("sha256".into(), source.sha256.to_string().into()), ("url".into(), source.url.into())];
        Self(Map::from_iter(fields))
    }
}

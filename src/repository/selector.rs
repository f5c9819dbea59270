//! One item of a profile's `packages`, or of a line of `seed/layers.txt`.

use super::version::is_valid_version;
use crate::model::{Name, serde_as_text};
use anyhow::{Context, Result, bail, ensure};
use std::{fmt, str::FromStr};

#[derive(Clone, PartialEq)]
pub struct Selector {
    pub name: Name,
    pub selection: Selection,
}

#[derive(Clone, PartialEq)]
pub enum Selection {
    /// `NAME`
    AnyVersion,
    /// `NAME=VERSION`
    Version(String),
    /// `-NAME`
    Excluded,
}

impl FromStr for Selector {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (name, selection) = if let Some(name) = text.strip_prefix('-') {
            (name, Selection::Excluded)
        } else if let Some((name, version)) = text.split_once('=') {
            let version = version.trim();
            ensure!(is_valid_version(version), "{text:?} has an invalid version; use NAME=VERSION");
            (name.trim(), Selection::Version(version.into()))
        } else {
            (text, Selection::AnyVersion)
        };
        if let Some((bare_name, _)) = name.split_once(':') {
            bail!("{text:?} has an architecture, which the profile selects; use {bare_name:?}");
        }
        let name = name.to_lowercase().parse().ok();
        let name = name.with_context(|| format!("{text:?} is not one package; use NAME, NAME=VERSION or -NAME"))?;
        Ok(Self { name, selection })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.selection {
            Selection::AnyVersion => write!(formatter, "{}", self.name),
            Selection::Version(version) => write!(formatter, "{}={version}", self.name),
            Selection::Excluded => write!(formatter, "-{}", self.name),
        }
    }
}

serde_as_text!(Selector);

//! Selects the version and source of each package that a profile uses.

use super::{
    catalog::{Architecture, Catalog, LIBC_PACKAGE_KEY},
    prebuilt::SYSROOT_PACKAGE_KEYS,
    resolved::{Origin, Profile},
    schema::format_version_key,
    values::{Source, Version},
};
use crate::model::Diagnostic;
use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::fmt;

impl Profile {
    /// Returns the recipes' description of each package that the profile uses, by package key.
    pub(super) fn complete_packages(
        &mut self,
        catalog: &Catalog,
        architecture: &Architecture,
    ) -> Result<Map<String, Value>> {
        let mut descriptions = Map::new();
        let libc = self.libc().to_owned();
        for package_key in catalog.list_package_keys() {
            let Some(name) = catalog.find_package_name(package_key, self.os(), &libc) else { continue };
            let Some(package) = catalog.packages.rows.get(name) else {
                let hint = format!("add [{name}] to toolchain/packages.toml");
                return Err(self.create_error(&["libc"], "the libc has no package", hint));
            };
            let is_prebuilt = self.has_prebuilt_sysroot() && SYSROOT_PACKAGE_KEYS.contains(&package_key);
            if !is_prebuilt && !self.settings.sources.contains_key(package_key) {
                self.select_listed_source(catalog, package_key, name)?;
                if package_key == LIBC_PACKAGE_KEY {
                    self.validate_libc_port(architecture)?;
                }
            }
            let mut description = json!(package);
            description["name"] = json!(name);
            descriptions.insert(package_key.into(), description);
        }
        Ok(descriptions)
    }

    /// Takes the first entry of `versions.toml` whose version starts with the profile's components, or else the first
    /// whose `also_for` contains the profile's version.
    fn select_listed_source(&mut self, catalog: &Catalog, package_key: &str, name: &str) -> Result<()> {
        let version_key = format_version_key(package_key);
        let source_key = format!("sources.{package_key}");
        let requested = self.settings.versions.get(package_key);
        let mut listed_entries = catalog.list_versions(name);
        let mut selected =
            listed_entries.find(|(version, _)| requested.is_none_or(|prefix| version.has_prefix(prefix)));
        let mut choices = Vec::new();
        let mut ranges = Vec::new();
        for (version, entry) in catalog.list_versions(name) {
            let range = VersionRange::parse_entry(entry).map_err(|error| {
                Diagnostic::input(format!("{}: {name} {}: {error}", catalog.versions.get_file(name), version.0))
            })?;
            choices.push(version.0);
            let Some(range) = range else { continue };
            ranges.push(range.to_string());
            selected = selected
                .or(requested.filter(|version| range.contains(version)).map(|version| (version.clone(), entry)));
        }
        let Some((version, entry)) = selected else {
            ranges.sort();
            let range_list =
                if ranges.is_empty() { String::new() } else { format!(", also for {}", ranges.join(", ")) };
            let hint = format!(
                "toolchain/versions.toml lists [{}]{range_list}; for any other, set `{source_key} = {{ url = \"...\", sha256 = \"...\" }}`",
                choices.join(", ")
            );
            return Err(self.create_error(&[&version_key], format!("unknown version of {name}"), hint));
        };
        self.settings.versions.insert(package_key.into(), version);
        self.settings.sources.insert(package_key.parse()?, Source(entry.clone()));
        for key in [version_key, source_key] {
            self.origins.entry(key).or_insert_with(|| Origin::Default(catalog.versions.get_file(name).into()));
        }
        Ok(())
    }

    fn validate_libc_port(&self, architecture: &Architecture) -> Result<()> {
        let Some(min_version) = architecture.min_libc.get(self.libc()) else { return Ok(()) };
        if self.settings.versions[LIBC_PACKAGE_KEY].is_older_than(min_version) {
            let message = format!("{} supports {} from version {}", self.libc(), self.arch(), min_version.0);
            let hint = format!("set `libc_version = \"{}\"` or later", min_version.0);
            return Err(self.create_error(&["libc_version", "arch"], message, hint));
        }
        Ok(())
    }
}

/// The `also_for` of an entry of `versions.toml`: the versions that differ from `first` only in the last component.
struct VersionRange {
    first: Version,
    /// Inclusive.
    last: Option<Version>,
}

impl VersionRange {
    fn parse_entry(entry: &Map<String, Value>) -> Result<Option<Self>> {
        let Some(value) = entry.get("also_for") else { return Ok(None) };
        match Vec::<Version>::deserialize(value).as_deref() {
            Ok([first]) => Ok(Some(Self { first: first.clone(), last: None })),
            Ok([first, last]) => Ok(Some(Self { first: first.clone(), last: Some(last.clone()) })),
            _ => bail!(
                r#"invalid `also_for`; expected a range such as ["2.17", "2.33"], or ["2.37"] for no upper bound"#
            ),
        }
    }

    fn contains(&self, version: &Version) -> bool {
        let (series, number) = version.0.rsplit_once('.').unwrap_or(("", &version.0));
        series == self.first.0.rsplit_once('.').map_or("", |(first_series, _)| first_series)
            && number.parse::<u16>().is_ok_and(|parsed| parsed.to_string() == number)
            && !version.is_older_than(&self.first)
            && self.last.as_ref().is_none_or(|last| !last.is_older_than(version))
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.last {
            Some(last) => write!(formatter, "{} to {}", self.first.0, last.0),
            None => write!(formatter, "{} and later", self.first.0),
        }
    }
}

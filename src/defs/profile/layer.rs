//! Reads the files of a profile: its own, and those that it is `based_on`.

use super::{
    catalog::Catalog,
    schema::{FileKey, Settings, format_choices, format_version_key, parse_package_key},
    values::Version,
};
use crate::{
    defs::overlay::{Entry, Overlay, normalise_path},
    filesystem::parse_toml,
    model::{Diagnostic, Name, limits},
};
use anyhow::{Result, bail};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use std::{collections::BTreeMap, fmt};

/// The path of the profile `name`, relative to `defs/`.
pub fn format_path(name: &str) -> String {
    format!("targets/{name}.toml")
}

/// The inverse of `format_path`.
pub fn parse_name(path: &str) -> Option<&str> {
    path.strip_circumfix("targets/", ".toml").filter(|name| !name.contains('/'))
}

pub fn list_names(overlay: &Overlay) -> Result<Vec<String>> {
    let mut names: Vec<_> =
        overlay.list_paths()?.iter().filter_map(|path| parse_name(path).map(str::to_owned)).collect();
    names.sort();
    Ok(names)
}

/// One file of a profile. The paths in `settings` are relative to the root of `defs/`.
pub struct Layer {
    pub file: String,
    pub based_on: Option<Name>,
    pub settings: Settings,
}

/// Returns the file of the profile `name`, then its ancestors. `referrer` is the file that names the profile, if any.
pub fn read_layers(overlay: &Overlay, catalog: &Catalog, name: &str, referrer: Option<&str>) -> Result<Vec<Layer>> {
    let mut chain: Vec<String> = Vec::new();
    let mut layers: Vec<Layer> = Vec::new();
    let mut next_name = Some(name.to_owned());
    while let Some(name) = next_name {
        let referrer = layers.last().map(|layer| layer.file.as_str()).or(referrer);
        let location = referrer.map_or_default(|file| format!("{file}: "));
        if chain.contains(&name) {
            let message = format!("{location}`based_on` forms a cycle: {} -> {name}", chain.join(" -> "));
            let hint = "a user profile replaces the built-in profile of the same name, so give a variant another name";
            bail!(Diagnostic::input(message).hint(hint));
        }
        if chain.len() >= limits::MAX_LOAD_DEPTH {
            bail!(Diagnostic::input(format!(
                "{location}`based_on` exceeds the nesting limit of {}",
                limits::MAX_LOAD_DEPTH
            )));
        }
        let Some(entry) = overlay.find(&format_path(&name)) else {
            let choices = format_choices(&name, list_names(overlay)?);
            bail!(Diagnostic::input(format!("{location}there is no profile `{name}`; {choices}")));
        };
        let layer = Layer::read(overlay, catalog, &entry)?;
        next_name = layer.based_on.as_ref().map(Name::to_string);
        layers.push(layer);
        chain.push(name);
    }
    Ok(layers)
}

impl Layer {
    fn read(overlay: &Overlay, catalog: &Catalog, entry: &Entry) -> Result<Self> {
        // The text is parsed twice because `#[serde(flatten)]` would lose the line and column of an error.
        let text = entry.read_text()?;
        let ExtraKeys { based_on, versions } = parse_toml(entry, &text)?;
        let settings = Settings { versions, ..parse_toml(entry, &text)? };
        let mut layer = Self { file: entry.to_string(), based_on, settings };
        layer.validate_package_keys(catalog)?;
        let keys = layer.settings.repositories.iter_mut().flatten().map(|repository| &mut repository.key);
        for reference in layer.settings.patches.values_mut().flatten().chain(keys) {
            let resolved = overlay.resolve(&entry.path, reference);
            let referenced = resolved.map_err(|error| Diagnostic::input(format!("{entry}: {error}")))?;
            *reference = format!("//{}", referenced.path);
        }
        if let Some(sysroot) = &mut layer.settings.sysroot {
            *sysroot = rebase_sysroot_path(entry, sysroot)?;
        }
        Ok(layer)
    }

    fn validate_package_keys(&self, catalog: &Catalog) -> Result<()> {
        for key in self.settings.to_flat_values().keys() {
            if let Some(package_key) = parse_package_key(key)
                && !catalog.list_package_keys().any(|valid_key| valid_key == package_key)
            {
                let message = format!("{}: unknown package in `{}`", self.file, key.escape_debug());
                bail!(Diagnostic::input(message).hint(format_choices(package_key, catalog.list_package_keys())));
            }
        }
        for package_key in self.settings.sources.keys().map(|key| &**key) {
            if !self.settings.versions.contains_key(package_key) {
                let message = format!("{}: `sources.{package_key}` has no version", self.file);
                let hint = format!("set `{}` in the same file", format_version_key(package_key));
                bail!(Diagnostic::input(message).hint(hint));
            }
        }
        Ok(())
    }
}

/// Converts `path`, which is relative to the directory of `profile_file` unless absolute, to one relative to `defs/`.
fn rebase_sysroot_path(profile_file: &Entry, path: &str) -> Result<String> {
    if path.trim().is_empty() {
        let hint = "name a directory or an archive, or remove the key";
        bail!(Diagnostic::input(format!("{profile_file}: `sysroot` is empty")).hint(hint));
    }
    if let Some(root_relative_path) = path.strip_prefix("//") {
        return rebase_sysroot_path(profile_file, &format!("../{root_relative_path}"));
    }
    if path.starts_with('/') {
        return Ok(path.into());
    }
    let rebased_path = normalise_path(&format!("{}/../{path}", profile_file.path));
    Ok(if rebased_path.is_empty() { ".".into() } else { rebased_path })
}

/// The keys of a file that are not fields of `Settings`. Deserialising also rejects unknown keys.
#[derive(Default)]
struct ExtraKeys {
    based_on: Option<Name>,
    versions: BTreeMap<String, Version>,
}

impl<'de> Deserialize<'de> for ExtraKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for ExtraKeys {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a profile")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key()? {
            match key {
                FileKey::BasedOn => self.based_on = Some(map.next_value()?),
                FileKey::Version { package_key } => {
                    self.versions.insert(package_key, map.next_value()?);
                }
                FileKey::Field => {
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(self)
    }
}

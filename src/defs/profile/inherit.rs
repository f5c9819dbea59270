//! Merges the layers of a profile, and adds the defaults.

use super::{
    catalog::{Catalog, DEFAULT_OS},
    layer::Layer,
    prebuilt::is_source_sysroot_key,
    resolved::{DEFAULT_ORIGIN, Origin},
    schema::{FlatValues, Settings, format_version_key},
    triple,
};
use crate::model::Diagnostic;
use anyhow::{Result, bail};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A layer that changes the key on the left inherits none of those on the right. A row also applies if an earlier
/// row dropped its key.
const DEPENDENT_KEYS: [(&str, &[&str]); 8] = [
    ("arch", &["cpu", "isa", "abi", "fpu", "float_abi", "bits", "endian", "kernel_arch", "emulator", "board"]),
    ("os", &["libc", "board"]),
    (
        "libc",
        &["libc_version", "patches.libc", "configure.libc", "distribution", "packages", "repositories", "sysroot"],
    ),
    ("cpu", &["isa", "tune", "emulator_cpu"]),
    ("isa", &["cpu", "emulator_cpu"]),
    ("fpu", &["emulator_cpu"]),
    ("distribution", &["libc_version", "sysroot"]),
    ("sysroot", &["distribution", "packages", "repositories"]),
];

const PREBUILT_SYSROOT_KEYS: [&str; 2] = ["distribution", "sysroot"];

/// `layers` has the most derived layer first. Returns the settings, and the origin of each flat key.
pub fn merge_layers(catalog: &Catalog, layers: Vec<Layer>) -> Result<(Settings, BTreeMap<String, Origin>)> {
    let mut merger = LayerMerger { catalog, values: FlatValues::new(), origins: BTreeMap::new() };
    for mut layer in layers.into_iter().rev() {
        merger.add_implied_settings(&mut layer)?;
        merger.apply_layer(&layer);
    }
    merger.add_defaults();
    // The layers were typed, so an invalid value can only be a default from the catalog.
    let settings = Settings::from_flat_values(merger.values).map_err(|error| {
        Diagnostic::input(format!("invalid value in toolchain/architectures.toml or toolchain/systems.toml: {error}"))
    })?;
    Ok((settings, merger.origins))
}

struct LayerMerger<'a> {
    catalog: &'a Catalog,
    values: FlatValues,
    origins: BTreeMap<String, Origin>,
}

impl LayerMerger<'_> {
    fn get_text(&self, key: &str) -> &str {
        self.values.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    /// Sets the keys that follow from the layer's `triple` and from an alias in its `arch`.
    fn add_implied_settings(&self, layer: &mut Layer) -> Result<()> {
        let settings = &mut layer.settings;
        let mut implied_isa = None;
        if let Some(alias) = settings.arch.take() {
            let (arch, alias_isa) = self.catalog.resolve_architecture_alias(&alias);
            if let (Some(alias_isa), Some(isa)) = (alias_isa, settings.isa.as_deref())
                && !isa.starts_with(alias_isa)
                && !isa.starts_with(&*alias)
            {
                let message = format!("{}: `arch = {:?}` contradicts `isa = {isa:?}`", layer.file, &*alias);
                bail!(Diagnostic::input(message).hint(format!("set `arch = {arch:?}`, or remove `isa`")));
            }
            implied_isa = alias_isa.map(str::to_owned);
            settings.arch = Some(arch.parse()?);
        }
        if let Some(triple) = &settings.triple {
            let preferred_libc = settings.libc.as_deref().unwrap_or(self.get_text("libc"));
            let target = triple::parse_triple(self.catalog, triple, preferred_libc, &layer.file)?;
            let (arch, alias_isa) = self.catalog.resolve_architecture_alias(target.arch);
            implied_isa = implied_isa.or(alias_isa.map(str::to_owned));
            settings.arch.get_or_insert(arch.parse()?);
            settings.os.get_or_insert(target.os.parse()?);
            settings.libc.get_or_insert(target.libc.parse()?);
        }
        // An inherited `isa` that only adds extensions to the implied one, such as `armv7-a+simd`, is kept.
        if let Some(isa) = implied_isa
            && settings.cpu.is_none()
            && !self.get_text("isa").starts_with(&format!("{isa}+"))
        {
            settings.isa.get_or_insert(isa.parse()?);
        }
        Ok(())
    }

    fn apply_layer(&mut self, layer: &Layer) {
        let mut new_values = layer.settings.to_flat_values();
        self.drop_dependent_keys(&new_values);

        // The system is completed after each layer, so that the next layer changes it only by naming another.
        for key in ["os", "libc"] {
            if let Some(value) = new_values.remove(key) {
                self.set_value(key.into(), value, &layer.file);
            }
        }
        self.add_system_defaults();
        if layer.settings.os.is_some() || layer.settings.libc.is_some() {
            self.drop_unused_keys();
        }
        for (key, value) in new_values {
            self.set_value(key, value, &layer.file);
        }
    }

    fn drop_dependent_keys(&mut self, new_values: &FlatValues) {
        let is_changed = |key: &str, dropped_keys: &[String]| {
            dropped_keys.iter().any(|dropped_key| dropped_key == key)
                || new_values.get(key).is_some_and(|value| Some(value) != self.values.get(key))
        };
        let mut dropped_keys = Vec::new();
        for (key, dependent_keys) in DEPENDENT_KEYS {
            // These two drop each other, which must not drop the keys that depend on the new one.
            let is_replaced = PREBUILT_SYSROOT_KEYS.contains(&key) && !new_values.contains_key(key);
            if is_changed(key, &dropped_keys) && !is_replaced {
                dropped_keys.extend(dependent_keys.iter().map(|key| key.to_string()));
            }
        }
        for package_key in self.catalog.list_package_keys() {
            if is_changed(&format_version_key(package_key), &dropped_keys) {
                dropped_keys.push(format!("sources.{package_key}"));
            }
        }
        if new_values.get("float_abi").is_some_and(|float_abi| float_abi == "soft") {
            dropped_keys.push("fpu".into());
        }
        if PREBUILT_SYSROOT_KEYS.iter().any(|key| new_values.contains_key(*key)) {
            dropped_keys.extend(self.values.keys().filter(|key| is_source_sysroot_key(key)).cloned());
        }
        self.remove_keys(dropped_keys);
    }

    /// A layer cannot unset a key, so inherited keys that have no effect on its system are dropped, not rejected.
    fn drop_unused_keys(&mut self) {
        let is_unused = |key: &&String| self.catalog.is_unused_key(key, self.get_text("os"), self.get_text("libc"));
        self.remove_keys(self.values.keys().filter(is_unused).cloned().collect());
    }

    fn remove_keys(&mut self, keys: Vec<String>) {
        for key in keys {
            self.values.remove(&key);
            self.origins.remove(&key);
        }
    }

    /// A list extends the inherited list, except for `languages`.
    fn set_value(&mut self, key: String, value: Value, file: &str) {
        if key != "languages"
            && let Value::Array(new_items) = &value
            && let Some(Value::Array(items)) = self.values.get_mut(&key)
            && let Some(Origin::Layers(files)) = self.origins.get_mut(&key)
        {
            items.extend_from_slice(new_items);
            files.push(file.into());
            return;
        }
        self.origins.insert(key.clone(), Origin::Layers(vec![file.into()]));
        self.values.insert(key, value);
    }

    fn add_default(&mut self, key: &str, value: Value, origin: &str) {
        if !self.values.contains_key(key) {
            self.values.insert(key.into(), value);
            self.origins.insert(key.into(), Origin::Default(origin.into()));
        }
    }

    fn add_system_defaults(&mut self) {
        self.add_default("os", json!(DEFAULT_OS), DEFAULT_ORIGIN);
        if let Some(system) = self.catalog.systems.rows.get(self.get_text("os")) {
            self.add_default("libc", json!(system.default_libc), DEFAULT_ORIGIN);
        }
    }

    fn add_defaults(&mut self) {
        let Catalog { architectures, systems, .. } = self.catalog;
        if let Some(system) = systems.rows.get(self.get_text("os")) {
            for (key, value) in &system.defaults {
                self.add_default(key, value.clone(), DEFAULT_ORIGIN);
            }
        }
        if let Some((arch, architecture)) = architectures.rows.get_key_value(self.get_text("arch")) {
            for (key, value) in &architecture.facts {
                self.add_default(key, value.clone(), architectures.get_file(arch));
            }
        }
        self.add_default("languages", json!(["c", "c++"]), DEFAULT_ORIGIN);
        self.add_default("static", json!(false), DEFAULT_ORIGIN);
        self.add_default("bootstrap", json!("one-compiler"), DEFAULT_ORIGIN);
    }
}

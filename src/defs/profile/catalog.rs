//! The architectures, systems, packages, versions and distributions that profiles can name. Each is a TOML file in
//! `defs/toolchain/`, whose header documents its fields.

use super::{
    pattern::{Pattern, matches_any},
    schema::{FileKey, FlatValues, parse_package_key},
    values::{Flags, Version, Word},
};
use crate::{
    defs::overlay::Overlay,
    model::{Diagnostic, Name},
    repository::{Repository, Selector},
};
use anyhow::Result;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

pub const DEFAULT_OS: &str = "linux";
/// The package key that refers to the package named by a profile's `libc`.
pub const LIBC_PACKAGE_KEY: &str = "libc";
/// The value of `libc` that has no package.
const NO_LIBC: &str = "none";
/// The fields of an architecture that `based_on` does not inherit.
const UNINHERITED_FIELDS: [&str; 3] = ["aliases", "isa_aliases", "recipe_data"];

pub struct Catalog {
    pub architectures: Table<Architecture>,
    pub systems: Table<System>,
    pub packages: Table<Package>,
    /// By package, with the default first. Recipes read the fields other than `version`.
    pub versions: Table<Vec<Map<String, Value>>>,
    pub distributions: Table<Distribution>,
}

pub struct Table<T> {
    pub rows: BTreeMap<String, T>,
    /// By row: the user's file if it has the row, otherwise the built-in file.
    files: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Architecture {
    pub based_on: Option<String>,
    pub facts: FlatValues,
    pub aliases: Vec<String>,
    pub isa_aliases: BTreeMap<String, String>,
    pub options: BTreeMap<String, String>,
    pub float_abis: Vec<String>,
    pub without_fpu: Vec<String>,
    /// By system, then by float ABI or `default`.
    pub triple_abis: BTreeMap<String, BTreeMap<String, String>>,
    /// By libc, then by the triple's first component.
    pub triple_cpus: BTreeMap<String, BTreeMap<String, Vec<Pattern>>>,
    /// By libc.
    pub min_kernel: BTreeMap<String, Version>,
    /// By libc.
    pub min_libc: BTreeMap<String, Version>,
    pub recipe_data: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct System {
    pub default_libc: String,
    pub libcs: BTreeMap<String, Libc>,
    pub architectures: Option<Vec<String>>,
    pub triple_abi: String,
    pub defaults: FlatValues,
    pub required_keys: Vec<String>,
    pub unused_keys: Vec<Pattern>,
    pub recipe_data: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Libc {
    pub triple: String,
    pub triple_suffixes: Vec<Pattern>,
    pub unused_keys: Vec<Pattern>,
    pub can_host: bool,
}

/// The serialised fields are those that recipes read.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Package {
    license: Option<String>,
    omitted: Vec<String>,
    texts: Vec<String>,
    only: Vec<String>,
    exclude: Vec<String>,
    patches: Vec<Patch>,
    #[serde(skip_serializing)]
    systems: Option<Vec<String>>,
    #[serde(skip_serializing)]
    pub rejected_configure_flags: Vec<RejectedFlags>,
    /// By flag, then by profile key.
    #[serde(skip_serializing)]
    pub flag_requirements: BTreeMap<Pattern, BTreeMap<String, Pattern>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Patch {
    file: String,
    version: Option<String>,
    arch: Option<String>,
    libc: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RejectedFlags {
    pub flags: Vec<Pattern>,
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Distribution {
    pub vendor: Word,
    pub gcc_version: Version,
    pub libc_version: Version,
    pub base_packages: Vec<Selector>,
    #[serde(default)]
    pub keep: Vec<Name>,
    #[serde(default)]
    pub omit: Vec<Name>,
    pub repositories: Vec<Repository>,
    pub architectures: BTreeMap<Word, DistributionArchitecture>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DistributionArchitecture {
    pub arch: Word,
    #[serde(default)]
    pub float_abis: Vec<String>,
    pub multiarch: Word,
    pub cflags: Option<Flags>,
}

/// A row of a user's `distributions.toml`, which may set only some fields of a built-in row. The other fields of
/// `Distribution` are checked after the merge, without a line number.
#[derive(Deserialize)]
#[expect(dead_code, reason = "deserialising validates the fields")]
struct PartialDistribution {
    gcc_version: Option<Version>,
    libc_version: Option<Version>,
    base_packages: Option<Vec<Selector>>,
    repositories: Option<Vec<Repository>>,
}

impl Catalog {
    pub fn read(overlay: &Overlay) -> Result<Self> {
        let mut architectures = RawTable::read_merged::<Architecture>(overlay, "architectures")?;
        architectures.inherit_rows()?;
        let mut distributions = RawTable::read_merged::<PartialDistribution>(overlay, "distributions")?;
        distributions.inherit_rows()?;
        for row in distributions.rows.values_mut().filter_map(Value::as_object_mut) {
            row.remove("based_on");
        }
        let catalog = Self {
            architectures: architectures.deserialize()?,
            systems: Table::read(overlay, "systems")?,
            packages: Table::read(overlay, "packages")?,
            versions: Table::read(overlay, "versions")?,
            distributions: distributions.deserialize()?,
        };
        catalog.architectures.validate_keys(|architecture| &architecture.facts)?;
        catalog.systems.validate_keys(|system| &system.defaults)?;
        Ok(catalog)
    }

    /// The canonical name of the architecture `name`, and the `isa` that `name` implies. An unlisted name is unchanged.
    pub fn resolve_architecture_alias<'a>(&'a self, name: &'a str) -> (&'a str, Option<&'a str>) {
        for (canonical_name, architecture) in &self.architectures.rows {
            let isa = architecture.isa_aliases.get(name).map(String::as_str);
            if isa.is_some() || architecture.aliases.iter().any(|alias| alias == name) {
                return (canonical_name, isa);
            }
        }
        (name, None)
    }

    /// The entries of `versions.toml` for the package `name`, each with its version.
    pub fn list_versions(&self, name: &str) -> impl Iterator<Item = (Version, &Map<String, Value>)> {
        let entries = self.versions.rows.get(name).into_iter().flatten();
        entries.filter_map(|entry| Some((Version(entry.get("version")?.as_str()?.into()), entry)))
    }

    pub fn find_libc(&self, os: &str, libc: &str) -> Option<&Libc> {
        self.systems.rows.get(os)?.libcs.get(libc)
    }

    /// The values of PACKAGE in `PACKAGE_version`: `libc`, and each package that is not a libc.
    pub fn list_package_keys(&self) -> impl Iterator<Item = &str> {
        let is_libc = |name: &str| self.systems.rows.values().any(|system| system.libcs.contains_key(name));
        let names = self.packages.rows.keys().map(String::as_str);
        names.filter(move |name| !is_libc(name)).chain([LIBC_PACKAGE_KEY])
    }

    /// The name of the package for `package_key`, or `None` if a profile with `os` and `libc` does not use it.
    pub fn find_package_name<'a>(&self, package_key: &'a str, os: &str, libc: &'a str) -> Option<&'a str> {
        if package_key == LIBC_PACKAGE_KEY {
            return (libc != NO_LIBC).then_some(libc);
        }
        let systems = self.packages.rows.get(package_key)?.systems.as_ref();
        systems.is_none_or(|systems| systems.iter().any(|system| system == os)).then_some(package_key)
    }

    /// Whether the flat key `key` has no effect on a profile with `os` and `libc`.
    pub fn is_unused_key(&self, key: &str, os: &str, libc: &str) -> bool {
        let is_unused_package = |package_key| self.find_package_name(package_key, os, libc).is_none();
        parse_package_key(key).is_some_and(is_unused_package)
            || self.systems.rows.get(os).is_some_and(|system| matches_any(&system.unused_keys, key))
            || self.find_libc(os, libc).is_some_and(|libc| matches_any(&libc.unused_keys, key))
    }
}

impl<T: DeserializeOwned> Table<T> {
    fn read(overlay: &Overlay, name: &str) -> Result<Self> {
        RawTable::read_merged::<T>(overlay, name)?.deserialize()
    }

    pub fn get_file(&self, row_name: &str) -> &str {
        self.files.get(row_name).map_or("", String::as_str)
    }

    fn validate_keys(&self, get_values: fn(&T) -> &FlatValues) -> Result<()> {
        for (name, row) in &self.rows {
            for key in get_values(row).keys() {
                FileKey::try_from(key.clone())
                    .map_err(|error| Diagnostic::input(format!("{}: [{name}]: {error}", self.get_file(name))))?;
            }
        }
        Ok(())
    }
}

/// A table whose rows are not yet typed, so that they can be merged field by field.
type RawTable = Table<Value>;

impl RawTable {
    /// Merges the user's `toolchain/NAME.toml` over the built-in one. `Row` is the type of a row.
    fn read_merged<Row: DeserializeOwned>(overlay: &Overlay, name: &str) -> Result<Self> {
        let path = format!("toolchain/{name}.toml");
        let mut table = Self { rows: BTreeMap::new(), files: BTreeMap::new() };
        let mut entries = Vec::from_iter(overlay.find_builtin(&path));
        let effective_entry = overlay.resolve("", &format!("//{path}"))?;
        if entries.iter().all(|builtin| builtin.to_string() != effective_entry.to_string()) {
            // Only a typed parse of the text reports an invalid field with its line and column.
            effective_entry.parse_toml::<BTreeMap<String, Row>>()?;
            entries.push(effective_entry);
        }
        for entry in entries {
            for (row_name, row) in entry.parse_toml::<BTreeMap<String, Value>>()? {
                table.files.insert(row_name.clone(), entry.to_string());
                merge_values(table.rows.entry(row_name).or_default(), row);
            }
        }
        Ok(table)
    }

    /// Merges each row that has `based_on` over the row that it names.
    fn inherit_rows(&mut self) -> Result<()> {
        let mut derived_rows = Vec::new();
        for (name, row) in &self.rows {
            let Some(base_name) = row["based_on"].as_str() else { continue };
            let base = self.rows.get(base_name).and_then(Value::as_object);
            let Some(base) = base.filter(|base| !base.contains_key("based_on")) else {
                let message = format!("{}: [{name}]: invalid `based_on` {base_name:?}", self.get_file(name));
                return Err(Diagnostic::input(message)
                    .hint("name another table of the file that has no `based_on`")
                    .into());
            };
            let mut fields = base.clone();
            fields.retain(|field, _| !UNINHERITED_FIELDS.contains(&field.as_str()));
            let mut derived_row = Value::Object(fields);
            merge_values(&mut derived_row, row.clone());
            derived_rows.push((name.clone(), derived_row));
        }
        self.rows.extend(derived_rows);
        Ok(())
    }

    fn deserialize<Row: DeserializeOwned>(mut self) -> Result<Table<Row>> {
        let mut rows = BTreeMap::new();
        for (name, row) in std::mem::take(&mut self.rows) {
            let row = serde_json::from_value(row)
                .map_err(|error| Diagnostic::input(format!("{}: [{name}]: {error}", self.get_file(&name))))?;
            rows.insert(name, row);
        }
        Ok(Table { rows, files: self.files })
    }
}

/// Tables merge recursively. Any other value of `overrides` replaces that of `base`.
fn merge_values(base: &mut Value, overrides: Value) {
    match (base, overrides) {
        (Value::Object(base), Value::Object(overrides)) => {
            for (key, value) in overrides {
                merge_values(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, overrides) => *base = overrides,
    }
}

//! Validates and completes a profile whose sysroot is not built from source: one with `distribution` or `sysroot`.

use super::{
    catalog::{Catalog, Distribution, DistributionArchitecture, LIBC_PACKAGE_KEY},
    resolved::{Origin, Profile, ResolvedDistribution},
    schema::{format_choices, parse_package_key},
    values::Version,
};
use crate::{defs::overlay::Overlay, repository::LockInputs};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// The packages that a prebuilt sysroot replaces.
pub const SYSROOT_PACKAGE_KEYS: [&str; 2] = [LIBC_PACKAGE_KEY, "linux"];
const GCC_PACKAGE_KEY: &str = "gcc";
/// The item of `float_abis` that matches a profile without `float_abi`.
const UNSET_FLOAT_ABI: &str = "default";

/// Whether the flat key `key` affects only a sysroot that is built from source.
pub fn is_source_sysroot_key(key: &str) -> bool {
    let is_package_key = parse_package_key(key).is_some_and(|package_key| SYSROOT_PACKAGE_KEYS.contains(&package_key));
    (is_package_key && key != "libc_version") || ["oldest_kernel", "bootstrap"].contains(&key)
}

impl Profile {
    pub(super) fn has_prebuilt_sysroot(&self) -> bool {
        self.settings.distribution.is_some() || self.settings.sysroot.is_some()
    }

    pub(super) fn complete_prebuilt_sysroot(&mut self, overlay: &Overlay, catalog: &Catalog) -> Result<()> {
        if self.settings.distribution.is_none()
            && let Some(key) = ["packages", "repositories"].into_iter().find(|key| self.is_explicit(key))
        {
            let hint = format!("set `distribution`; {}", format_choices("", catalog.distributions.rows.keys()));
            return Err(self.create_error(&[key, "distribution"], format!("`{key}` needs a `distribution`"), hint));
        }
        let selecting_key = match (&self.settings.distribution, &self.settings.sysroot) {
            (None, None) => return Ok(()),
            (Some(_), None) => "distribution",
            (None, Some(_)) => "sysroot",
            (Some(_), Some(_)) => {
                let message = "`distribution` and `sysroot` both provide the sysroot";
                return Err(self.create_error(&["distribution", "sysroot"], message, "remove one of them"));
            }
        };
        if self.os() != "linux" {
            let message = format!("`{selecting_key}` is supported only for Linux");
            return Err(self.create_error(&[selecting_key, "os"], message, format!("remove `{selecting_key}`")));
        }
        if let Some(key) = self.list_explicit_keys().find(|key| is_source_sysroot_key(key)) {
            let message = format!("`{key}` has no effect with `{selecting_key}`, which provides the libc and Linux");
            return Err(self.create_error(&[key, selecting_key], message, format!("remove `{key}`")));
        }
        self.settings.oldest_kernel = None;
        match self.settings.distribution.clone() {
            Some(name) => self.apply_distribution(catalog, &name),
            None => self.validate_local_sysroot(overlay),
        }
    }

    fn validate_local_sysroot(&self, overlay: &Overlay) -> Result<()> {
        let sysroot = self.settings.sysroot.as_deref().unwrap_or_default();
        let path = overlay.locate_sysroot(sysroot);
        if let Err(error) = std::fs::metadata(&path) {
            let message = format!("cannot access the sysroot {}: {error}", path.display());
            let hint =
                "name a directory or an archive, by an absolute path or relative to the file that sets `sysroot`";
            return Err(self.create_error(&["sysroot"], message, hint));
        }
        if !self.settings.versions.contains_key(LIBC_PACKAGE_KEY) {
            let hint =
                "set it to the version of the sysroot's libc; `tcstore init NAME --from-sysroot DIRECTORY` reads it";
            return Err(self.create_error(&["sysroot", "libc_version"], "`sysroot` needs a `libc_version`", hint));
        }
        Ok(())
    }

    fn apply_distribution(&mut self, catalog: &Catalog, name: &str) -> Result<()> {
        let Some(distribution) = catalog.distributions.rows.get(name) else {
            let choices = format_choices(name, catalog.distributions.rows.keys());
            let hint = format!("{choices}; define any other in toolchain/distributions.toml");
            return Err(self.create_error(&["distribution"], "unknown `distribution`", hint));
        };
        if self.libc() != "glibc" {
            let message = format!("the libc of {name} is glibc");
            return Err(self.create_error(&["distribution", "libc"], message, r#"set `libc = "glibc"`"#));
        }
        let file = catalog.distributions.get_file(name);
        let (architecture_name, architecture) = self.find_distribution_architecture(name, distribution)?;
        self.complete_distribution_libc(name, distribution, file)?;
        self.complete_distribution_gcc(catalog, name, distribution, file)?;
        self.prepend_cflags(architecture, file);

        let mut repositories = distribution.repositories.clone();
        repositories.extend(self.settings.repositories.iter().flatten().cloned());
        let mut identifiers = BTreeSet::new();
        repositories.retain(|repository| identifiers.insert(repository.format_identifier()));
        // A later selector of a package replaces an earlier one.
        let selectors = self.settings.packages.iter().flatten().map(|selector| (&selector.name, selector.clone()));
        let lock_inputs = LockInputs {
            architecture: architecture_name.parse()?,
            repositories: repositories.iter().map(|repository| repository.format_identifier()).collect(),
            base_packages: distribution.base_packages.clone(),
            packages: selectors.collect::<BTreeMap<_, _>>().into_values().collect(),
            keep: distribution.keep.clone(),
            omit: distribution.omit.clone(),
        };
        self.distribution = Some(ResolvedDistribution {
            name: name.into(),
            vendor: distribution.vendor.to_string(),
            gcc_version: distribution.gcc_version.0.clone(),
            multiarch: architecture.multiarch.to_string(),
            repositories,
            lock_inputs,
        });
        Ok(())
    }

    fn find_distribution_architecture<'a>(
        &self,
        name: &str,
        distribution: &'a Distribution,
    ) -> Result<(&'a str, &'a DistributionArchitecture)> {
        let float_abi = self.settings.float_abi.as_deref().unwrap_or(UNSET_FLOAT_ABI);
        let mut descriptions = Vec::new();
        for (architecture_name, architecture) in &distribution.architectures {
            let float_abis = &architecture.float_abis;
            let has_float_abi = float_abis.is_empty() || float_abis.iter().any(|listed| listed == float_abi);
            if *architecture.arch == *self.arch() && has_float_abi {
                return Ok((architecture_name, architecture));
            }
            let float_suffix = float_abis.last().map_or_default(|float_abi| format!(" ({float_abi})"));
            descriptions.push(format!("{}{float_suffix}", &*architecture.arch));
        }
        let message = format!("{name} has no packages for this `arch` and `float_abi`");
        let hint = format!("it has: {}", descriptions.join(", "));
        Err(self.create_error(&["distribution", "arch", "float_abi"], message, hint))
    }

    fn complete_distribution_libc(&mut self, name: &str, distribution: &Distribution, file: &str) -> Result<()> {
        let expected = &distribution.libc_version;
        if self.settings.versions.get(LIBC_PACKAGE_KEY).is_some_and(|version| !expected.has_prefix(version)) {
            let message = format!("{name} has glibc {}", expected.0);
            return Err(self.create_error(&["libc_version", "distribution"], message, "remove `libc_version`"));
        }
        self.settings.versions.insert(LIBC_PACKAGE_KEY.into(), expected.clone());
        self.origins.entry("libc_version".into()).or_insert(Origin::Default(file.into()));
        Ok(())
    }

    fn complete_distribution_gcc(
        &mut self,
        catalog: &Catalog,
        name: &str,
        distribution: &Distribution,
        file: &str,
    ) -> Result<()> {
        let min_version = &distribution.gcc_version;
        if let Some(version) = self.settings.versions.get(GCC_PACKAGE_KEY) {
            if version.is_older_than(min_version) && !min_version.has_prefix(version) {
                let message = format!("the C++ libraries of {name} need GCC {} or later", min_version.0);
                return Err(self.create_error(&["gcc_version", "distribution"], message, "remove `gcc_version`"));
            }
            return Ok(());
        }
        let listed_versions = catalog.list_versions(GCC_PACKAGE_KEY).map(|(version, _)| version);
        let usable_versions = listed_versions.filter(|version| !version.is_older_than(min_version));
        let version = usable_versions.min_by_key(Version::parse_components).unwrap_or(min_version.clone());
        self.settings.versions.insert(GCC_PACKAGE_KEY.into(), version);
        self.origins.insert("gcc_version".into(), Origin::Default(file.into()));
        Ok(())
    }

    fn prepend_cflags(&mut self, architecture: &DistributionArchitecture, file: &str) {
        let Some(flags) = &architecture.cflags else { return };
        self.settings.cflags.get_or_insert_default().prepend(flags);
        if let Origin::Layers(files) = self.origins.entry("cflags".into()).or_insert(Origin::Default(file.into())) {
            files.insert(0, file.into());
        }
    }
}

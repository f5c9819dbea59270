//! The steps from a profile's name to a validated `Profile`.

use super::{
    catalog::{Architecture, Catalog},
    inherit::merge_layers,
    layer::read_layers,
    resolved::{CatalogData, Profile, ResolvedDistribution},
    values::Language,
};
use crate::{defs::overlay::Overlay, model::Diagnostic};
use anyhow::Result;
use serde_json::json;

impl Profile {
    pub fn resolve(overlay: &Overlay, catalog: &Catalog, name: &str) -> Result<Self> {
        let profile = Self::resolve_without_host(overlay, catalog, name, None)?;
        let Some(host_name) = &profile.settings.host else { return Ok(profile) };
        let host = Self::resolve_without_host(overlay, catalog, host_name, Some(&profile.file))?;
        let (_, host_libc) = host.find_system(catalog)?;
        if !host_libc.can_host || !host.settings.has_language(Language::Cxx) || host.settings.host.is_some() {
            let hint = "name a glibc profile that has C++ and no `host`; the static result also runs on musl";
            return Err(profile.create_error(&["host"], "the host profile cannot build a compiler", hint));
        }
        Ok(profile)
    }

    fn resolve_without_host(overlay: &Overlay, catalog: &Catalog, name: &str, referrer: Option<&str>) -> Result<Self> {
        let layers = read_layers(overlay, catalog, name, referrer)?;
        let file = layers[0].file.clone();
        let name =
            name.parse().map_err(|error| Diagnostic::input(format!("{file}: {error}")).hint("rename the file"))?;
        let base_names = layers.iter().filter_map(|layer| layer.based_on.clone()).collect();
        let (settings, origins) = merge_layers(catalog, layers)?;
        let mut profile = Self {
            name,
            file,
            base_names,
            settings,
            distribution: None,
            origins,
            catalog_data: CatalogData::default(),
        };
        profile.complete_and_validate(overlay, catalog)?;
        Ok(profile)
    }

    fn complete_and_validate(&mut self, overlay: &Overlay, catalog: &Catalog) -> Result<()> {
        let (system, libc) = self.find_system(catalog)?;
        let listed_architecture = self.find_architecture(catalog, system)?;
        let unlisted_architecture = Architecture::default();
        let architecture = listed_architecture.unwrap_or(&unlisted_architecture);

        self.validate_system(catalog, system)?;
        self.validate_fixed_properties(catalog, architecture)?;
        self.infer_float_abi(architecture)?;
        self.validate_machine_options(architecture)?;
        self.complete_triple(catalog, listed_architecture, system, libc)?;
        self.complete_prebuilt_sysroot(overlay, catalog)?;
        self.complete_oldest_kernel(architecture)?;
        self.validate_flags(catalog, architecture)?;
        let packages = self.complete_packages(catalog, architecture)?;

        self.catalog_data = CatalogData {
            options: architecture.options.clone(),
            package_keys: catalog.list_package_keys().map(String::from).collect(),
            recipe_data: json!({
                "architecture": architecture.recipe_data,
                "system": system.recipe_data,
                "packages": packages,
                "distribution": self.distribution.as_ref().map(ResolvedDistribution::to_recipe_data),
            }),
        };
        Ok(())
    }
}

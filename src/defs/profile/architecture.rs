//! Validates a profile against its architecture.

use super::{
    catalog::{Architecture, Catalog, System},
    resolved::Profile,
    schema::format_choices,
};
use anyhow::Result;

/// The properties that the triple determines. The recipes only report them, so a profile cannot change them.
const FIXED_PROPERTIES: [&str; 3] = ["bits", "endian", "kernel_arch"];

impl Profile {
    /// Returns `None` for an unlisted architecture that the profile describes itself.
    pub(super) fn find_architecture<'a>(
        &self,
        catalog: &'a Catalog,
        system: &System,
    ) -> Result<Option<&'a Architecture>> {
        if self.settings.arch.is_none() {
            return Err(self.create_error(&[], "the profile has no architecture", "set `arch` or `based_on`"));
        }
        let architecture = catalog.architectures.rows.get(self.arch());
        let list_required_keys = || ["triple"].into_iter().chain(system.required_keys.iter().map(String::as_str));
        if architecture.is_some() || list_required_keys().all(|key| self.is_explicit(key)) {
            return Ok(architecture);
        }
        let choices = format_choices(self.arch(), catalog.architectures.rows.keys());
        let keys: Vec<_> = list_required_keys().map(|key| format!("`{key}`")).collect();
        let hint = format!("{choices}; for any other, set {}", keys.join(" and "));
        Err(self.create_error(&["arch"], "unknown architecture", hint))
    }

    pub(super) fn validate_fixed_properties(&self, catalog: &Catalog, architecture: &Architecture) -> Result<()> {
        for key in FIXED_PROPERTIES.into_iter().filter(|key| self.is_explicit(key)) {
            let value = &self.settings.to_flat_values()[key];
            let Some(expected) = architecture.facts.get(key).filter(|expected| *expected != value) else { continue };
            // The kernel also accepts `i386` and `x86_64` for `x86`.
            if value.as_str().is_some_and(|name| catalog.resolve_architecture_alias(name).0 == self.arch()) {
                continue;
            }
            let mut variants = catalog.architectures.rows.iter().filter(|(name, variant)| {
                variant.based_on.as_deref() == Some(self.arch()) || architecture.based_on.as_ref() == Some(name)
            });
            let hint = match variants.find(|(_, variant)| variant.facts.get(key) == Some(value)) {
                Some((name, _)) => format!("remove `{key}`, and set `arch = \"{name}\"`"),
                None => format!("remove `{key}`: it describes the architecture, and does not select one"),
            };
            return Err(self.create_error(&["arch", key], format!("{} has `{key} = {expected}`", self.arch()), hint));
        }
        Ok(())
    }

    pub(super) fn validate_machine_options(&self, architecture: &Architecture) -> Result<()> {
        for (key, value) in self.settings.list_machine_options() {
            if value.is_some() && !architecture.options.contains_key(key) {
                let supported_keys: String = architecture.options.keys().map(|key| format!("`{key}`, ")).collect();
                let hint = format!("it supports {supported_keys}`cflags` and `configure.gcc`");
                return Err(self.create_error(&["arch", key], format!("the architecture has no `{key}`"), hint));
            }
        }
        if self.settings.cpu.is_some() && self.settings.isa.is_some() {
            let message = "`cpu` and `isa` both select the instruction set";
            return Err(self.create_error(&["cpu", "isa"], message, "set `cpu` alone, or `isa` and `tune`"));
        }
        if let Some(float_abi) = self.settings.float_abi.as_deref()
            && !architecture.float_abis.iter().any(|supported| supported == float_abi)
        {
            let hint = format_choices(float_abi, &architecture.float_abis);
            return Err(self.create_error(&["float_abi"], "unknown `float_abi`", hint));
        }
        if architecture.options.contains_key("fpu") {
            self.validate_fpu(architecture)?;
        }
        Ok(())
    }

    fn validate_fpu(&self, architecture: &Architecture) -> Result<()> {
        let settings = &self.settings;
        if !matches!(settings.float_abi.as_deref(), Some("hard" | "softfp")) {
            if settings.fpu.is_some() {
                let hint = r#"remove `fpu`, or set `float_abi` to "hard" or "softfp""#;
                return Err(self.create_error(&["float_abi", "fpu"], "soft float uses no FPU", hint));
            }
            return Ok(());
        }
        let excludes_fpu = |feature: &str| architecture.without_fpu.iter().any(|name| name == feature);
        for (key, model) in [("cpu", &settings.cpu), ("isa", &settings.isa)] {
            if model.as_ref().is_some_and(|model| model.split('+').any(excludes_fpu)) {
                let message = "the float ABI needs an FPU, and this processor has none";
                return Err(self.create_error(&[key, "float_abi"], message, r#"set `float_abi = "soft"`"#));
            }
        }
        if matches!(settings.fpu.as_deref(), None | Some("none")) {
            let hint = r#"set `fpu`, or set `float_abi = "soft"`"#;
            return Err(self.create_error(&["float_abi", "fpu"], "the float ABI needs an FPU", hint));
        }
        Ok(())
    }
}

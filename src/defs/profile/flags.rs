//! Rejects flags that contradict the rest of a profile, and `configure` flags that the recipes cannot honour.

use super::{
    catalog::{Architecture, Catalog},
    pattern::matches_any,
    resolved::Profile,
};
use anyhow::Result;
use serde_json::Value;

/// Autoconf's options for the machines and the installed layout, which every recipe depends on.
const RESERVED_CONFIGURE_OPTIONS: [&str; 11] = [
    "--build",
    "--host",
    "--target",
    "--prefix",
    "--exec-prefix",
    "--program-prefix",
    "--program-suffix",
    "--program-transform-name",
    "--srcdir",
    "--help",
    "--version",
];

/// The options of the compiler that select the instruction set. On the command line, each overrides the other's
/// default.
const INSTRUCTION_SET_OPTIONS: [&str; 2] = ["arch", "cpu"];

impl Profile {
    pub(super) fn validate_flags(&self, catalog: &Catalog, architecture: &Architecture) -> Result<()> {
        for (key, value) in self.settings.list_machine_options() {
            if let (Some(value), Some(option)) = (value, architecture.options.get(key)) {
                self.validate_requirements(catalog, architecture, key, &format!("-m{option}={value}"))?;
            }
        }
        for (key, flags) in [("cflags", &self.settings.cflags), ("ldflags", &self.settings.ldflags)] {
            for flag in flags.iter().flat_map(|flags| flags.iter()).flat_map(|flag| split_tool_flags(flag)) {
                self.validate_requirements(catalog, architecture, key, flag)?;
                self.validate_machine_flag(architecture, key, flag)?;
            }
        }
        for (package_key, flags) in &self.settings.configure {
            for flag in flags.iter() {
                self.validate_configure_flag(catalog, architecture, package_key, flag)?;
            }
        }
        Ok(())
    }

    /// Checks `flag`, which the profile's `key` passes to the compiler, against the catalog's `flag_requirements`.
    fn validate_requirements(
        &self,
        catalog: &Catalog,
        architecture: &Architecture,
        key: &str,
        flag: &str,
    ) -> Result<()> {
        if flag.ends_with("=native") && (flag.starts_with("-m") || flag.starts_with("--with-")) {
            let message = format!("`{flag}` selects the processor of whichever machine runs the compiler");
            return Err(self.create_error(&[key], message, "name the target's processor"));
        }
        let all_requirements = catalog.packages.rows.values().flat_map(|package| &package.flag_requirements);
        let matching = all_requirements.filter(|(pattern, _)| pattern.matches(flag));
        for (required_key, required_value) in matching.flat_map(|(_, requirements)| requirements) {
            let is_option = architecture.options.contains_key(required_key);
            let is_satisfied = match self.settings.to_flat_values().get(required_key) {
                Some(Value::String(text)) => required_value.matches(text),
                Some(value) => required_value.matches(&value.to_string()),
                // An unlisted architecture may have no `bits` or `endian` to compare with.
                None => !is_option,
            };
            if !is_satisfied {
                let message = format!("`{flag}` needs `{required_key}` to be {required_value}");
                let controlling_key = if is_option || required_key == "libc" { required_key } else { "arch" };
                let hint = format!("remove it from `{key}`, and select the target with `{controlling_key}`");
                return Err(self.create_error(&[key, required_key], message, hint));
            }
        }
        Ok(())
    }

    /// Rejects a flag such as `-march=X` that would override a machine option of the profile.
    fn validate_machine_flag(&self, architecture: &Architecture, key: &str, flag: &str) -> Result<()> {
        let Some((flag_option, flag_value)) = flag.strip_prefix("-m").and_then(|flag| flag.split_once('=')) else {
            return Ok(());
        };
        let Some(flag_key) = find_option_key(architecture, flag_option) else { return Ok(()) };
        for (option_key, value) in self.settings.list_machine_options() {
            let (Some(value), Some(option)) = (value, architecture.options.get(option_key)) else { continue };
            let is_overridden = if option == flag_option {
                value != flag_value
            } else {
                [option.as_str(), flag_option].iter().all(|name| INSTRUCTION_SET_OPTIONS.contains(name))
            };
            if is_overridden {
                let replacement_key = if option == flag_option { option_key } else { flag_key };
                let hint = format!("remove it from `{key}`, and set `{replacement_key} = {flag_value:?}`");
                return Err(self.create_error(&[key, option_key], format!("`{flag}` overrides `{option_key}`"), hint));
            }
        }
        Ok(())
    }

    fn validate_configure_flag(
        &self,
        catalog: &Catalog,
        architecture: &Architecture,
        package_key: &str,
        flag: &str,
    ) -> Result<()> {
        let key = format!("configure.{package_key}");
        let name = normalise_configure_option(flag);
        let reject = |reason: &str| {
            let message = format!("the recipe cannot honour `{flag}`: {reason}");
            Err(self.create_error(&[&key], message, format!("remove it from `{key}`")))
        };
        let package_name = catalog.find_package_name(package_key, self.os(), self.libc());
        let Some(package) = package_name.and_then(|name| catalog.packages.rows.get(name)) else { return Ok(()) };
        if let Some(rule) = package.rejected_configure_flags.iter().find(|rule| matches_any(&rule.flags, &name)) {
            return reject(&rule.reason);
        }
        if RESERVED_CONFIGURE_OPTIONS.contains(&name.as_str()) {
            return reject("the toolchain's machines, program names and layout are fixed");
        }
        if !flag.starts_with('-') && !flag.contains('=') {
            return reject("configure parses a positional argument as a system type; use `--NAME=VALUE`");
        }
        // Only a compiler has `flag_requirements`, and only its configure takes the machine options.
        if package.flag_requirements.is_empty() {
            return Ok(());
        }
        if let Some(option_key) = name.strip_prefix("--with-").and_then(|option| find_option_key(architecture, option))
        {
            return reject(&format!("the triple, Clang and build systems follow the key `{option_key}`; set that"));
        }
        self.validate_requirements(catalog, architecture, &key, flag)
    }
}

/// The profile key that sets the compiler's `--with-OPTION`.
fn find_option_key<'a>(architecture: &'a Architecture, option: &str) -> Option<&'a str> {
    architecture.options.iter().find(|(_, name)| *name == option).map(|(key, _)| key.as_str())
}

/// The flags inside `-Wl,A,B` or `-Wa,A,B`, or else `flag` itself.
fn split_tool_flags(flag: &str) -> Vec<&str> {
    match flag.strip_prefix("-Wl,").or(flag.strip_prefix("-Wa,")) {
        Some(flags) => flags.split(',').collect(),
        None => vec![flag],
    }
}

/// The name of a `configure` option or variable. As in Autoconf, `--enable-X=no` is `--disable-X`, `--with-X=no` is
/// `--without-X`, one leading dash equals two, and `_` equals `-`.
fn normalise_configure_option(flag: &str) -> String {
    let (name, value) = flag.split_once('=').unwrap_or((flag, "yes"));
    if !name.starts_with('-') {
        return name.into();
    }
    let name = format!("--{}", name.trim_start_matches('-').replace('_', "-"));
    if value == "no" {
        return name.replacen("--enable-", "--disable-", 1).replacen("--with-", "--without-", 1);
    }
    name
}

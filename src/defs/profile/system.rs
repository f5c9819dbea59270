//! Validates a profile against its system and libc.

use super::{
    catalog::{Architecture, Catalog, LIBC_PACKAGE_KEY, Libc, System},
    resolved::Profile,
    schema::format_choices,
    values::Language,
};
use anyhow::Result;

impl Profile {
    pub(super) fn find_system<'a>(&self, catalog: &'a Catalog) -> Result<(&'a System, &'a Libc)> {
        let Some(system) = catalog.systems.rows.get(self.os()) else {
            return Err(self.create_error(
                &["os"],
                "unknown `os`",
                format_choices(self.os(), catalog.systems.rows.keys()),
            ));
        };
        let Some(libc) = system.libcs.get(self.libc()) else {
            let hint = format_choices(self.libc(), system.libcs.keys());
            return Err(self.create_error(&["os", "libc"], "there is no recipe for this `libc` on this `os`", hint));
        };
        Ok((system, libc))
    }

    pub(super) fn validate_system(&self, catalog: &Catalog, system: &System) -> Result<()> {
        if let Some(architectures) = &system.architectures
            && !architectures.iter().any(|arch| arch == self.arch())
        {
            let hint = format!("set `arch` to {}", architectures.join(" or "));
            return Err(self.create_error(&["os", "arch"], "there is no recipe for this `os` on this `arch`", hint));
        }
        if let Some(key) = self.list_explicit_keys().find(|key| catalog.is_unused_key(key, self.os(), self.libc())) {
            let message = format!("`{key}` has no effect with this `os` and `libc`");
            return Err(self.create_error(&[key, "os", "libc"], message, format!("remove `{key}`")));
        }
        self.validate_languages(catalog)
    }

    fn validate_languages(&self, catalog: &Catalog) -> Result<()> {
        if !self.settings.has_language(Language::C) {
            return Err(self.create_error(
                &["languages"],
                "the recipes always build C",
                r#"use ["c"] or ["c", "c++"]"#,
            ));
        }
        let has_libc = catalog.find_package_name(LIBC_PACKAGE_KEY, self.os(), self.libc()).is_some();
        if !has_libc && self.is_explicit("languages") && self.settings.has_language(Language::Cxx) {
            let message = "a toolchain without a libc has no C++";
            return Err(self.create_error(&["languages", "libc"], message, r#"set `languages = ["c"]`"#));
        }
        Ok(())
    }

    /// glibc's configure raises an `--enable-kernel` that is too old, and only prints a warning.
    pub(super) fn complete_oldest_kernel(&mut self, architecture: &Architecture) -> Result<()> {
        let Some(min_kernel) = architecture.min_kernel.get(self.libc()) else { return Ok(()) };
        if !self.settings.oldest_kernel.as_ref().is_some_and(|version| version.is_older_than(min_kernel)) {
            return Ok(());
        }
        if self.is_explicit("oldest_kernel") {
            let message = format!("{} needs Linux {} or later on {}", self.libc(), min_kernel.0, self.arch());
            let hint = format!("set `oldest_kernel = \"{}\"`", min_kernel.0);
            return Err(self.create_error(&["oldest_kernel"], message, hint));
        }
        self.settings.oldest_kernel = Some(min_kernel.clone());
        Ok(())
    }
}

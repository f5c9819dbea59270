//! Parses, derives and validates triples: `ARCH[-VENDOR]-SUFFIX`, where `systems.toml` lists each libc's suffixes.

use super::{
    catalog::{Architecture, Catalog, Libc, System},
    pattern::{Pattern, matches_any},
    resolved::{Origin, Profile},
};
use crate::model::Diagnostic;
use anyhow::{Result, bail};

/// The key of `triple_abis` that applies to every float ABI without an entry.
const DEFAULT_FLOAT_ABI: &str = "default";

pub struct ParsedTriple<'a> {
    pub arch: &'a str,
    pub os: &'a str,
    pub libc: &'a str,
}

/// If several libcs have the triple's suffix, `preferred_libc` takes precedence, and then a system's default.
pub fn parse_triple<'a>(
    catalog: &'a Catalog,
    triple: &'a str,
    preferred_libc: &str,
    file: &str,
) -> Result<ParsedTriple<'a>> {
    let Some((arch, _)) = triple.split_once('-') else {
        bail!(Diagnostic::input(format!("{file}: `{triple}` is not a triple such as aarch64-linux-gnu")));
    };
    let mut candidates = Vec::new();
    let mut supported_forms = Vec::new();
    for (os, system) in &catalog.systems.rows {
        for (libc_name, libc) in &system.libcs {
            if find_suffix(libc, triple).is_some() {
                let precedence = (libc_name == preferred_libc, *libc_name == system.default_libc);
                candidates.push((precedence, ParsedTriple { arch, os, libc: libc_name }));
            }
            supported_forms.extend(libc.triple_suffixes.first().map(|suffix| format!("ARCH-{suffix}")));
        }
    }
    let Some((_, parsed)) = candidates.into_iter().max_by_key(|(precedence, _)| *precedence) else {
        supported_forms.dedup();
        let message = format!("{file}: there is no recipe for the system or libc of the triple `{triple}`");
        let hint = format!("use one of {}, or add the libc to toolchain/systems.toml", supported_forms.join(", "));
        bail!(Diagnostic::input(message).hint(hint));
    };
    Ok(parsed)
}

/// The suffix of `libc` that follows the architecture and the optional vendor of `triple`.
fn find_suffix<'a>(libc: &'a Libc, triple: &str) -> Option<&'a Pattern> {
    let (_, after_arch) = triple.split_once('-')?;
    let after_vendor = after_arch.split_once('-').map(|(_, rest)| rest);
    let is_match =
        |suffix: &&Pattern| suffix.matches(after_arch) || after_vendor.is_some_and(|rest| suffix.matches(rest));
    libc.triple_suffixes.iter().find(is_match)
}

fn get_first_component(triple: &str) -> &str {
    triple.split_once('-').map_or(triple, |(first, _)| first)
}

fn get_last_component(triple: &str) -> &str {
    triple.rsplit_once('-').map_or(triple, |(_, last)| last)
}

impl Profile {
    /// Sets `float_abi` from a triple such as `arm-linux-gnueabihf`. GCC itself ignores that suffix on Linux.
    pub(super) fn infer_float_abi(&mut self, architecture: &Architecture) -> Result<()> {
        if self.settings.float_abi.is_none()
            && let Some(float_abi) = self.find_triple_float_abi(architecture)
        {
            self.settings.float_abi = Some(float_abi.parse()?);
            let origin: Option<Origin> = self.origins.get("triple").cloned();
            self.origins.extend(origin.map(|origin| ("float_abi".into(), origin)));
        }
        Ok(())
    }

    fn find_triple_float_abi<'a>(&self, architecture: &'a Architecture) -> Option<&'a str> {
        let mut abis = architecture.triple_abis.get(self.os())?.iter();
        let entry = abis.find(|(float_abi, abi)| *float_abi != DEFAULT_FLOAT_ABI && self.triple().ends_with(*abi));
        entry.map(|(float_abi, _)| float_abi.as_str())
    }

    /// Derives `triple`, or checks the profile's own against the other keys. `architecture` is `None` if unlisted.
    pub(super) fn complete_triple(
        &mut self,
        catalog: &Catalog,
        architecture: Option<&Architecture>,
        system: &System,
        libc: &Libc,
    ) -> Result<()> {
        let required_cpu = architecture.and_then(|architecture| self.find_triple_cpu(architecture));
        let abi = architecture.and_then(|architecture| self.find_triple_abi(architecture));
        let abi = abi.unwrap_or(&system.triple_abi);
        let derived_triple = libc.triple.replace("{arch}", required_cpu.unwrap_or(self.arch())).replace("{abi}", abi);
        let hint = format!("set `triple = \"{derived_triple}\"`");
        if self.settings.triple.is_none() {
            let triple = derived_triple.parse().map_err(|error| {
                self.create_error(&["os", "libc"], format!("{error}"), "correct `triple` in toolchain/systems.toml")
            })?;
            self.settings.triple = Some(triple);
            return Ok(());
        }

        let parsed = parse_triple(catalog, self.triple(), self.libc(), &self.file)?;
        let (triple_arch, _) = catalog.resolve_architecture_alias(parsed.arch);
        let model_key = if self.settings.cpu.is_some() { "cpu" } else { "isa" };
        let consistency_checks = [
            ("arch", triple_arch == self.arch()),
            ("os", parsed.os == self.os()),
            ("libc", parsed.libc == self.libc()),
            (model_key, required_cpu.is_none_or(|cpu| cpu == get_first_component(self.triple()))),
        ];
        if let Some((key, _)) = consistency_checks.into_iter().find(|(_, is_consistent)| !is_consistent) {
            return Err(self.create_error(&["triple", key], format!("the triple implies another `{key}`"), hint));
        }

        let Some(architecture) = architecture else { return self.validate_unlisted_triple(catalog) };
        let omits_abi = abi.is_empty() && find_suffix(libc, self.triple()).is_some_and(Pattern::is_literal);
        if omits_abi || get_last_component(self.triple()) == get_last_component(&derived_triple) {
            return Ok(());
        }
        let mut listed_abis = architecture.triple_abis.get(self.os()).into_iter().flat_map(|abis| abis.values());
        if listed_abis.any(|listed_abi| self.triple().ends_with(listed_abi)) {
            return Err(self.create_error(&["triple", "float_abi"], "the triple implies another `float_abi`", hint));
        }
        Err(self.create_error(&["triple"], format!("the recipes do not build this ABI for {}", self.arch()), hint))
    }

    /// An unlisted architecture has no `float_abi`, so a triple such as `armv8l-linux-gnueabihf` would get soft float.
    fn validate_unlisted_triple(&self, catalog: &Catalog) -> Result<()> {
        let mut configure_flags = self.settings.configure.values().flat_map(|flags| flags.iter());
        if configure_flags.any(|flag| flag.starts_with("--with-float=")) {
            return Ok(());
        }
        if catalog.architectures.rows.values().any(|architecture| self.find_triple_float_abi(architecture).is_some()) {
            let message = "the triple names a float ABI, which GCC does not infer, and the architecture is not listed";
            let hint =
                "use a listed architecture with `isa` and `fpu`, or add this one to toolchain/architectures.toml";
            return Err(self.create_error(&["triple"], message, hint));
        }
        Ok(())
    }

    fn find_triple_abi<'a>(&self, architecture: &'a Architecture) -> Option<&'a String> {
        let abis = architecture.triple_abis.get(self.os())?;
        self.settings.float_abi.as_deref().and_then(|float_abi| abis.get(float_abi)).or(abis.get(DEFAULT_FLOAT_ABI))
    }

    /// The first component that the triple must have, if the libc selects assembly code by it.
    fn find_triple_cpu<'a>(&self, architecture: &'a Architecture) -> Option<&'a str> {
        let model = self.settings.cpu.as_deref().or(self.settings.isa.as_deref())?;
        let mut triple_cpus = architecture.triple_cpus.get(self.libc())?.iter();
        triple_cpus.find(|(_, models)| matches_any(models, model)).map(|(cpu, _)| cpu.as_str())
    }
}

//! Derives a profile from the identity of a device's root file system.

use crate::{
    defs::Defs,
    filesystem,
    model::{Diagnostic, Name},
    sysroot::SystemIdentity,
};
use anyhow::Result;
use serde::Serialize;
use std::{fmt::Write, path::Path};

/// How a derived profile gets its sysroot.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SysrootChoice {
    /// From the packages of a known distribution.
    Distribution {
        /// The value of `distribution`.
        distribution: String,
        /// The built-in profile whose lock applies. Without one, the user must run `tcstore lock`.
        based_on: Option<String>,
    },
    /// From the root file system itself.
    Directory {
        /// The value of `sysroot`.
        sysroot: String,
        /// The value of `gcc_version`, unless the root has no libstdc++.
        gcc_version: Option<u64>,
    },
}

/// `builtin_defs` has only the built-in definitions, and `defs` also the user's, which are in `defs_directory`.
pub fn choose_sysroot(
    identity: &SystemIdentity,
    root: &Path,
    defs_directory: &Path,
    defs: &Defs,
    builtin_defs: &Defs,
) -> Result<SysrootChoice> {
    if let Some(distribution) = find_distribution(identity, defs)? {
        let is_match = |name: &String| {
            defs.resolve_profile(name).is_ok_and(|profile| {
                profile.distribution.as_ref().is_some_and(|resolved| {
                    resolved.name == distribution && Some(&resolved.multiarch) == identity.multiarch.as_ref()
                })
            })
        };
        let based_on = builtin_defs.list_profile_names()?.into_iter().find(is_match);
        return Ok(SysrootChoice::Distribution { distribution, based_on });
    }
    let versions = defs.load_catalog()?.list_versions("gcc");
    let major_versions: Vec<_> =
        versions.filter_map(|(version, _)| version.parse_components().first().copied()).collect();
    let find_closest =
        |device_version: u32| major_versions.into_iter().min_by_key(|major| major.abs_diff(device_version.into()));
    let gcc_version = identity.gcc_version.and_then(find_closest);
    Ok(SysrootChoice::Directory { sysroot: format_sysroot_path(root, defs_directory)?, gcc_version })
}

/// A derivative may keep its parent's `os-release`, so its libc and its architecture must match too.
fn find_distribution(identity: &SystemIdentity, defs: &Defs) -> Result<Option<String>> {
    if identity.libc != "glibc" || identity.machine.is_armv6_hard_float() {
        return Ok(None);
    }
    let mut distributions = defs.load_catalog()?.distributions.rows.iter();
    let found = distributions.find(|(name, distribution)| {
        let is_named = match &identity.os_release {
            Some(release) => name.to_lowercase() == format!("{}-{}", release.id, release.version_id),
            // A root that was unpacked from libraries alone has no `os-release`, and cannot be a sysroot itself.
            None => !identity.has_development_files && identity.libc_vendor.as_deref() == Some(&*distribution.vendor),
        };
        let has_architecture = distribution.architectures.values().any(|architecture| {
            *architecture.arch == *identity.machine.arch
                && identity.multiarch.as_deref() == Some(&*architecture.multiarch)
        });
        is_named && has_architecture && distribution.libc_version.0 == identity.libc_version
    });
    Ok(found.map(|(name, _)| name.to_string()))
}

/// A relative `root` stays relative, so that the project can move.
fn format_sysroot_path(root: &Path, defs_directory: &Path) -> Result<String> {
    let mut path = fs_err::canonicalize(root)?;
    if root.is_relative() {
        path = filesystem::make_relative(&path, &filesystem::resolve_path(defs_directory)?.join("targets"));
    }
    Ok(path.into_string().map_err(|path| {
        Diagnostic::input(format!("{} is not UTF-8, so a profile cannot name it", path.display())).hint("rename it")
    })?)
}

pub fn format_profile(name: &Name, identity: &SystemIdentity, choice: &SysrootChoice) -> Result<String> {
    let mut text = format!(
        "# The target of pkgs/cross/{name}/gcc. `tcstore target show {name}` prints every value and its origin.\n"
    );
    let format_key = |key: &str, value: &str| format!("{key} = {}\n", toml::Value::from(value));
    match choice {
        SysrootChoice::Distribution { distribution, based_on } => {
            text += &match based_on {
                Some(base) => format_key("based_on", base),
                None => toml::to_string(&identity.machine)?,
            };
            text += &format_key("distribution", distribution);
            writeln!(
                text,
                "\n# The distribution's libraries to build against. After a change, run `tcstore lock {name}`."
            )?;
            text += "#packages = [\"libssl-dev\"]\n";
        }
        SysrootChoice::Directory { sysroot, gcc_version } => {
            text += &toml::to_string(&identity.machine)?;
            text += &format_key("libc", identity.libc);
            text += &format_key("libc_version", &identity.libc_version);
            text.extend(gcc_version.map(|version| format_key("gcc_version", &version.to_string())));
            text += "\n# A directory or a tar archive. A relative path starts in this file's directory.\n";
            text += &format_key("sysroot", sysroot);
        }
    }
    Ok(text)
}

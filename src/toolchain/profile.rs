//! The profile that a toolchain records in `share/tcstore/profile.json`.

use crate::{
    filesystem,
    model::{Diagnostic, limits},
};
use anyhow::Result;
use serde::Deserialize;
use std::path::{Path, PathBuf};

const PROFILE_FILE: &str = "share/tcstore/profile.json";

/// The keys of `docs/profiles.md` that commands use. Unset keys are empty.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub name: String,
    pub compiler: String,
    pub triple: String,
    pub arch: String,
    pub os: String,
    pub libc: String,
    pub libc_version: String,
    pub float_abi: String,
    pub bits: u8,
    pub endian: String,
    pub emulator: String,
    pub emulator_cpu: String,
    pub board: String,
}

impl Profile {
    pub fn read(root: &Path) -> Result<Self> {
        Ok(serde_json::from_value(Self::read_json(root)?).map_err(|error| diagnose_invalid_toolchain(root, error))?)
    }

    /// Reads every key, including those that only recipes use.
    pub fn read_json(root: &Path) -> Result<serde_json::Value> {
        let profile = filesystem::read_json(&root.join(PROFILE_FILE), limits::MAX_TEXT_FILE_BYTES)?;
        Ok(profile.ok_or_else(|| diagnose_invalid_toolchain(root, "missing or not JSON"))?)
    }

    pub fn sysroot(&self, root: &Path) -> PathBuf {
        root.join(&self.triple).join("sysroot")
    }
}

fn diagnose_invalid_toolchain(root: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::input(format!("{} is not a toolchain: {PROFILE_FILE}: {cause}", root.display()))
        .hint("specify a complete toolchain, such as pkgs/cross/aarch64/gcc")
}

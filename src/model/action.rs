//! A self-contained request to run one script. It names no graph node and no host path.

use super::{
    derivation::{Strip, TimeLimits},
    hash::Key,
    name::Name,
    output::OutputId,
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    pub key: Key,
    pub platform: Platform,
    pub script: String,
    pub env: BTreeMap<String, String>,
    /// The inputs, by absolute mount point.
    pub mounts: BTreeMap<String, MountedInput>,
    /// Small text files to create in the sandbox, by absolute path.
    pub files: BTreeMap<String, String>,
    pub outputs: Vec<Name>,
    pub fixup: Fixup,
    pub timeouts: TimeLimits,
}

/// The kind of machine that an action's programs run on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Platform {
    pub arch: String,
    pub os: String,
}

impl Platform {
    /// The platform of the seed, and therefore of every script.
    pub fn seed() -> Self {
        Self { arch: "x86_64".into(), os: "linux".into() }
    }

    /// The platform of this process.
    pub fn host() -> Self {
        Self { arch: std::env::consts::ARCH.into(), os: std::env::consts::OS.into() }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.arch, self.os)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MountedInput {
    pub output: OutputId,
    /// Mount the output's only file, which has the output's name, instead of its directory.
    pub is_file: bool,
}

/// The post-processing of an action's outputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fixup {
    pub strip: Strip,
    /// Globs for the programs and libraries from which only debug data is stripped.
    pub keep_symbols: Vec<String>,
}

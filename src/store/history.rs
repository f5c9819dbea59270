//! Data about the last build of each stage, by label. It is advisory, and never part of a hash.

use super::{context::StoreContext, publish::FileRole};
use crate::{filesystem, model::KeyFields};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// The storage behind a sandbox's `/build` and `/tmp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuildDir {
    /// A tmpfs, whose contents count towards memory usage.
    Memory,
    /// A directory on the store's filesystem.
    Disk,
}

impl FromStr for BuildDir {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "memory" => Ok(Self::Memory),
            "disk" => Ok(Self::Disk),
            _ => Err("expected `memory` or `disk`"),
        }
    }
}

impl fmt::Display for BuildDir {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Memory => "memory",
            Self::Disk => "disk",
        })
    }
}

/// The settings that may differ between builds of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuildConditions {
    pub jobs: usize,
    pub build_dir: BuildDir,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LastBuild {
    pub fields: KeyFields,
    pub conditions: BuildConditions,
    pub seconds: f64,
    pub cpu_seconds: f64,
}

#[derive(Clone, Copy)]
pub struct History<'a> {
    pub(super) context: &'a StoreContext,
}

impl History<'_> {
    pub fn read_last_build(&self, label: &str) -> Result<Option<LastBuild>> {
        filesystem::read_json(&self.context.layout.history_path(label), u64::MAX)
    }

    /// Queues `build` for the next flush.
    pub fn add_last_build(&self, label: &str, build: &LastBuild) -> Result<()> {
        self.context.queue_file(self.context.layout.history_path(label), filesystem::to_json(build)?, FileRole::Other)
    }
}

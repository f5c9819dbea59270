//! The lock file of a profile: the inputs of a resolution, and the package files that it selected.

use super::selector::Selector;
use crate::model::{Name, Sha256};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub format: LockFormat,
    pub inputs: LockInputs,
    /// By repository identifier: a time at which its snapshot service has the files.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub snapshots: BTreeMap<String, Name>,
    /// Sorted by name.
    #[serde(rename = "package")]
    pub packages: Vec<LockedPackage>,
}

#[derive(Deserialize, Serialize)]
pub enum LockFormat {
    #[serde(rename = "tcstore-lock-1")]
    Version1,
}

/// Everything in the definitions that a resolution depends on. A lock is stale if these differ from the profile's.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct LockInputs {
    pub architecture: Name,
    /// Repository identifiers.
    pub repositories: Vec<String>,
    pub base_packages: Vec<Selector>,
    /// Sorted by name, with one selector for each.
    pub packages: Vec<Selector>,
    /// The dependencies to follow although they are marked as tools.
    pub keep: Vec<Name>,
    /// The dependencies to leave out although they are not marked as tools.
    pub omit: Vec<Name>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct LockedPackage {
    pub name: Name,
    pub version: String,
    pub architecture: Name,
    /// The name of the source package.
    pub source: Name,
    /// Whether the base packages alone depend on it.
    #[serde(rename = "base")]
    pub is_base: bool,
    /// An item of `LockInputs::repositories`.
    pub repository: String,
    /// Relative to the repository's URL.
    pub path: String,
    pub sha256: Sha256,
}

impl Lock {
    pub fn to_toml(&self) -> Result<String> {
        Ok(format!("# Written by `tcstore lock`. Do not edit.\n{}", toml::to_string_pretty(self)?))
    }

    /// Keeps the snapshot of each repository whose files are all in `previous`, so that an index that was only signed
    /// again does not change the lock.
    pub fn reuse_snapshots(&mut self, previous: &Self) {
        for (repository, snapshot) in &mut self.snapshots {
            let previous_packages = previous.packages.iter().filter(|package| package.repository == *repository);
            let previous_files: HashSet<_> = previous_packages.map(|package| (&package.path, package.sha256)).collect();
            let mut packages = self.packages.iter().filter(|package| package.repository == *repository);
            if let Some(previous_snapshot) = previous.snapshots.get(repository)
                && packages.all(|package| previous_files.contains(&(&package.path, package.sha256)))
            {
                *snapshot = previous_snapshot.clone();
            }
        }
    }
}

impl LockInputs {
    /// The name of the first field that differs.
    pub fn find_difference(&self, other: &Self) -> Option<&'static str> {
        let comparisons = [
            ("architecture", self.architecture == other.architecture),
            ("repositories", self.repositories == other.repositories),
            ("base_packages", self.base_packages == other.base_packages),
            ("packages", self.packages == other.packages),
            ("keep", self.keep == other.keep),
            ("omit", self.omit == other.omit),
        ];
        comparisons.into_iter().find(|(_, is_equal)| !is_equal).map(|(field, _)| field)
    }
}

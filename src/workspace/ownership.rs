//! Rejects settings and definitions that another user has put where tcstore searches for them.
//!
//! They could select the store, the caches and the recipes. Git's `safe.directory` solves the same problem.

use crate::model::Diagnostic;
use anyhow::{Result, bail};
use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

const TRUSTED_PROJECTS_VARIABLE: &str = "TCSTORE_TRUSTED_PROJECTS";
const ROOT_USER_ID: u32 = 0;

pub struct OwnershipPolicy {
    trusted_user_ids: Vec<u32>,
    /// Files in these directories and their subdirectories may have any owner.
    trusted_directories: Vec<PathBuf>,
}

impl OwnershipPolicy {
    /// Trusts the current user, root, and the user who called `sudo`.
    pub fn from_environment() -> Self {
        let user_id = nix::unistd::geteuid().as_raw();
        let sudo_user_id = std::env::var("SUDO_UID").ok().and_then(|text| text.parse().ok());
        let sudo_user_id = sudo_user_id.filter(|_| user_id == ROOT_USER_ID);
        let directories = std::env::var_os(TRUSTED_PROJECTS_VARIABLE).unwrap_or_default();
        Self {
            trusted_user_ids: [user_id, ROOT_USER_ID].into_iter().chain(sudo_user_id).collect(),
            trusted_directories: std::env::split_paths(&directories).collect(),
        }
    }

    pub fn trust_directories(&mut self, directories: &[PathBuf]) {
        self.trusted_directories.extend_from_slice(directories);
    }

    /// Checks both a symlink and its target.
    pub fn check_owner(&self, path: &Path) -> Result<()> {
        let target = path.metadata().map_err(|error| {
            Diagnostic::input(format!("cannot read {}: {error}", path.display()))
                .hint("if it is a symlink, restore its target or remove it")
        })?;
        let owners = [fs_err::symlink_metadata(path)?.uid(), target.uid()];
        let Some(owner) = owners.into_iter().find(|owner| !self.trusted_user_ids.contains(owner)) else {
            return Ok(());
        };
        let directory = fs_err::canonicalize(Path::new(".").join(path.parent().unwrap_or(path)))?;
        let mut trusted_directories = self.trusted_directories.iter().filter_map(|path| path.canonicalize().ok());
        if !trusted_directories.any(|trusted| directory.starts_with(trusted)) {
            let message = format!("{} belongs to another user (user ID {owner}), so it is not used", path.display());
            bail!(Diagnostic::input(message).hint(format!(
                "if you trust it, add {} to `trusted_projects` in ~/.config/tcstore/tcstore.toml, or to \
                 {TRUSTED_PROJECTS_VARIABLE}",
                directory.display()
            )));
        }
        Ok(())
    }
}

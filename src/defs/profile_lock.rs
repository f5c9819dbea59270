//! Finds the lock file that applies to a profile with a `distribution`.

use super::{
    overlay::{Entry, Overlay},
    profile::{Profile, ResolvedDistribution},
};
use crate::{
    model::{Diagnostic, TreePath},
    repository::Lock,
};
use anyhow::{Result, bail};

/// The path of the lock of the profile `name`, relative to `defs/`.
pub fn format_lock_path(name: &str) -> String {
    format!("targets/{name}.lock")
}

pub fn require_distribution(profile: &Profile) -> Result<&ResolvedDistribution> {
    let message = format!("{}: the profile has no `distribution`, so it has no packages to lock", profile.file);
    let hint = r#"set `distribution`, or use a base such as `based_on = "aarch64-debian12"`"#;
    Ok(profile.distribution.as_ref().ok_or_else(|| Diagnostic::input(message).hint(hint))?)
}

/// Returns the profile's own lock, or else that of the nearest base profile with the same inputs. The message of an
/// error contains the remedy, because a recipe's error has no hint.
pub fn read_profile_lock(overlay: &Overlay, profile: &Profile) -> Result<Lock> {
    let inputs = &require_distribution(profile)?.lock_inputs;
    let remedy = format!("run `tcstore lock {}`", profile.name);
    let Some(entry) = overlay.find(&format_lock_path(&profile.name)) else {
        let lock = list_base_locks(overlay, profile).find(|lock| lock.inputs.find_difference(inputs).is_none());
        let message = format!("{}: the profile's packages are not locked; {remedy}", profile.file);
        return Ok(lock.ok_or_else(|| Diagnostic::input(message))?);
    };
    let lock = parse_lock(&entry).map_err(|error| Diagnostic::input(format!("{error:#}; to rewrite it, {remedy}")))?;
    if let Some(field) = lock.inputs.find_difference(inputs) {
        bail!(Diagnostic::input(format!("{entry} is stale, because `{field}` has changed; {remedy}")));
    }
    Ok(lock)
}

/// Returns the profile's own lock if it is valid, even if it is stale.
pub fn find_own_lock(overlay: &Overlay, profile: &Profile) -> Option<Lock> {
    find_valid_lock(overlay, &profile.name)
}

/// Lists the valid locks of the profiles that `profile` is based on, nearest first.
pub fn list_base_locks(overlay: &Overlay, profile: &Profile) -> impl Iterator<Item = Lock> {
    profile.base_names.iter().filter_map(|name| find_valid_lock(overlay, name))
}

fn find_valid_lock(overlay: &Overlay, name: &str) -> Option<Lock> {
    parse_lock(&overlay.find(&format_lock_path(name))?).ok()
}

fn parse_lock(entry: &Entry) -> Result<Lock> {
    let lock: Lock = entry.parse_toml()?;
    for package in &lock.packages {
        if !lock.inputs.repositories.contains(&package.repository) {
            bail!("{entry}: the `repository` of {} is not in `repositories`", package.name);
        }
        if let Err(error) = TreePath::new(&package.path) {
            bail!("{entry}: the `path` of {} is invalid: {error}", package.name);
        }
    }
    Ok(lock)
}

//! Decides which caches a command uses and which keys it trusts.

use super::{
    keys::read_trusted_keys,
    token::{TokenPolicy, split_env_variable},
};
use crate::{
    cache::{CacheOptions, Location, PublicKey, TrustPolicy},
    model::Diagnostic,
    store::Store,
    workspace::settings::{CacheSettings, Settings},
};
use anyhow::{Result, bail};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// The timeout for connecting to a cache and for each read from it.
pub const DEFAULT_CACHE_TIMEOUT: Duration = Duration::from_secs(5);

/// The cache options of one operation. They are combined with the environment and the settings.
#[derive(Clone)]
pub struct CacheSelection {
    /// The caches to read. If not empty, this replaces `TCSTORE_FROM` and the settings.
    pub from: Vec<String>,
    /// The cache that the command pushes to, prunes or compares against.
    pub target: Option<String>,
    /// Public keys to accept, in addition to those of `TCSTORE_TRUST` and the settings.
    pub trust: Vec<String>,
    /// Accept a result only if this many trusted keys have each built it.
    pub builders: Option<usize>,
    /// Read from no cache.
    pub no_cache: bool,
    /// The timeout for connecting and for each read.
    pub timeout: Duration,
}

impl Default for CacheSelection {
    fn default() -> Self {
        let timeout = DEFAULT_CACHE_TIMEOUT;
        Self { from: Vec::new(), target: None, trust: Vec::new(), builders: None, no_cache: false, timeout }
    }
}

impl CacheSelection {
    /// Resolves the caches to read. With `offline`, only directories remain.
    pub(in crate::workspace) fn resolve_options(
        &self,
        settings: &Settings,
        store: &Store,
        offline: bool,
    ) -> Result<CacheOptions> {
        let explicit_keys = self.trust.iter().cloned().chain(split_env_variable("TCSTORE_TRUST"));
        let mut keys = explicit_keys.map(|key| key.parse()).collect::<Result<Vec<PublicKey>, _>>()?;
        let mut locations = self.list_read_locations(settings)?;
        locations.retain(|location| !offline || location.is_directory());
        if locations.is_empty() {
            return Ok(CacheOptions::default());
        }
        let target = self.target.as_deref().map(|text| self.parse_location(text, Path::new(""))).transpose()?;
        let token_policy = TokenPolicy::from_environment(locations.iter().chain(&target))?;
        for location in &mut locations {
            location.token = token_policy.decide_for(location);
        }

        keys.extend(settings.cache.trust.iter().cloned());
        keys.extend(read_trusted_keys()?);
        if is_project_store(settings, store) {
            keys.extend(settings.project_cache.trust.iter().cloned());
        }
        let warning = settings.project_cache.trust.iter().find(|key| !keys.contains(key)).map(|key| {
            format!("this project's tcstore.toml cannot make your store trust a key; to accept it, run `tcstore key trust {key}`")
        });
        if keys.is_empty() && warning.is_none() {
            bail!(
                Diagnostic::input(format!("no key is trusted, so the cache {} cannot be used", locations[0]))
                    .hint("pass its owner's public key with --trust, or pass --no-cache")
            );
        }
        // A project may raise the user's `builders`, but not lower it.
        let builders = self.builders.unwrap_or(settings.cache.builders.max(settings.project_cache.builders));
        Ok(CacheOptions { locations, trust: TrustPolicy { keys, builders }, warning })
    }

    /// Resolves the cache that the command pushes to, prunes or compares against.
    pub(in crate::workspace) fn resolve_target(&self, offline: bool) -> Result<Option<Location>> {
        let Some(text) = &self.target else { return Ok(None) };
        let mut target = self.parse_location(text, Path::new(""))?;
        target.ensure_allowed_offline(offline)?;
        let read_locations = self.list_explicit_locations()?;
        target.token = TokenPolicy::from_environment(read_locations.iter().chain([&target]))?.decide_for(&target);
        Ok(Some(target))
    }

    pub(in crate::workspace) fn require_target(&self, offline: bool) -> Result<Location> {
        Ok(self.resolve_target(offline)?.ok_or_else(|| Diagnostic::input("no target cache was given"))?)
    }

    /// Lists the caches from `from`, or else from `TCSTORE_FROM`.
    fn list_explicit_locations(&self) -> Result<Vec<Location>> {
        if self.no_cache {
            return Ok(Vec::new());
        }
        let urls = if self.from.is_empty() { split_env_variable("TCSTORE_FROM") } else { self.from.clone() };
        urls.iter().map(|text| self.parse_location(text, Path::new(""))).collect()
    }

    /// Lists the explicit caches if there are any, or else the project's caches followed by the user's.
    fn list_read_locations(&self, settings: &Settings) -> Result<Vec<Location>> {
        let explicit_locations = self.list_explicit_locations()?;
        if self.no_cache || !explicit_locations.is_empty() {
            return Ok(explicit_locations);
        }
        let mut locations = self.list_configured_locations(&settings.project_cache)?;
        let mut user_locations = self.list_configured_locations(&settings.cache)?;
        for location in &mut locations {
            location.from_project = !user_locations.iter().any(|other| other.has_same_address(location));
        }
        user_locations.retain(|location| !locations.iter().any(|other| other.has_same_address(location)));
        locations.extend(user_locations);
        Ok(locations)
    }

    fn list_configured_locations(&self, settings: &CacheSettings) -> Result<Vec<Location>> {
        settings.from.iter().map(|text| self.parse_location(text, &settings.directory)).collect()
    }

    fn parse_location(&self, text: &str, base_directory: &Path) -> Result<Location> {
        let mut location = Location::parse(text, base_directory)?;
        location.timeout = self.timeout;
        Ok(location)
    }
}

/// Whether the project's settings put `store` inside the project, so that trusting its keys affects no other project.
fn is_project_store(settings: &Settings, store: &Store) -> bool {
    let is_store = |path: &Option<PathBuf>| {
        path.as_ref().and_then(|path| path.canonicalize().ok()).is_some_and(|path| path == store.root())
    };
    let project_directory = Path::new(".").join(&settings.project_cache.directory).canonicalize();
    is_store(&settings.store)
        && !is_store(&settings.shared_store)
        && project_directory.is_ok_and(|directory| store.root().starts_with(directory))
}

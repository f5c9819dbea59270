//! The parts of the definitions that `tcstore lock` reads.

use super::{
    builtin_files::BuiltinEntry,
    definitions::Defs,
    overlay::Origin,
    profile::Profile,
    profile_lock::{find_own_lock, list_base_locks},
    seed_layers::{LayerTable, find_layer_lock},
};
use crate::{
    model::Diagnostic,
    repository::{Keyring, LayerLock, Lock, Repository},
};
use anyhow::{Result, bail};
use std::io::Read;

/// A repository's `key` is relative to this file, unless a profile has already resolved it.
const DISTRIBUTIONS_FILE: &str = "toolchain/distributions.toml";
const MAX_KEYRING_BYTES: u64 = 16 << 20;
/// The row of `distributions.toml` that the seed's packages come from.
const SEED_DISTRIBUTION: &str = "debian-12";
pub const SEED_ARCHITECTURE: &str = "amd64";

impl Defs {
    pub fn read_keyring(&self, repository: &Repository) -> Result<Keyring> {
        let entry = self.loader().overlay.resolve(DISTRIBUTIONS_FILE, &repository.key)?;
        let mut content = Vec::new();
        match &entry.origin {
            Origin::Builtin(BuiltinEntry::File(bytes)) => content.extend_from_slice(bytes),
            Origin::User(path) if path.is_file() => {
                fs_err::File::open(path)?.take(MAX_KEYRING_BYTES + 1).read_to_end(&mut content)?;
            }
            _ => bail!(Diagnostic::input(format!("{entry} is not a file")).hint("set `key` to an OpenPGP public key")),
        }
        if content.len() as u64 > MAX_KEYRING_BYTES {
            let message = format!("{entry} exceeds the limit of {} MiB", MAX_KEYRING_BYTES >> 20);
            bail!(Diagnostic::input(message).hint("export only the repository's key"));
        }
        Keyring::parse(entry.to_string(), &content)
    }

    /// The profile's own lock, even if it is stale. An invalid one counts as missing.
    pub fn find_previous_lock(&self, profile: &Profile) -> Option<Lock> {
        find_own_lock(&self.loader().overlay, profile)
    }

    /// The lock of the nearest base profile that has one.
    pub fn find_base_lock(&self, profile: &Profile) -> Option<Lock> {
        list_base_locks(&self.loader().overlay, profile).next()
    }

    pub fn read_layer_table(&self) -> Result<LayerTable> {
        LayerTable::read(&self.loader().overlay)
    }

    pub fn find_layer_lock(&self, name: &str) -> Result<Option<LayerLock>> {
        find_layer_lock(&self.loader().overlay, name)
    }

    /// A layer's lock has one suite, and its files are downloaded from Debian's mirrors.
    pub fn find_seed_repository(&self) -> Result<&Repository> {
        let distributions = &self.loader().load_catalog()?.distributions;
        let mut repositories = distributions.rows.get(SEED_DISTRIBUTION).into_iter().flat_map(|row| &row.repositories);
        repositories.find(|repository| repository.use_debian_mirrors).ok_or_else(|| {
            let file = distributions.get_file(SEED_DISTRIBUTION);
            let message = format!("{file}: [{SEED_DISTRIBUTION}] has no repository for the seed");
            Diagnostic::input(message).hint("set `use_debian_mirrors = true` for Debian's own").into()
        })
    }
}

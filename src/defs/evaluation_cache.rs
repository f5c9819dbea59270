//! Caches the results of evaluations. Evaluating a toolchain's recipes takes three times as long as the rest of a
//! no-op run.
//!
//! A result depends only on this executable, the request and the user's paths that evaluation looked up, so an entry
//! is valid while those are unchanged. An entry may be deleted or corrupted at any time.

use super::{definitions::Defs, fingerprint::FileFingerprint};
use crate::{filesystem, model::Hash};
use anyhow::{Context, Result, ensure};
use nix::unistd::geteuid;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    collections::BTreeMap,
    fs::DirBuilder,
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

/// An entry's file name is this many digits of its request hash, which bounds the number of entries.
const FILE_NAME_DIGITS: usize = 2;
const MAX_CACHED_STAGES: usize = 5000;
const DIRECTORY_MODE: u32 = 0o700;

/// The cache slot for one request.
pub struct EvaluationCache {
    path: PathBuf,
    request_hash: Hash,
    user_directory: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct CacheEntry<T> {
    request_hash: Hash,
    /// By path relative to the user's definitions.
    fingerprints: BTreeMap<String, FileFingerprint>,
    value: T,
}

impl EvaluationCache {
    /// `directory` contains the entries, and `user_directory` the user's definitions.
    pub fn new(directory: &Path, user_directory: Option<&Path>, request: impl Serialize) -> Option<Self> {
        let metadata = fs_err::metadata("/proc/self/exe").ok()?;
        let executable = (metadata.dev(), metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        let absolute_directory = user_directory.map(std::path::absolute).transpose().ok()?;
        // The path as given matters too: it is in the file names that Starlark reports, as in `str(function)`.
        let request = (executable, user_directory, &absolute_directory, request);
        let request_hash = Hash::of(&serde_json::to_vec(&request).ok()?);
        let path = directory.join(&request_hash.to_string()[..FILE_NAME_DIGITS]);
        Some(Self { path, request_hash, user_directory: absolute_directory })
    }

    pub fn load_entry<T: DeserializeOwned>(&self) -> Option<T> {
        let file = std::fs::File::open(&self.path).ok()?;
        // Another user's entry could contain any graph.
        if file.metadata().ok()?.uid() != geteuid().as_raw() {
            return None;
        }
        let text = io::read_to_string(file).ok()?;
        let (checksum, json) = text.split_once('\n')?;
        if checksum != Hash::of(json.as_bytes()).to_string() {
            return None;
        }
        let entry: CacheEntry<T> = serde_json::from_str(json).ok()?;
        (entry.request_hash == self.request_hash && self.are_current(&entry.fingerprints)).then_some(entry.value)
    }

    /// Stores `value`, which `defs` has just computed. Fails if caching it is not worthwhile or not safe.
    pub fn store_entry(&self, defs: &Defs, value: impl Serialize) -> Result<()> {
        let loader = defs.loader();
        ensure!(loader.has_resolved_profiles(), "an evaluation without profiles is fast enough");
        ensure!(defs.graph().stage_count() <= MAX_CACHED_STAGES, "the graph has more than {MAX_CACHED_STAGES} stages");
        ensure!(loader.url_passwords.borrow().is_empty(), "the graph contains a URL with a password");
        let fingerprints = loader.overlay.clone_fingerprints();
        ensure!(self.are_current(&fingerprints), "an input changed during evaluation, or is not cacheable");
        let json = serde_json::to_string(&CacheEntry { request_hash: self.request_hash, fingerprints, value })?;

        let directory = self.path.parent().context("the entry's path has no parent")?;
        create_private_directory(directory)?;
        // A temporary file has mode 0600.
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(format!("{}\n{json}", Hash::of(json.as_bytes())).as_bytes())?;
        file.persist(&self.path)?;
        Ok(())
    }

    fn are_current(&self, fingerprints: &BTreeMap<String, FileFingerprint>) -> bool {
        let Some(directory) = &self.user_directory else { return fingerprints.is_empty() };
        fingerprints.iter().all(|(path, expected)| {
            expected.is_cacheable() && *expected == FileFingerprint::compute(&directory.join(path))
        })
    }
}

/// Entries quote the user's recipes, so only the user may read them.
fn create_private_directory(directory: &Path) -> Result<()> {
    let existing = directory.ancestors().find_map(|ancestor| ancestor.metadata().ok());
    // Under `sudo -E`, the cache directory is in another user's home. A sticky directory such as /tmp is shared.
    let is_usable =
        existing.is_none_or(|metadata| metadata.uid() == geteuid().as_raw() || metadata.mode() & 0o1000 != 0);
    ensure!(is_usable, "{} is in another user's directory", directory.display());
    DirBuilder::new().recursive(true).mode(DIRECTORY_MODE).create(directory)?;
    Ok(filesystem::set_mode(directory, DIRECTORY_MODE)?)
}

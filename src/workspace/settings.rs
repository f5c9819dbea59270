//! Merges the settings: the caller's overrides, then the project's `tcstore.toml`, then the user's.

use super::ownership::OwnershipPolicy;
use crate::{
    cache::PublicKey,
    filesystem,
    model::{Diagnostic, Hash},
    store::BuildDir,
};
use anyhow::{Result, bail};
use etcetera::{BaseStrategy, base_strategy::Xdg};
use serde::{Deserialize, Deserializer, de::Error};
use std::{
    collections::BTreeMap,
    num::NonZeroU16,
    path::{Path, PathBuf},
};

pub const SETTINGS_FILE_NAME: &str = "tcstore.toml";

/// Values that take precedence over every settings file.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// The store's directory.
    pub store: Option<PathBuf>,
    /// The directory of the user's recipes and profiles.
    pub defs: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SettingsFile {
    #[serde(deserialize_with = "deserialize_path")]
    store: Option<PathBuf>,
    #[serde(deserialize_with = "deserialize_path")]
    defs: Option<PathBuf>,
    #[serde(deserialize_with = "deserialize_path")]
    builtin_defs: Option<PathBuf>,
    jobs: Option<NonZeroU16>,
    build_dir: Option<BuildDir>,
    debian_mirrors: Option<Vec<String>>,
    trusted_projects: Vec<PathBuf>,
    pins: BTreeMap<String, Hash>,
    cache: CacheSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CacheSettings {
    pub from: Vec<String>,
    pub trust: Vec<PublicKey>,
    pub builders: usize,
    /// The directory of the settings file, at which relative paths start.
    #[serde(skip)]
    pub directory: PathBuf,
}

pub struct Settings {
    pub overrides: Overrides,
    /// The store that the settings files select.
    pub store: Option<PathBuf>,
    /// The store that the user has outside any project.
    pub shared_store: Option<PathBuf>,
    /// The definitions that the settings files or the project's layout select.
    pub defs: Option<PathBuf>,
    /// Replaces the embedded definitions.
    pub builtin_defs: Option<PathBuf>,
    pub jobs: Option<NonZeroU16>,
    pub build_dir: Option<BuildDir>,
    pub debian_mirrors: Option<Vec<String>>,
    /// The tree digest that each attribute must have.
    pub pins: BTreeMap<String, Hash>,
    /// The user's cache settings.
    pub cache: CacheSettings,
    /// Separate from the user's, because a project's author is trusted less.
    pub project_cache: CacheSettings,
    /// The project's settings file, which need not exist.
    pub project_file: PathBuf,
}

impl Settings {
    /// Searches for the project in the working directory and its ancestors.
    pub fn load(overrides: Overrides) -> Result<Self> {
        let mut ownership = OwnershipPolicy::from_environment();
        let user = match find_config_directory() {
            Some(directory) => SettingsFile::read(&directory, &ownership)?,
            None => SettingsFile::default(),
        };
        ownership.trust_directories(&user.trusted_projects);

        let project_directory = find_project_directory()?;
        let project_file = project_directory.join(SETTINGS_FILE_NAME);
        let project = SettingsFile::read(&project_directory, &ownership)?;
        if !project.trusted_projects.is_empty() && project.trusted_projects != user.trusted_projects {
            let message = format!("{}: a project cannot set `trusted_projects`", project_file.display());
            bail!(Diagnostic::input(message).hint("move the line to ~/.config/tcstore/tcstore.toml"));
        }
        let project_defs = match project.defs {
            None if overrides.defs.is_none() => find_implicit_defs(&project_directory, &ownership)?,
            configured => configured,
        };
        let shared_store = user.store.or_else(|| Some(Xdg::new().ok()?.data_dir().join("tcstore/store")));
        Ok(Self {
            overrides,
            store: project.store.or(shared_store.clone()),
            shared_store,
            defs: project_defs.or(user.defs),
            builtin_defs: project.builtin_defs.or(user.builtin_defs),
            jobs: project.jobs.or(user.jobs),
            build_dir: project.build_dir.or(user.build_dir),
            debian_mirrors: project.debian_mirrors.or(user.debian_mirrors),
            pins: user.pins.into_iter().chain(project.pins).collect(),
            cache: user.cache,
            project_cache: project.cache,
            project_file,
        })
    }

    pub fn store_directory(&self) -> Result<&Path> {
        let directory = self.overrides.store.as_deref().or(self.store.as_deref());
        Ok(directory
            .ok_or_else(|| Diagnostic::input("there is no home directory for the store").hint("pass --store"))?)
    }

    pub fn defs_directory(&self) -> Option<&Path> {
        self.overrides.defs.as_deref().or(self.defs.as_deref())
    }
}

impl SettingsFile {
    /// Paths in the file are relative to `directory`, or to the home directory if they start with `~`.
    fn read(directory: &Path, ownership: &OwnershipPolicy) -> Result<Self> {
        let path = directory.join(SETTINGS_FILE_NAME);
        if !has_entry(&path) {
            return Ok(Self::default());
        }
        ownership.check_owner(&path)?;
        let text = filesystem::read_text(&path)?.unwrap_or_default();
        let mut file: Self = filesystem::parse_toml(path.display(), &text)?;
        let paths = [&mut file.store, &mut file.defs, &mut file.builtin_defs].into_iter().flatten();
        for path in paths.chain(&mut file.trusted_projects) {
            *path = match (path.strip_prefix("~"), std::env::home_dir()) {
                (Ok(relative_path), Some(home)) => home.join(relative_path),
                _ => directory.join(&path),
            };
        }
        file.cache.directory = directory.to_owned();
        Ok(file)
    }
}

fn deserialize_path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PathBuf>, D::Error> {
    let path = String::deserialize(deserializer)?;
    if path.trim().is_empty() {
        return Err(Error::custom("the path is empty; name a directory, or remove the line"));
    }
    Ok(Some(path.into()))
}

/// A dangling symlink counts, so that it is reported instead of skipped.
fn has_entry(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Returns a path of `..` components, so that messages name recipes by short paths.
fn find_project_directory() -> Result<PathBuf> {
    let working_directory = std::env::current_dir()?;
    let depth = working_directory.ancestors().position(|directory| has_entry(&directory.join(SETTINGS_FILE_NAME)));
    Ok(std::iter::repeat_n("..", depth.unwrap_or(0)).collect())
}

fn find_implicit_defs(project_directory: &Path, ownership: &OwnershipPolicy) -> Result<Option<PathBuf>> {
    let path = project_directory.join("defs");
    if !has_entry(&path) || path.is_file() {
        return Ok(None);
    }
    ownership.check_owner(&path)?;
    Ok(Some(path))
}

pub fn find_config_directory() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.config_dir().join("tcstore"))
}

pub fn find_cache_directory() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.cache_dir().join("tcstore"))
}

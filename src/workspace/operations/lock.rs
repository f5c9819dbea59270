use crate::{
    defs::{DEFAULT_LAYER, Defs, SEED_ARCHITECTURE, format_layer_lock_path, format_lock_path, require_distribution},
    fetch::{DEBIAN_MIRRORS, MirrorClient},
    model::{Diagnostic, Name},
    repository::{
        LayerLock, Lock, PackageIndex, Repository, RepositoryIndex, download_index, resolve_layer, resolve_sysroot,
    },
    store::{Store, ensure_outside_store},
    workspace::{frontend::ProgressEvent, report_path::ReportPath, state::Workspace},
};
use anyhow::{Context, Result};
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs::Permissions,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

/// The result of [`lock_packages`].
#[derive(Serialize)]
pub struct LockReport {
    /// The profiles' locks, then the layers'.
    pub locks: Vec<LockFileReport>,
}

/// One lock file.
#[derive(Serialize)]
pub struct LockFileReport {
    /// The profile or layer.
    pub name: Name,
    /// The lock file.
    pub file: ReportPath,
    /// False if the file already had this content.
    pub written: bool,
    /// The number of packages in the lock.
    pub package_count: usize,
    /// The differences from the previous lock, or from the base profile's. It is empty if there was neither.
    pub changes: Vec<PackageChange>,
}

/// A package that was added, removed or changed.
#[derive(Serialize)]
pub struct PackageChange {
    /// The package.
    pub name: Name,
    /// `None` for an added package.
    pub old_version: Option<String>,
    /// `None` for a removed package.
    pub new_version: Option<String>,
}

type Versions = BTreeMap<Name, String>;

/// Resolves the packages of `profiles` and of the seed's `layers`, and writes their locks to the user's definitions.
/// `debian_mirrors` overrides the setting.
pub fn lock_packages(
    workspace: &Workspace,
    debian_mirrors: Option<Vec<String>>,
    profiles: &[Name],
    layers: &[Name],
) -> Result<LockReport> {
    let settings = &workspace.settings;
    let debian_mirrors = debian_mirrors.or(settings.debian_mirrors.clone());
    let locker = Locker {
        workspace,
        store: workspace.open_store()?,
        debian_mirrors: debian_mirrors.unwrap_or_else(|| DEBIAN_MIRRORS.map(String::from).into()),
        defs_directory: settings.defs_directory().map_or(settings.project_file.with_file_name("defs"), PathBuf::from),
    };
    ensure_outside_store(&locker.defs_directory)?;
    let mut locks = profiles.iter().map(|name| locker.lock_profile(name)).collect::<Result<Vec<_>>>()?;
    if !layers.is_empty() {
        locks.extend(locker.lock_layers(layers)?);
    }
    Ok(LockReport { locks })
}

struct Locker<'a> {
    workspace: &'a Workspace,
    store: Store,
    debian_mirrors: Vec<String>,
    /// Created if it does not exist.
    defs_directory: PathBuf,
}

impl Locker<'_> {
    /// The result includes the locks that were written so far.
    fn load_defs(&self) -> Result<Defs> {
        let is_expected = self.workspace.settings.defs_directory().is_some() || self.defs_directory.is_dir();
        self.workspace.load_defs_from(is_expected.then(|| self.defs_directory.clone()))
    }

    fn download_indexes(
        &self,
        defs: &Defs,
        repositories: &[Repository],
        architecture: &str,
    ) -> Result<Vec<RepositoryIndex>> {
        let keyrings =
            repositories.iter().map(|repository| defs.read_keyring(repository)).collect::<Result<Vec<_>>>()?;
        let client = MirrorClient::new(&self.store, self.debian_mirrors.clone());
        let mut indexes = Vec::new();
        for (repository, keyring) in repositories.iter().zip(&keyrings) {
            let note = format!("reading the {architecture} index of {}", repository.format_identifier());
            self.workspace.frontend.report_progress(ProgressEvent::Note(note));
            indexes.push(download_index(&client, repository, keyring, architecture)?);
        }
        Ok(indexes)
    }

    fn lock_profile(&self, name: &Name) -> Result<LockFileReport> {
        let defs = self.load_defs()?;
        let profile = defs.resolve_profile(name)?;
        let distribution = require_distribution(&profile)?;
        let inputs = &distribution.lock_inputs;
        let indexes = self.download_indexes(&defs, &distribution.repositories, &inputs.architecture)?;

        // The base's versions share its compiler. A profile that adds a repository expects that repository's versions.
        let base_lock = defs.find_base_lock(&profile).filter(|base| base.inputs.architecture == inputs.architecture);
        let preferred_lock = base_lock.as_ref().filter(|base| base.inputs.repositories == inputs.repositories);
        let preferred_packages = preferred_lock.map_or_default(|base| base.packages.as_slice());
        let mut lock = resolve_sysroot(&indexes, inputs, preferred_packages)
            .with_context(|| format!("{}: cannot resolve the packages", profile.file))?;

        let previous_lock = defs.find_previous_lock(&profile).or(base_lock);
        if let Some(previous) = &previous_lock {
            lock.reuse_snapshots(previous);
        }
        let list_versions = |lock: &Lock| -> Versions {
            lock.packages.iter().map(|package| (package.name.clone(), package.version.clone())).collect()
        };
        let previous_versions = previous_lock.as_ref().map(list_versions);
        self.write_lock(name, &format_lock_path(name), &lock.to_toml()?, previous_versions, list_versions(&lock))
    }

    fn lock_layers(&self, names: &[Name]) -> Result<Vec<LockFileReport>> {
        let defs = self.load_defs()?;
        let table = defs.read_layer_table()?;
        for name in names {
            table.parse_request(name, &[])?;
        }
        let repository = defs.find_seed_repository()?;
        let indexes = self.download_indexes(&defs, std::slice::from_ref(repository), SEED_ARCHITECTURE)?;
        let index = PackageIndex::parse(&indexes, SEED_ARCHITECTURE)?;

        // The other layers depend on the new lock of the default layer.
        let mut names = Vec::from_iter(names);
        names.sort_by_key(|name| ***name != *DEFAULT_LAYER);
        let mut reports = Vec::new();
        for name in names {
            let defs = self.load_defs()?;
            let default_lock = if **name == *DEFAULT_LAYER { None } else { defs.find_layer_lock(DEFAULT_LAYER)? };
            let default_packages = default_lock.into_iter().flat_map(|lock| lock.packages);
            let request = table.parse_request(name, &Vec::from_iter(default_packages.map(|package| package.name)))?;
            let line = table.find_line(name)?;
            let packages = resolve_layer(&index, &request)
                .with_context(|| format!("{}: cannot resolve the packages", line.location))?;
            if packages.is_empty() {
                let message = format!("{}: the layer `{name}` has no package that `default` lacks", line.location);
                return Err(Diagnostic::input(message).hint("add a package, or remove the layer").into());
            }
            let previous_lock = defs.find_layer_lock(name).unwrap_or_default();
            let unchanged_lock = previous_lock.as_ref().filter(|previous| previous.packages == packages);
            let snapshot = unchanged_lock.map(|lock| lock.snapshot.clone()).or(indexes[0].snapshot.clone());
            let lock = LayerLock {
                request: Some(line.text.clone()),
                suite: repository.suite.parse()?,
                snapshot: snapshot.context("the seed's repository has no snapshots")?,
                packages,
            };
            let previous_versions = previous_lock.as_ref().map(list_layer_versions);
            let path = format_layer_lock_path(name);
            reports.push(self.write_lock(
                name,
                &path,
                &lock.to_string(),
                previous_versions,
                list_layer_versions(&lock),
            )?);
        }
        Ok(reports)
    }

    fn write_lock(
        &self,
        name: &Name,
        relative_path: &str,
        text: &str,
        previous_versions: Option<Versions>,
        versions: Versions,
    ) -> Result<LockFileReport> {
        let path = self.defs_directory.join(relative_path);
        let is_current = crate::filesystem::read_text(&path).is_ok_and(|previous| previous.as_deref() == Some(text));
        if !is_current {
            replace_file(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(LockFileReport {
            name: name.clone(),
            file: ReportPath(path),
            written: !is_current,
            package_count: versions.len(),
            changes: previous_versions.map_or_default(|previous| list_changes(&previous, &versions)),
        })
    }
}

/// A layer's lock has each version only in the file name, `NAME_VERSION_ARCHITECTURE.deb`.
fn list_layer_versions(lock: &LayerLock) -> Versions {
    let parse_version = |path: &str| path.rsplit('_').nth(1).unwrap_or(path).to_owned();
    lock.packages.iter().map(|package| (package.name.clone(), parse_version(&package.path))).collect()
}

fn list_changes(old_versions: &Versions, new_versions: &Versions) -> Vec<PackageChange> {
    let names: BTreeSet<_> = old_versions.keys().chain(new_versions.keys()).collect();
    let describe = |name: &Name| PackageChange {
        name: name.clone(),
        old_version: old_versions.get(name).cloned(),
        new_version: new_versions.get(name).cloned(),
    };
    names.into_iter().map(describe).filter(|change| change.old_version != change.new_version).collect()
}

/// Replaces the file atomically. If `path` is a symlink, its target is replaced.
fn replace_file(path: &Path, text: &str) -> Result<()> {
    ensure_outside_store(path)?;
    let path = path.canonicalize().unwrap_or(path.into());
    let directory = path.parent().context("the file has no parent directory")?;
    fs_err::create_dir_all(directory)?;
    // The umask applies to these permissions.
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

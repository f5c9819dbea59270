//! `locked_packages` and `locked_layer`.

use super::{sources::create_debian_fetch, stage::add_stage};
use crate::{
    defs::{
        loader::Loader,
        passwords::list_url_passwords,
        profile::ResolvedDistribution,
        profile_lock::{read_profile_lock, require_distribution},
        seed_layers::read_layer_lock,
        stage_value::StageValue,
    },
    fetch::{
        DEBIAN_SNAPSHOT_URL, SNAPSHOT_PLACEHOLDER,
        http::{encode_path, redact_url},
    },
    model::{Fetch, Kind, Name, Sha256},
    repository::{Lock, LockedPackage},
};
use anyhow::{Context, Result};
use starlark::{
    environment::GlobalsBuilder,
    eval::Evaluator,
    starlark_module,
    values::{Heap, Value, dict::AllocDict, structs::AllocStruct},
};

/// The `url` of a package from a `file` URL, which would expose a path of the machine.
const UNKNOWN_URL: &str = "NOASSERTION";

/// A package's download, and its permanent URL without credentials.
struct PackageFile {
    fetch: Fetch,
    url: String,
}

fn locate_package(distribution: &ResolvedDistribution, lock: &Lock, package: &LockedPackage) -> Result<PackageFile> {
    let mut repositories = distribution.repositories.iter();
    let repository = repositories.find(|repository| repository.format_identifier() == package.repository);
    let repository = repository.with_context(|| format!("{} is from an unknown repository", package.name))?;
    let snapshot = lock.snapshots.get(&package.repository);
    let format_url = |base_url: &str| {
        let base_url = base_url.replace(SNAPSHOT_PLACEHOLDER, snapshot.map_or("", |snapshot| snapshot));
        format!("{base_url}/{}", encode_path(package.path.as_bytes()))
    };
    if let Some(snapshot) = snapshot.filter(|_| repository.use_debian_mirrors) {
        let fetch = create_debian_fetch(&repository.suite, &package.name, &package.path, package.sha256, snapshot)?;
        return Ok(PackageFile { fetch, url: format_url(DEBIAN_SNAPSHOT_URL) });
    }
    let current_url = format_url(&repository.url);
    let snapshot_url = snapshot.and(repository.snapshot_url.as_deref()).map(format_url);
    let permanent_url = redact_url(snapshot_url.as_ref().unwrap_or(&current_url));
    let urls = [current_url].into_iter().chain(snapshot_url).collect();
    let url = if permanent_url.starts_with("file:") { UNKNOWN_URL.into() } else { permanent_url };
    Ok(PackageFile { fetch: Fetch { sha256: package.sha256, urls, debian: None }, url })
}

fn format_purl(distribution: &ResolvedDistribution, package: &LockedPackage) -> String {
    let ResolvedDistribution { vendor, name: distribution_name, .. } = distribution;
    let LockedPackage { name, version, architecture, .. } = package;
    // Of the characters of Debian's names and versions, a purl encodes only the plus sign.
    format!("pkg:deb/{vendor}/{name}@{version}?arch={architecture}&distro={distribution_name}").replace('+', "%2B")
}

fn allocate_package<'v>(
    heap: Heap<'v>,
    loader: &Loader,
    distribution: &ResolvedDistribution,
    package: &LockedPackage,
    file: PackageFile,
) -> Result<Value<'v>> {
    let passwords = file.fetch.urls.iter().flat_map(|url| list_url_passwords(url));
    loader.url_passwords.borrow_mut().extend(passwords.map(str::to_owned));
    let file_name = Name::sanitise(package.path.rsplit('/').next().unwrap_or_default());
    let stage: StageValue = add_stage(loader, file_name, Kind::Fetch(file.fetch))?;
    Ok(heap.alloc(AllocStruct([
        ("name", heap.alloc(&*package.name)),
        ("version", heap.alloc(&*package.version)),
        ("architecture", heap.alloc(&*package.architecture)),
        ("source", heap.alloc(&*package.source)),
        ("sha256", heap.alloc(package.sha256.to_string())),
        ("url", heap.alloc(file.url)),
        ("purl", heap.alloc(format_purl(distribution, package))),
        ("file", heap.alloc(stage)),
        ("is_base", Value::new_bool(package.is_base)),
    ])))
}

/// The base packages with no version and no download. A profile's attribute names do not depend on either.
fn list_unresolved_packages(distribution: &ResolvedDistribution) -> Vec<(LockedPackage, PackageFile)> {
    let inputs = &distribution.lock_inputs;
    let sha256 = Sha256([0; 32]);
    let describe = |name: &Name| {
        let package = LockedPackage {
            name: name.clone(),
            version: "0".into(),
            architecture: inputs.architecture.clone(),
            source: name.clone(),
            is_base: true,
            repository: String::new(),
            path: format!("{name}.deb"),
            sha256,
        };
        (package, PackageFile { fetch: Fetch { sha256, urls: Vec::new(), debian: None }, url: UNKNOWN_URL.into() })
    };
    inputs.base_packages.iter().map(|selector| describe(&selector.name)).collect()
}

#[starlark_module]
pub fn register_functions(globals: &mut GlobalsBuilder) {
    fn locked_packages<'v>(profile_name: &str, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Vec<Value<'v>>> {
        let loader = Loader::from_evaluator(eval)?;
        let profile = loader.resolve_profile(profile_name)?;
        let distribution = require_distribution(&profile)?;
        let allocate =
            |package: &LockedPackage, file| allocate_package(eval.heap(), loader, distribution, package, file);
        let lock = match read_profile_lock(&loader.overlay, &profile) {
            Err(_) if loader.is_listing.get() => {
                let packages = list_unresolved_packages(distribution);
                return packages.into_iter().map(|(package, file)| allocate(&package, file)).collect();
            }
            lock => lock?,
        };
        lock.packages.iter().map(|package| allocate(package, locate_package(distribution, &lock, package)?)).collect()
    }

    /// Returns the arguments of `debian_file` for each package of a layer of the seed.
    fn locked_layer<'v>(name: &str, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Vec<Value<'v>>> {
        let lock = read_layer_lock(&Loader::from_evaluator(eval)?.overlay, name)?;
        let mut packages = Vec::new();
        for package in &lock.packages {
            packages.push(eval.heap().alloc(AllocDict([
                ("suite", &*lock.suite),
                ("package", &*package.name),
                ("path", &package.path),
                ("sha256", &package.sha256.to_string()),
                ("snapshot", &*lock.snapshot),
            ])));
        }
        Ok(packages)
    }
}

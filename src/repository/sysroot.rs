//! Resolves the packages of a sysroot: those that compiling, linking and loading need.

use super::{
    index::{Package, PackageIndex, RepositoryIndex},
    lock::{Lock, LockFormat, LockInputs, LockedPackage},
    relation::Relation,
    resolver::Resolver,
    selector::Selection,
};
use crate::model::Name;
use anyhow::{Context, Result};
use std::collections::BTreeMap;

/// Debian's suffixes for the names of packages with headers.
const DEVELOPMENT_SUFFIXES: [&str; 3] = ["-dev", "-dev-common", "-headers"];

/// The versions of `preferred_packages` are selected where the repositories have them and the dependencies allow it.
pub fn resolve_sysroot(
    repositories: &[RepositoryIndex],
    inputs: &LockInputs,
    preferred_packages: &[LockedPackage],
) -> Result<Lock> {
    let mut index = PackageIndex::parse(repositories, &inputs.architecture)?;
    for package in preferred_packages {
        index.prefer_version(&package.name, &package.version);
    }
    let policy = |relation: &Relation, package: Option<&Package>| {
        !index.is_for_architecture(relation) || is_omitted(inputs, relation, package)
    };
    let resolver = Resolver::resolve(&index, inputs.base_packages.iter().chain(&inputs.packages), &policy)?;
    let base_ids = resolver.collect_closure(&inputs.base_packages);
    let mut packages = Vec::new();
    let mut snapshots = BTreeMap::new();
    for id in resolver.list_selected() {
        let package = &index.packages[id];
        packages.push(pin_package(package, base_ids.contains(&id))?);
        if let Some(snapshot) = &package.repository.snapshot {
            snapshots.insert(package.repository.identifier.clone(), snapshot.clone());
        }
    }
    packages.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(Lock { format: LockFormat::Version1, inputs: inputs.clone(), snapshots, packages })
}

fn is_omitted(inputs: &LockInputs, relation: &Relation, package: Option<&Package>) -> bool {
    let is_named = |name: &Name| **name == *relation.name || package.is_some_and(|package| **name == *package.name);
    let mut selectors = inputs.packages.iter().chain(&inputs.base_packages);
    if let Some(selector) = selectors.find(|selector| is_named(&selector.name)) {
        return selector.selection == Selection::Excluded;
    }
    if inputs.keep.iter().any(is_named) {
        return false;
    }
    inputs.omit.iter().any(is_named) || package.is_some_and(|package| is_tool(relation, package))
}

/// Whether `package` serves `relation` with programs or data, which a package of any architecture can do.
fn is_tool(relation: &Relation, package: &Package) -> bool {
    // Headers that are the same on every architecture are also marked as foreign.
    let has_headers = DEVELOPMENT_SUFFIXES.iter().any(|suffix| package.name.ends_with(suffix))
        || (package.section == "libdevel" && package.architecture == "all");
    let is_foreign =
        package.multi_arch == "foreign" || (package.multi_arch == "allowed" && relation.qualifier == Some("any"));
    !has_headers && (is_foreign || package.is_essential)
}

fn pin_package(package: &Package, is_base: bool) -> Result<LockedPackage> {
    let (path, sha256) = package.parse_file()?;
    let parse_name = |name: &str| name.parse::<Name>().with_context(|| package.describe_invalid_entry());
    Ok(LockedPackage {
        name: parse_name(package.name)?,
        version: package.version.into(),
        architecture: parse_name(package.architecture)?,
        source: parse_name(package.get_source_name())?,
        is_base,
        repository: package.repository.identifier.clone(),
        path,
        sha256,
    })
}

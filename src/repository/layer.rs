//! Resolves a layer of the seed, and reads and writes its lock file.

use super::{
    index::{Package, PackageIndex},
    relation::Relation,
    resolver::Resolver,
    selector::{Selection, Selector},
};
use crate::model::{Name, Sha256, TreePath};
use anyhow::{Context, Result, bail};
use std::fmt::{self, Display};

const REQUEST_PREFIX: &str = "# Requested:";

pub struct LayerRequest {
    pub selectors: Vec<Selector>,
    pub has_dependencies: bool,
}

pub struct LayerLock {
    /// The layer's line of `layers.txt`, after its name. A lock that was not written by `tcstore lock` has none.
    pub request: Option<String>,
    pub suite: Name,
    pub snapshot: Name,
    pub packages: Vec<LayerPackage>,
}

#[derive(PartialEq)]
pub struct LayerPackage {
    pub name: Name,
    pub sha256: Sha256,
    pub path: String,
}

/// Unlike in a sysroot, the dependencies of an excluded package remain: the seed's programs rely on those of `dpkg`.
pub fn resolve_layer(index: &PackageIndex, request: &LayerRequest) -> Result<Vec<LayerPackage>> {
    let is_excluded = |name: &str| {
        let selector = request.selectors.iter().rfind(|selector| *selector.name == *name);
        selector.is_some_and(|selector| selector.selection == Selection::Excluded)
    };
    let policy = |relation: &Relation, package: Option<&Package>| {
        !request.has_dependencies || (package.is_none() && is_excluded(relation.name))
    };
    let resolver = Resolver::resolve(index, &request.selectors, &policy)?;
    let mut packages = Vec::new();
    for package in resolver.list_selected().map(|id| &index.packages[id]).filter(|package| !is_excluded(package.name)) {
        let (path, sha256) = package.parse_file()?;
        let name = package.name.parse().with_context(|| package.describe_invalid_entry())?;
        packages.push(LayerPackage { name, sha256, path });
    }
    if request.has_dependencies {
        packages.sort_by(|left, right| left.name.cmp(&right.name));
    }
    Ok(packages)
}

impl LayerLock {
    /// An error names `file_name` and the line.
    pub fn parse(file_name: impl Display, text: &str) -> Result<Self> {
        let request = text.lines().find_map(|line| line.strip_prefix(REQUEST_PREFIX)).map(|words| words.trim().into());
        let mut lock = None;
        for (line_number, line) in (1u64..).zip(text.lines()) {
            let words: Vec<_> = line.split_whitespace().collect();
            if words.first().is_some_and(|word| !word.starts_with('#')) {
                Self::parse_line(&mut lock, &words).with_context(|| format!("{file_name}:{line_number}"))?;
            }
        }
        Ok(Self { request, ..lock.with_context(|| format!("{file_name} is empty"))? })
    }

    fn parse_line(lock: &mut Option<Self>, words: &[&str]) -> Result<()> {
        match (lock.as_mut(), words) {
            (None, [suite, snapshot]) => {
                let (suite, snapshot) = (suite.parse()?, snapshot.parse()?);
                *lock = Some(Self { request: None, suite, snapshot, packages: Vec::new() });
            }
            (Some(lock), [name, sha256, path]) => {
                TreePath::new(path)?;
                lock.packages.push(LayerPackage { name: name.parse()?, sha256: sha256.parse()?, path: (*path).into() });
            }
            (None, _) => bail!("expected a suite and a snapshot"),
            (Some(_), _) => bail!("expected a package, a SHA-256 and a path"),
        }
        Ok(())
    }
}

impl Display for LayerLock {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "# Written by `tcstore lock --layer`. Suite and snapshot, then: package, SHA-256, file.")?;
        if let Some(request) = &self.request {
            writeln!(formatter, "{REQUEST_PREFIX} {request}")?;
        }
        writeln!(formatter, "{} {}", self.suite, self.snapshot)?;
        for LayerPackage { name, sha256, path } in &self.packages {
            writeln!(formatter, "{name} {sha256} {path}")?;
        }
        Ok(())
    }
}

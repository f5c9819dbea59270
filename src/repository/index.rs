//! The packages of several repositories, by name and by the virtual names that they provide.

use super::{
    control::{Paragraph, for_each_paragraph},
    relation::{Relation, split_clauses},
    version::{compare_versions, is_valid_version},
};
use crate::model::{Name, Sha256, TreePath};
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;

const PRIORITIES: [&str; 3] = ["required", "important", "standard"];

/// The verified `Packages` files of one repository.
pub struct RepositoryIndex {
    pub identifier: String,
    /// A time at which the repository's snapshot service has its files, if it has such a service.
    pub snapshot: Option<Name>,
    /// `NotAutomatic`, as for backports: its packages are used only if no other version is suitable.
    pub is_fallback: bool,
    /// The path and the text of each file.
    pub files: Vec<(String, String)>,
}

/// An index into `PackageIndex::packages`.
pub type PackageId = usize;

/// Only the name and the version are validated, so that an invalid package affects only those who select it.
pub struct Package<'a> {
    pub repository: &'a RepositoryIndex,
    pub name: &'a str,
    pub version: &'a str,
    pub architecture: &'a str,
    /// Without the component.
    pub section: &'a str,
    pub multi_arch: &'a str,
    pub is_essential: bool,
    /// `Pre-Depends` and `Depends`.
    pub dependency_fields: [&'a str; 2],
    /// `Conflicts` and `Breaks`.
    pub conflict_fields: [&'a str; 2],
    priority: &'a str,
    source: &'a str,
    path: &'a str,
    sha256: &'a str,
}

pub struct PackageIndex<'a> {
    pub packages: Vec<Package<'a>>,
    architecture: &'a str,
    by_name: HashMap<&'a str, Vec<PackageId>>,
    /// By virtual name: each provider, with the version that it provides.
    providers: HashMap<&'a str, Vec<(PackageId, Option<&'a str>)>>,
    preferred_versions: HashMap<&'a str, &'a str>,
}

impl<'a> Package<'a> {
    fn parse(repository: &'a RepositoryIndex, paragraph: &Paragraph<'a>) -> Result<Self> {
        let name = paragraph.find_field("Package").context("the paragraph has no `Package`")?;
        Ok(Self {
            repository,
            name,
            version: paragraph.find_field("Version").with_context(|| format!("{name:?} has no `Version`"))?,
            architecture: paragraph.get_field("Architecture"),
            section: paragraph.get_field("Section").rsplit('/').next().unwrap_or_default(),
            multi_arch: paragraph.get_field("Multi-Arch"),
            is_essential: paragraph.is_enabled("Essential"),
            dependency_fields: ["Pre-Depends", "Depends"].map(|field| paragraph.get_field(field)),
            conflict_fields: ["Conflicts", "Breaks"].map(|field| paragraph.get_field(field)),
            priority: paragraph.get_field("Priority"),
            source: paragraph.get_field("Source").split([' ', '(']).next().unwrap_or_default(),
            path: paragraph.get_field("Filename"),
            sha256: paragraph.get_field("SHA256"),
        })
    }

    pub fn get_source_name(&self) -> &'a str {
        if self.source.is_empty() { self.name } else { self.source }
    }

    /// Returns the path of the package's file in its repository, and its SHA-256.
    pub fn parse_file(&self) -> Result<(String, Sha256)> {
        let parse = || {
            ensure!(is_valid_version(self.version), "invalid `Version` {:?}", self.version);
            ensure!(!self.path.is_empty(), "no `Filename`");
            let is_printable = self.path.bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(is_printable, "invalid `Filename` {:?}", self.path);
            let path = TreePath::new(self.path).context("invalid `Filename`")?;
            Ok((path.to_string(), self.sha256.to_lowercase().parse().context("no valid `SHA256`")?))
        };
        parse().with_context(|| self.describe_invalid_entry())
    }

    pub fn describe_invalid_entry(&self) -> String {
        format!("the index of `{}` has an invalid entry for {:?}", self.repository.identifier, self.name)
    }
}

impl<'a> PackageIndex<'a> {
    /// Packages of architectures other than `architecture` and `all` are ignored.
    pub fn parse(repositories: &'a [RepositoryIndex], architecture: &'a str) -> Result<Self> {
        let mut index = Self {
            packages: Vec::new(),
            architecture,
            by_name: HashMap::new(),
            providers: HashMap::new(),
            preferred_versions: HashMap::new(),
        };
        for repository in repositories {
            for (path, text) in &repository.files {
                for_each_paragraph(text, |paragraph| index.add_package(repository, paragraph))
                    .with_context(|| format!("cannot parse {path} of `{}`", repository.identifier))?;
            }
        }
        Ok(index)
    }

    fn add_package(&mut self, repository: &'a RepositoryIndex, paragraph: &Paragraph<'a>) -> Result<()> {
        let package = Package::parse(repository, paragraph)?;
        if ![self.architecture, "all"].contains(&package.architecture) {
            return Ok(());
        }
        let id = self.packages.len();
        self.by_name.entry(package.name).or_default().push(id);
        for provided in split_clauses(paragraph.get_field("Provides")).flat_map(Relation::parse) {
            self.providers.entry(provided.name).or_default().push((id, provided.version));
        }
        self.packages.push(package);
        Ok(())
    }

    /// Ranks `version` before every other version of the package `name`.
    pub fn prefer_version(&mut self, name: &'a str, version: &'a str) {
        self.preferred_versions.insert(name, version);
    }

    pub fn list_names(&self) -> impl Iterator<Item = &'a str> {
        self.by_name.keys().copied()
    }

    pub fn has_package(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Whether `relation` refers to the index's architecture.
    pub fn is_for_architecture(&self, relation: &Relation) -> bool {
        relation.qualifier.is_none_or(|qualifier| [self.architecture, "any", "native"].contains(&qualifier))
    }

    /// Lists the packages that satisfy `relation`, best first: the versions of the named package, then its providers.
    pub fn list_candidates(&self, relation: &Relation) -> Vec<PackageId> {
        if !self.is_for_architecture(relation) {
            return Vec::new();
        }
        let versions = self.by_name.get(relation.name).into_iter().flatten();
        let versions = versions.map(|&id| (id, Some(self.packages[id].version)));
        let providers = self.providers.get(relation.name).into_iter().flatten().copied();
        let accepted = versions.chain(providers).filter(|(_, version)| relation.accepts_version(*version));
        let mut candidates: Vec<_> = accepted.map(|(id, _)| id).collect();
        let rank = |package: &Package<'a>| {
            let is_provider = package.name != relation.name;
            let is_preferred = self.preferred_versions.get(package.name) == Some(&package.version);
            let priority = PRIORITIES.iter().position(|priority| is_provider && *priority == package.priority);
            let priority = priority.unwrap_or(PRIORITIES.len());
            (is_provider, !is_preferred, package.repository.is_fallback, priority, package.name)
        };
        // The sort is stable, so the first repository that has a version provides it.
        candidates.sort_by(|&left, &right| {
            let [left, right] = [left, right].map(|id| &self.packages[id]);
            rank(left).cmp(&rank(right)).then_with(|| compare_versions(right.version, left.version))
        });
        candidates
    }
}

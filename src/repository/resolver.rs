//! Selects one version of each requested package and of each dependency, such that none conflicts with another.
//!
//! The search is depth-first, with conflict-directed backjumping: a failure names the selections that caused it, and
//! only those are reconsidered.

use super::{
    index::{Package, PackageId, PackageIndex},
    relation::{Relation, split_clauses},
    selector::{Selection, Selector},
};
use crate::model::{Diagnostic, suggest_similar};
use anyhow::{Context, Result, bail};
use std::collections::{BTreeSet, HashMap};

/// Bounds the depth of the recursion.
const MAX_SELECTED_PACKAGES: usize = 4000;
const MAX_ATTEMPTS: usize = 100_000;

/// Decides whether to leave out a dependency, given one alternative and the best package that satisfies it.
pub type OmissionPolicy<'a> = &'a dyn Fn(&Relation, Option<&Package>) -> bool;

/// A requested package, or one clause of a selected package's dependencies.
struct Requirement<'a> {
    dependent: Option<PackageId>,
    alternatives: Vec<Relation<'a>>,
    text: String,
    /// Best first.
    candidates: Vec<PackageId>,
}

struct Conflict {
    /// The selected packages that together make a requirement unsatisfiable.
    causes: BTreeSet<PackageId>,
    explanation: String,
}

struct SelectedPackage {
    id: PackageId,
    dependent: Option<PackageId>,
    conflicting_ids: Vec<PackageId>,
}

pub struct Resolver<'a> {
    index: &'a PackageIndex<'a>,
    is_omitted: OmissionPolicy<'a>,
    /// The requirements with one candidate name, then those with a choice. The latter wait, because one of the
    /// former may satisfy them.
    queues: [Vec<Requirement<'a>>; 2],
    selected: Vec<SelectedPackage>,
    selected_by_name: HashMap<&'a str, PackageId>,
    attempt_count: usize,
}

impl<'a> Resolver<'a> {
    /// Resolves those of `selectors` that are not exclusions.
    pub fn resolve(
        index: &'a PackageIndex<'a>,
        selectors: impl IntoIterator<Item = &'a Selector>,
        is_omitted: OmissionPolicy<'a>,
    ) -> Result<Self> {
        let mut resolver = Self {
            index,
            is_omitted,
            queues: Default::default(),
            selected: Vec::new(),
            selected_by_name: HashMap::new(),
            attempt_count: 0,
        };
        for selector in selectors {
            resolver.add_request(selector)?;
        }
        if let Some(conflict) = resolver.search([0, 0])? {
            let hint = "add a repository that has a suitable version, select one with NAME=VERSION, \
                        or leave out a dependency with -NAME";
            bail!(Diagnostic::input(conflict.explanation).hint(hint));
        }
        Ok(resolver)
    }

    /// In the order of selection, which starts with the requested packages.
    pub fn list_selected(&self) -> impl Iterator<Item = PackageId> {
        self.selected.iter().map(|selected| selected.id)
    }

    /// The selected packages that `selectors` need, directly or not.
    pub fn collect_closure(&self, selectors: &[Selector]) -> BTreeSet<PackageId> {
        let mut dependencies = HashMap::<_, Vec<_>>::new();
        for requirement in self.queues.iter().flatten() {
            let is_listed = || selectors.iter().any(|selector| *selector.name == *requirement.alternatives[0].name);
            if requirement.dependent.is_some() || is_listed() {
                dependencies.entry(requirement.dependent).or_default().extend(self.find_satisfier(requirement));
            }
        }
        let mut closure = BTreeSet::new();
        let mut pending = dependencies.remove(&None).unwrap_or_default();
        while let Some(id) = pending.pop() {
            closure.insert(id);
            pending.extend(dependencies.remove(&Some(id)).unwrap_or_default());
        }
        closure
    }

    fn add_request(&mut self, selector: &'a Selector) -> Result<()> {
        let name = &*selector.name;
        let relation = match &selector.selection {
            Selection::AnyVersion => Relation::new(name, None),
            Selection::Version(version) => Relation::new(name, Some(version)),
            Selection::Excluded => return Ok(()),
        };
        let mut candidates = self.index.list_candidates(&relation);
        if self.index.has_package(name) {
            candidates.retain(|&id| self.index.packages[id].name == name);
        } else {
            let providers = Vec::from_iter(self.collect_names(&self.index.list_candidates(&Relation::new(name, None))));
            if providers.is_empty() {
                let hint = suggest_similar(name, self.index.list_names().map(String::from));
                let hint = hint.unwrap_or("check the name, or add the repository or component that has it".into());
                bail!(Diagnostic::input(format!("no repository has the package `{name}`")).hint(hint));
            }
            if providers.len() > 1 {
                let hint = format!("name one of its providers: {}", providers.join(", "));
                bail!(Diagnostic::input(format!("`{name}` is a virtual package")).hint(hint));
            }
        }
        let text = selector.to_string();
        self.queues[0].push(Requirement { dependent: None, alternatives: vec![relation], text, candidates });
        Ok(())
    }

    fn collect_names(&self, ids: &[PackageId]) -> BTreeSet<&'a str> {
        ids.iter().map(|&id| self.index.packages[id].name).collect()
    }

    fn find_satisfier(&self, requirement: &Requirement) -> Option<PackageId> {
        let is_selected = |id: &PackageId| self.selected_by_name.get(self.index.packages[*id].name) == Some(id);
        requirement.candidates.iter().copied().find(is_selected)
    }

    /// Satisfies the requirements from `cursors` onwards, which index the queues. A conflict leaves the selection
    /// unchanged.
    fn search(&mut self, mut cursors: [usize; 2]) -> Result<Option<Conflict>> {
        let (queue_index, requirement_index) = loop {
            let Some(queue_index) = (0..2).find(|&index| cursors[index] < self.queues[index].len()) else {
                return Ok(None);
            };
            let requirement_index = cursors[queue_index];
            cursors[queue_index] += 1;
            if self.find_satisfier(&self.queues[queue_index][requirement_index]).is_none() {
                break (queue_index, requirement_index);
            }
        };
        let dependent = self.queues[queue_index][requirement_index].dependent;
        let mut causes = BTreeSet::from_iter(dependent);
        let mut explanation = None;
        for id in self.queues[queue_index][requirement_index].candidates.clone() {
            self.check_limits()?;
            let candidate = SelectedPackage { id, dependent, conflicting_ids: self.list_conflicting_ids(id)? };
            if let Some(blocker) = self.find_blocker(&candidate) {
                causes.insert(blocker);
                let requirement = &self.queues[queue_index][requirement_index];
                explanation.get_or_insert_with(|| self.explain_blocker(requirement, id, blocker));
                continue;
            }
            let queue_lengths = self.queues.each_ref().map(Vec::len);
            self.select_package(candidate)?;
            let Some(mut conflict) = self.search(cursors)? else { return Ok(None) };
            self.deselect_package(id, queue_lengths);
            if !conflict.causes.remove(&id) {
                return Ok(Some(conflict));
            }
            causes.extend(conflict.causes);
            explanation.get_or_insert(conflict.explanation);
        }
        let requirement = &self.queues[queue_index][requirement_index];
        Ok(Some(Conflict { causes, explanation: explanation.unwrap_or_else(|| self.explain_absence(requirement)) }))
    }

    fn check_limits(&mut self) -> Result<()> {
        self.attempt_count += 1;
        if self.selected.len() >= MAX_SELECTED_PACKAGES {
            let message = format!("the dependencies exceed the limit of {MAX_SELECTED_PACKAGES} packages");
            bail!(Diagnostic::input(message).hint("leave out dependencies with -NAME"));
        }
        if self.attempt_count > MAX_ATTEMPTS {
            let message = format!("found no consistent set of packages within the limit of {MAX_ATTEMPTS} attempts");
            bail!(Diagnostic::input(message).hint("narrow the search with NAME=VERSION"));
        }
        Ok(())
    }

    fn list_conflicting_ids(&self, id: PackageId) -> Result<Vec<PackageId>> {
        let package = &self.index.packages[id];
        let mut ids = Vec::new();
        for clause in package.conflict_fields.into_iter().flat_map(split_clauses) {
            let relation = Relation::parse(clause).with_context(|| package.describe_invalid_entry())?;
            ids.extend(self.index.list_candidates(&relation));
        }
        Ok(ids)
    }

    /// A selected package that is another version of `candidate`, or that conflicts with it.
    fn find_blocker(&self, candidate: &SelectedPackage) -> Option<PackageId> {
        let other_version = self.selected_by_name.get(self.index.packages[candidate.id].name).copied();
        let is_conflicting = |selected: &&SelectedPackage| {
            selected.conflicting_ids.contains(&candidate.id) || candidate.conflicting_ids.contains(&selected.id)
        };
        other_version.or_else(|| self.selected.iter().find(is_conflicting).map(|selected| selected.id))
    }

    fn select_package(&mut self, selected: SelectedPackage) -> Result<()> {
        let package = &self.index.packages[selected.id];
        for clause in package.dependency_fields.into_iter().flat_map(split_clauses) {
            let alternatives = clause.split('|').map(Relation::parse).collect::<Result<Vec<_>>>();
            let alternatives = alternatives.with_context(|| package.describe_invalid_entry())?;
            let Some(candidates) = self.list_dependency_candidates(&alternatives) else { continue };
            let has_choice = self.collect_names(&candidates).len() > 1;
            let requirement =
                Requirement { dependent: Some(selected.id), alternatives, text: clause.into(), candidates };
            self.queues[usize::from(has_choice)].push(requirement);
        }
        self.selected_by_name.insert(package.name, selected.id);
        self.selected.push(selected);
        Ok(())
    }

    /// Returns `None` if the policy omits the first available alternative, or an earlier one.
    fn list_dependency_candidates(&self, alternatives: &[Relation]) -> Option<Vec<PackageId>> {
        let mut candidates = Vec::new();
        for relation in alternatives {
            let ids = self.index.list_candidates(relation);
            if candidates.is_empty() && (self.is_omitted)(relation, ids.first().map(|&id| &self.index.packages[id])) {
                return None;
            }
            candidates.extend(ids);
        }
        Some(candidates)
    }

    /// Reverts the latest `select_package`.
    fn deselect_package(&mut self, id: PackageId, queue_lengths: [usize; 2]) {
        self.selected.pop();
        self.selected_by_name.remove(self.index.packages[id].name);
        for (queue, length) in self.queues.iter_mut().zip(queue_lengths) {
            queue.truncate(length);
        }
    }

    fn format_package(&self, id: PackageId) -> String {
        let package = &self.index.packages[id];
        format!("{} {}", package.name, package.version)
    }

    /// The chain of dependencies from a requested package to the selected package `id`.
    fn format_chain(&self, id: PackageId) -> String {
        let find_dependent = |id: &PackageId| self.selected.iter().find(|selected| selected.id == *id)?.dependent;
        let mut chain: Vec<_> = std::iter::successors(Some(id), find_dependent).collect();
        chain.reverse();
        chain.into_iter().map(|id| self.format_package(id)).collect::<Vec<_>>().join(" -> ")
    }

    fn format_requirement(&self, requirement: &Requirement) -> String {
        match requirement.dependent {
            Some(dependent) => format!("{} depends on `{}`", self.format_chain(dependent), requirement.text),
            None => format!("`{}` is requested", requirement.text),
        }
    }

    fn explain_blocker(&self, requirement: &Requirement, candidate: PackageId, blocker: PackageId) -> String {
        let requirement = self.format_requirement(requirement);
        format!("{requirement}, but {} conflicts with {}", self.format_package(candidate), self.format_chain(blocker))
    }

    fn explain_absence(&self, requirement: &Requirement) -> String {
        let mut available = BTreeSet::new();
        for relation in &requirement.alternatives {
            let mut unversioned = *relation;
            unversioned.version = None;
            available.extend(self.index.list_candidates(&unversioned).into_iter().map(|id| self.format_package(id)));
        }
        let requirement = self.format_requirement(requirement);
        if available.is_empty() {
            return format!("{requirement}, which no repository has");
        }
        format!("{requirement}, but the repositories have only {}", Vec::from_iter(available).join(", "))
    }
}

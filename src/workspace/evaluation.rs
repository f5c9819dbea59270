//! Evaluates attributes through the evaluation cache, and finds their outputs.

use super::{pins::Pin, settings::find_cache_directory, state::Workspace};
use crate::{
    defs::{EvaluationCache, Listing},
    engine::Plan,
    model::{Diagnostic, Graph, Hash, Input, OutputId},
    store::Store,
};
use anyhow::{Context, Result};
use std::{collections::BTreeMap, path::Path};

pub struct Evaluation {
    pub graph: Graph,
    /// One for each requested attribute.
    pub targets: Vec<Input>,
    pub pins: Vec<Pin>,
}

impl Evaluation {
    pub fn without_pins(graph: Graph, targets: Vec<Input>) -> Self {
        Self { graph, targets, pins: Vec::new() }
    }

    /// Plans the targets from the store alone.
    pub fn create_plan<'a>(&'a self, store: &'a Store) -> Result<Plan<'a>> {
        Plan::new(&self.graph, store, &self.targets)
    }

    /// Fails unless every target is in the store. `attrs` are their names.
    pub fn plan_built_targets<'a>(&'a self, store: &'a Store, attrs: &[impl AsRef<str>]) -> Result<Plan<'a>> {
        let plan = self.create_plan(store)?;
        for (attr, target) in attrs.iter().zip(&self.targets) {
            get_built_output(&plan, target, attr.as_ref())?;
        }
        Ok(plan)
    }
}

/// Evaluates `attrs`, and the attributes that the settings pin.
pub fn evaluate_attrs(workspace: &Workspace, attrs: &[impl AsRef<str>]) -> Result<Evaluation> {
    evaluate_with_pins(workspace, attrs, &workspace.settings.pins)
}

pub fn evaluate_with_pins(
    workspace: &Workspace,
    attrs: &[impl AsRef<str>],
    pins: &BTreeMap<String, Hash>,
) -> Result<Evaluation> {
    let _span = tracing::info_span!("evaluate").entered();
    let all_attrs: Vec<_> = attrs.iter().map(AsRef::as_ref).chain(pins.keys().map(String::as_str)).collect();
    let cache = open_evaluation_cache(workspace, ("evaluate", all_attrs));
    let (graph, mut targets) = match cache.as_ref().and_then(EvaluationCache::load_entry) {
        Some(entry) => entry,
        None => {
            let defs = workspace.load_defs()?;
            let requested = attrs.iter().map(|attr| defs.resolve_attribute(attr.as_ref()));
            let pinned = pins
                .keys()
                .map(|attr| defs.resolve_attribute(attr).with_context(|| format!("tcstore.toml pins `{attr}`")));
            let inputs = requested.chain(pinned).collect::<Result<Vec<_>>>()?;
            // An entry that cannot be stored only costs time later.
            let _ = cache.map(|cache| cache.store_entry(&defs, (&*defs.graph(), &inputs)));
            (defs.into_graph(), inputs)
        }
    };
    let pinned = pins.iter().zip(targets.split_off(attrs.len()));
    let pins = pinned.map(|((attr, &digest), input)| Pin { attr: attr.clone(), input, digest }).collect();
    Ok(Evaluation { graph, targets, pins })
}

pub fn evaluate_listing(workspace: &Workspace, prefix: &str) -> Result<Listing> {
    let defs = workspace.load_defs()?;
    let cache = open_evaluation_cache(workspace, ("list", prefix, defs.list_groups()?));
    if let Some(attrs) = cache.as_ref().and_then(EvaluationCache::load_entry) {
        return Ok(Listing { attrs, errors: Vec::new() });
    }
    let listing = defs.list_attributes(prefix)?;
    let _ = cache.filter(|_| listing.errors.is_empty()).map(|cache| cache.store_entry(&defs, &listing.attrs));
    Ok(listing)
}

/// Returns `None` if the result depends on more than the cache tracks, or if the settings are invalid.
fn open_evaluation_cache(workspace: &Workspace, request: impl serde::Serialize) -> Option<EvaluationCache> {
    let user_directory = workspace.settings.defs_directory();
    if workspace.settings.builtin_defs.is_some() || user_directory.is_some_and(|directory| !directory.is_dir()) {
        return None;
    }
    EvaluationCache::new(&find_cache_directory()?.join("evaluations"), user_directory, request)
}

/// Resolves a store path, a symlink to one, or a built attribute.
pub fn find_output(workspace: &Workspace, store: &Store, path_or_attr: &str) -> Result<OutputId> {
    let path = Path::new(path_or_attr);
    if let Some(id) = store.outputs().find_by_path(path)
        && store.outputs().acquire_for_use(&id)?
    {
        return Ok(id);
    }
    let evaluation = evaluate_attrs(workspace, &[path_or_attr]).map_err(|error| {
        let message = format!("{path_or_attr} is not an output of the store {}", store.root().display());
        if path.symlink_metadata().is_ok() { Diagnostic::input(message).into() } else { error }
    })?;
    get_built_output(&evaluation.create_plan(store)?, &evaluation.targets[0], path_or_attr)
}

pub fn get_built_output(plan: &Plan, target: &Input, attr: &str) -> Result<OutputId> {
    Ok(plan.get_present_output(target).ok_or_else(|| {
        Diagnostic::failure(format!("{attr} is not built")).hint(format!("run `tcstore realise {attr}` first"))
    })?)
}

/// Fails unless the target runs a script. `missing` is what it otherwise lacks, such as "log".
pub fn require_script(evaluation: &Evaluation, attr: &str, missing: &str) -> Result<()> {
    if evaluation.graph[evaluation.targets[0].stage].is_script() {
        return Ok(());
    }
    let diagnostic = Diagnostic::input(format!("{attr} runs no script, so it has no {missing}"));
    Err(diagnostic.hint(format!("`tcstore show {attr}` lists the stages that it consists of")).into())
}

use crate::{
    diff,
    inspect::divergence::{self, ClosureRow, Divergence, Lineage},
    model::{Diagnostic, Output, OutputId},
    store::Store,
    workspace::{
        evaluation::{evaluate_attrs, get_built_output},
        state::Workspace,
    },
};
use anyhow::{Context, Result, bail};
use serde::Serialize;
use std::path::{Path, PathBuf};

/// The result of [`compare_trees`].
#[derive(Serialize)]
pub struct TreeDiffReport {
    /// The files that differ, and the causes.
    #[serde(flatten)]
    pub differences: diff::Report,
    /// Whether there are none.
    pub identical: bool,
    /// For two outputs, the first stage at which their builds diverged.
    pub first_divergence: Option<Divergence>,
}

/// Compares two built attributes, store paths, directories or files.
pub fn compare_trees(workspace: &Workspace, a: &str, b: &str) -> Result<TreeDiffReport> {
    let mut stores = Vec::new();
    let side_a = resolve_side(workspace, &mut stores, a)?;
    let side_b = resolve_side(workspace, &mut stores, b)?;
    let differences = diff::compare_paths(&side_a.path, &side_b.path)?;
    let identical = differences.is_empty();
    let first_divergence = divergence::find_first_divergence(&side_a.lineage, &side_b.lineage).filter(|_| !identical);
    Ok(TreeDiffReport { differences, identical, first_divergence })
}

/// The result of [`compare_closures`].
#[derive(Serialize)]
pub struct ClosureDiffReport {
    /// One row for each output name.
    pub outputs: Vec<ClosureRow>,
}

/// Compares the closures of two built attributes or store paths, by stage and size.
pub fn compare_closures(workspace: &Workspace, a: &str, b: &str) -> Result<ClosureDiffReport> {
    let mut stores = Vec::new();
    let mut read_closure = |argument| {
        let closure = resolve_side(workspace, &mut stores, argument)?.closure;
        if closure.is_empty() {
            let message = format!("{argument} is not in a store, so it has no closure");
            bail!(Diagnostic::input(message).hint("omit --closure"));
        }
        Ok(closure)
    };
    Ok(ClosureDiffReport { outputs: divergence::compare_closures(&read_closure(a)?, &read_closure(b)?) })
}

/// For a path outside a store, `lineage` and `closure` are empty.
#[derive(Default)]
struct Side {
    path: PathBuf,
    lineage: Lineage,
    closure: Vec<Output>,
}

impl Side {
    fn from_output(store: &Store, id: OutputId, lineage: Lineage) -> Result<Self> {
        let path = store.output_path(&id);
        let closure = store.outputs().read_closure([id])?.into_iter().map(|info| info.output).collect();
        Ok(Self { path, lineage, closure })
    }
}

fn resolve_side(workspace: &Workspace, stores: &mut Vec<Store>, argument: &str) -> Result<Side> {
    let Ok(path) = Path::new(argument).canonicalize() else {
        let evaluation =
            evaluate_attrs(workspace, &[argument]).with_context(|| format!("{argument} is not a file or directory"))?;
        let store = open_store_once(stores, workspace.settings.store_directory()?)?;
        let plan = evaluation.create_plan(store)?;
        let id = get_built_output(&plan, &evaluation.targets[0], argument)?;
        let keys = plan.stages().iter().filter_map(|&stage| plan.compute_key(stage));
        return Side::from_output(store, id, divergence::read_lineage_of_keys(store, keys)?);
    };
    // The output may be in any store that can be opened, not only in the configured one.
    if let Some(store) = Store::find_root_of_output(&path).and_then(|root| open_store_once(stores, root).ok())
        && let Some(id) = store.outputs().find_by_path(&path)
        && store.outputs().acquire_for_inspection(&id)?
    {
        let lineage = divergence::read_lineage_of_output(store, &id)?;
        return Side::from_output(store, id, lineage);
    }
    Ok(Side { path, ..Side::default() })
}

/// The store stays open in `stores`, which protects its outputs from garbage collection.
fn open_store_once<'a>(stores: &'a mut Vec<Store>, root: &Path) -> Result<&'a Store> {
    let existing_index = stores.iter().position(|store| root.canonicalize().is_ok_and(|root| root == store.root()));
    if existing_index.is_none() {
        stores.push(Store::open(root)?);
    }
    Ok(&stores[existing_index.unwrap_or(stores.len() - 1)])
}

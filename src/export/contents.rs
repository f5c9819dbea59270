//! Merges an output and its runtime references into one tree: the one that a stage would get at `/tools`.

use super::{
    sbom,
    tree::{Export, add_json},
};
use crate::{
    engine::Plan,
    model::{Diagnostic, Graph, Input, TreePath},
    store::{StagedTree, StagingDirectory, Store},
};
use anyhow::{Context, Result};

/// `target` must be in the store.
pub fn collect_contents(graph: &Graph, store: &Store, target: &Input, staging: &StagingDirectory) -> Result<Export> {
    let parts = graph.collect_runtime_inputs([target]);
    let plan = Plan::new(graph, store, &parts)?;
    let get_output_id = |part| {
        plan.get_present_output(part).with_context(|| format!("{} is not in the store", graph.format_input_label(part)))
    };
    let mut tree = StagedTree::default();
    for part in &parts {
        let id = get_output_id(part)?;
        let stored = StagedTree::from_stored(&store.output_path(&id), store.outputs().read_manifest(&id)?);
        tree.merge_at(&TreePath::default(), stored).map_err(|error| {
            let target_label = graph.format_input_label(target);
            let part_label = graph.format_input_label(part);
            Diagnostic::input(format!("{target_label} needs {part_label}, but their trees conflict: {error}"))
                .hint("export a `merge` that puts one of them in a subdirectory")
        })?;
    }
    let id = get_output_id(target)?;
    if tree.tree().get(&TreePath::new(sbom::PATH)?).is_none()
        && let Some(document) = sbom::generate_sbom(&id, &tree)?
    {
        add_json(&mut tree, sbom::PATH, &document, staging)?;
    }
    Ok(Export { name: id.name, tree })
}

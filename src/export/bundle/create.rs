//! Assembles a bundle.

use super::{
    index::{
        BUILTIN_DIRECTORY, DOWNLOADS_DIRECTORY, FORMAT_VERSION, INDEX_FILE, Index, README_FILE, RECIPES_DIRECTORY,
    },
    recipes::stage_recipes,
};
use crate::{
    defs::EvaluationInputs,
    engine::Plan,
    export::tree::{Export, add_bytes, add_json},
    model::{Graph, Input, Kind, Name, OutputId, SysrootSource, TreePath},
    store::{StagedTree, StagingDirectory, Store},
    sysroot,
};
use anyhow::{Context, Result};

/// The attribute whose sources are bundled.
pub struct BundleTarget<'a> {
    pub attr: &'a str,
    pub input: &'a Input,
    /// Its output, if the store or a cache has a record of it.
    pub expected: Option<OutputId>,
}

/// The downloads that `target` depends on must be in the store.
pub fn create_bundle(
    graph: &Graph,
    store: &Store,
    target: BundleTarget,
    inputs: &EvaluationInputs,
    staging: &StagingDirectory,
) -> Result<Export> {
    let recipes = stage_recipes(inputs, stage_sysroots(graph, target.input, staging)?, staging)?;
    let mut tree = recipes.tree;
    add_downloads(&mut tree, graph, store, target.input)?;
    for (path, bytes) in &inputs.builtin_files {
        add_bytes(&mut tree, &format!("{BUILTIN_DIRECTORY}/{path}"), bytes, staging)?;
    }
    let mut index = Index {
        format: FORMAT_VERSION,
        name: graph[target.input.stage].output_name(&target.input.output),
        attr: target.attr.into(),
        expected: target.expected,
        defs: recipes.defs_path,
        local_directories: recipes.local_directories,
        digest: tree.tree().compute_digest(),
    };
    add_bytes(&mut tree, README_FILE, format_readme(&index)?.as_bytes(), staging)?;
    // The README is generated from the index, and the digest covers the README.
    index.digest = tree.tree().compute_digest();
    add_json(&mut tree, INDEX_FILE, &index, staging)?;
    Ok(Export { name: Name::sanitise(&format!("{}-sources", index.name)), tree })
}

/// Returns the sysroots that `target` takes from this machine, at their paths relative to the bundle's `defs/`. An
/// archive becomes a directory, because its other files may be secret.
fn stage_sysroots(graph: &Graph, target: &Input, staging: &StagingDirectory) -> Result<StagedTree> {
    let mut tree = StagedTree::default();
    for stage in graph.collect_dependencies([target.stage]) {
        if let Kind::Sysroot(SysrootSource::Path { path, bundled_path }) = &graph[stage].kind {
            tree.merge_at(&TreePath::new(bundled_path)?, sysroot::stage_path(path, staging)?)?;
        }
    }
    Ok(tree)
}

fn add_downloads(tree: &mut StagedTree, graph: &Graph, store: &Store, target: &Input) -> Result<()> {
    let downloads = graph.collect_downloads([target.stage]);
    let plan = Plan::new(graph, store, &downloads)?;
    for download in &downloads {
        let derivation = &graph[download.stage];
        let Kind::Fetch(fetch) = &derivation.kind else { continue };
        let id =
            plan.get_present_output(download).with_context(|| format!("{} is not in the store", derivation.name))?;
        let directory = TreePath::new(format!("{DOWNLOADS_DIRECTORY}/{}", fetch.sha256))?;
        tree.merge_at(
            &directory,
            StagedTree::from_stored(&store.output_path(&id), store.outputs().read_manifest(&id)?),
        )?;
    }
    Ok(())
}

fn format_readme(index: &Index) -> Result<String> {
    let expected_result = match &index.expected {
        Some(id) => format!("The path that it prints should end in\n\n    {id}"),
        None => "The attribute had not been built when this bundle was created, so its hash is unknown.".into(),
    };
    Ok(format!(
        "This bundle contains everything that {attr} is built from. It was created by tcstore {version}.\n\
         To build without a network, on x86-64 Linux:\n\n    \
         tcstore import THIS-BUNDLE\n    cd {directory}\n    {command}\n\n\
         {expected_result}\n\n\
         {DOWNLOADS_DIRECTORY}/  each download, in a directory named by its SHA-256\n\
         {BUILTIN_DIRECTORY}/    the recipes and profiles that were built into that tcstore\n\
         {RECIPES_DIRECTORY}/    the project's own recipes, profiles and files\n",
        attr = index.attr,
        version = env!("CARGO_PKG_VERSION"),
        directory = index.format_directory_name(),
        command = index.format_build_command()?,
    ))
}

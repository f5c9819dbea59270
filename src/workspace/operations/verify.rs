use crate::{
    defs::Defs,
    model::{Input, OutputId},
    store::{Corruption, RepairSession, Store},
    workspace::{
        builder::{BuildSettings, Builder},
        evaluation::{Evaluation, find_output},
        report_path::ReportPath,
        state::Workspace,
    },
};
use anyhow::Result;
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// The result of [`verify_outputs`].
#[derive(Serialize)]
pub struct VerifyReport {
    /// The number of outputs that were verified.
    pub outputs: usize,
    /// The number of distinct files in them.
    pub files: usize,
    /// The size of those files.
    pub bytes: u64,
    /// What was corrupt before any repair.
    #[serde(rename = "damaged")]
    pub corrupt_files: Vec<CorruptFile>,
    /// The outputs that were repaired.
    pub repaired: BTreeSet<OutputId>,
    /// The outputs that could not be repaired, and were removed because no root needs them.
    pub removed: Vec<OutputId>,
    /// The paths that are still corrupt.
    #[serde(skip)]
    pub unrepaired_paths: Vec<PathBuf>,
}

/// A file of the store that differs from its manifest.
#[derive(Serialize)]
pub struct CorruptFile {
    /// Its path.
    pub path: ReportPath,
    /// How it differs.
    #[serde(rename = "fault")]
    pub description: String,
    /// `None` for a record or a root.
    pub output: Option<OutputId>,
}

/// Rehashes the closures of `paths_or_attrs`, or the entire store if there are none.
///
/// With `repair_settings`, it restores corrupt outputs from duplicates, from a cache, or by building them.
pub fn verify_outputs(
    workspace: &Workspace,
    paths_or_attrs: &[String],
    repair_settings: Option<&BuildSettings>,
) -> Result<VerifyReport> {
    let store = workspace.open_existing_store()?;
    // A path is accepted even if its output is not valid, because that is a finding.
    let resolve_output = |text: &String| match store.outputs().find_by_path(Path::new(text)) {
        Some(id) => Ok(id),
        None => find_output(workspace, &store, text),
    };
    let mut ids = paths_or_attrs.iter().map(resolve_output).collect::<Result<Vec<_>>>()?;
    let verify_ids = |ids: &[OutputId]| {
        if paths_or_attrs.is_empty() {
            store.verifier().verify_store()
        } else {
            store.verifier().verify_closures(ids.to_vec())
        }
    };
    let before = verify_ids(&ids)?;
    let mut after = None;
    let mut removed = Vec::new();
    if let Some(settings) = repair_settings {
        if !before.corruptions.is_empty() {
            removed = repair_outputs(workspace, settings, &store, &before.corruptions)?;
            ids.retain(|id| !removed.contains(id));
            after = Some(verify_ids(&ids)?);
        }
        store.remove_stale_scratch()?;
    }
    let unrepaired = &after.as_ref().unwrap_or(&before).corruptions;
    let mut repaired = &collect_output_ids(&before.corruptions) - &collect_output_ids(unrepaired);
    repaired.retain(|id| !removed.contains(id));
    let describe_corruption = |corruption: &Corruption| CorruptFile {
        path: ReportPath(corruption.path.clone()),
        description: corruption.kind.to_string(),
        output: corruption.output.clone(),
    };
    Ok(VerifyReport {
        outputs: before.output_count,
        files: before.file_count,
        bytes: before.byte_count,
        corrupt_files: before.corruptions.iter().map(describe_corruption).collect(),
        repaired,
        removed,
        unrepaired_paths: unrepaired.iter().map(|corruption| corruption.path.clone()).collect(),
    })
}

fn collect_output_ids(corruptions: &[Corruption]) -> BTreeSet<OutputId> {
    corruptions.iter().filter_map(|corruption| corruption.output.clone()).collect()
}

/// Returns the outputs that could not be repaired, and were removed because no root needs them.
fn repair_outputs(
    workspace: &Workspace,
    settings: &BuildSettings,
    store: &Store,
    corruptions: &[Corruption],
) -> Result<Vec<OutputId>> {
    let repair = RepairSession::begin(store, corruptions)?;
    repair.repair_from_duplicates()?;
    let mut rooted_attrs: BTreeMap<Option<PathBuf>, Vec<String>> = BTreeMap::new();
    // A corrupt root is reported afterwards, and must not prevent the other repairs.
    for entry in store.gc_roots().list_entries().unwrap_or_default() {
        rooted_attrs.entry(entry.root.defs).or_default().push(entry.root.attr);
    }
    let rooted_projects = rooted_attrs.into_iter().map(|(directory, attrs)| (directory, Some(attrs)));
    // An output without a root may still be a stage of the current project.
    let current_project = (workspace.settings.defs_directory().map(PathBuf::from), None);
    let builder = Builder { workspace, store: repair.store(), settings };
    for (directory, attrs) in rooted_projects.chain([current_project]) {
        if repair.list_corrupt_outputs().is_empty() {
            break;
        }
        // A project that has been deleted may have used only built-in attributes.
        let defs = workspace.load_defs_from(directory.filter(|directory| directory.is_dir()));
        if let Err(error) = defs.and_then(|defs| rebuild_corrupt_stages(&builder, &repair, defs, attrs)) {
            workspace.report_error(&error);
        }
        repair.repair_from_duplicates()?;
    }
    let unrepaired = repair.list_corrupt_outputs();
    if unrepaired.is_empty() { Ok(Vec::new()) } else { store.collector().discard_outputs(&unrepaired) }
}

/// Realises the dependencies of `attrs`, or of all attributes, whose records name a corrupt output.
fn rebuild_corrupt_stages(
    builder: &Builder,
    repair: &RepairSession,
    defs: Defs,
    attrs: Option<Vec<String>>,
) -> Result<()> {
    let attrs = attrs.unwrap_or_else(|| defs.list_valid_attributes());
    let targets = attrs.iter().filter_map(|attr| defs.resolve_attribute(attr).ok()).collect();
    let evaluation = Evaluation::without_pins(defs.into_graph(), targets);
    let plan = evaluation.create_plan(builder.store)?;
    let corrupt_ids = repair.list_corrupt_outputs();
    let mut inputs = Vec::new();
    for &stage in plan.stages() {
        // Read from the store, because the plan has no record for a `fetch` that it does not require.
        let record =
            plan.compute_key(stage).map(|key| builder.store.records().read_record(&key)).transpose()?.flatten();
        let outputs = record.into_iter().flat_map(|record| record.outputs);
        let corrupt_outputs = outputs.filter(|(_, output)| corrupt_ids.contains(&output.compute_id()));
        inputs.extend(corrupt_outputs.map(|(output, _)| Input { stage, output }));
    }
    builder.realise_inputs(&evaluation, &inputs, |_| Ok(()))
}

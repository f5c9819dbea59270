use crate::{
    engine::{Plan, list_stage_keys, realise_targets},
    model::{Input, Key, OutputId},
    store::{RootCommand, RootOwner},
    workspace::{
        builder::{BuildSettings, Builder},
        evaluation::evaluate_attrs,
        report_path::ReportPath,
        state::Workspace,
    },
};
use anyhow::Result;
use serde::Serialize;

/// The result of [`fetch_sources`].
#[derive(Serialize)]
pub struct FetchReport {
    /// The downloads that are in the store.
    pub files: Vec<ReportPath>,
    /// One error for each download that failed.
    #[serde(skip)]
    pub failures: Vec<anyhow::Error>,
}

/// Downloads every source that `attrs` are built from. `should_root` protects them from garbage collection.
pub fn fetch_sources(
    workspace: &Workspace,
    settings: &BuildSettings,
    attrs: &[String],
    should_root: bool,
) -> Result<FetchReport> {
    let evaluation = evaluate_attrs(workspace, attrs)?;
    let graph = &evaluation.graph;
    let store = workspace.open_store()?;
    let builder = Builder { workspace, store: &store, settings };
    let sources = graph.collect_downloads(evaluation.targets.iter().map(|target| target.stage));
    let (files, failures) = builder.run_engine(&evaluation, |context| {
        let outcome = realise_targets(context, &sources)?;
        for (attr, target) in attrs.iter().zip(&evaluation.targets).filter(|_| should_root) {
            let downloads = list_download_records(&outcome.plan, &graph.collect_downloads([target.stage]));
            let owner = RootOwner { command: RootCommand::Fetch, directory: None };
            let defs = context.options.defs_directory.clone();
            store.gc_roots().add_download_root(attr.trim_end_matches('/'), defs, &downloads, owner)?;
        }
        let outputs = sources.iter().filter_map(|source| outcome.plan.get_present_output(source));
        Ok((outputs.map(|id| ReportPath(store.output_path(&id).join(&*id.name))).collect(), outcome.failures))
    })?;
    Ok(FetchReport { files, failures: builder.describe_failures(graph, failures) })
}

/// Lists the key of each record that the present `sources` have, with the source's output.
fn list_download_records(plan: &Plan, sources: &[Input]) -> Vec<(Key, OutputId)> {
    let mut records = Vec::new();
    for source in sources {
        if let Some(id) = plan.get_present_output(source) {
            records.extend(list_stage_keys(plan, source.stage).map(|key| (key, id.clone())));
        }
    }
    records
}

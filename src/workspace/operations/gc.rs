use crate::{
    store::{GcPolicy, GcReport, RootEntry},
    workspace::{report_path::ReportPath, state::Workspace},
};
use anyhow::Result;
use serde::Serialize;
use std::path::PathBuf;

/// The result of [`collect_garbage`].
#[derive(Serialize)]
#[serde(transparent)]
pub struct CollectionReport {
    /// What was removed and what was kept.
    pub summary: GcReport,
    /// The directories of the removed outputs.
    #[serde(skip)]
    pub removed_paths: Vec<ReportPath>,
}

/// Removes what no root and no running process needs, as far as `policy` allows.
pub fn collect_garbage(workspace: &Workspace, policy: &GcPolicy) -> Result<CollectionReport> {
    let store = workspace.open_existing_store()?;
    let summary = store.collector().collect_garbage(policy)?;
    let removed_paths = summary.removed.iter().map(|id| ReportPath(store.output_path(id))).collect();
    Ok(CollectionReport { summary, removed_paths })
}

/// The result of [`list_roots`].
#[derive(Serialize)]
pub struct RootsReport {
    /// Sorted by link.
    pub roots: Vec<RootDescription>,
}

/// A link that protects an output from garbage collection.
#[derive(Serialize)]
pub struct RootDescription {
    /// The link's path.
    pub link: ReportPath,
    /// The attribute that it was created for.
    pub attr: String,
    /// The output's directory.
    pub path: ReportPath,
    /// The command that created it, if the link is inside the store.
    pub command: Option<&'static str>,
    /// The working directory of `run`, or the recipes directory of `import`.
    pub directory: Option<String>,
    /// Whether the link's file system is not mounted.
    pub unmounted: bool,
    /// Set if the root protects a set of downloads instead of one output.
    #[serde(skip)]
    pub download_count: Option<usize>,
}

/// Lists the store's roots.
pub fn list_roots(workspace: &Workspace) -> Result<RootsReport> {
    let store = workspace.open_existing_store()?;
    let describe_entry = |entry: RootEntry| RootDescription {
        unmounted: entry.is_unmounted(),
        download_count: entry.is_download_set().then_some(entry.root.keys.len()),
        path: ReportPath(store.output_path(&entry.root.output)),
        link: ReportPath(entry.root.link),
        attr: entry.root.attr,
        command: entry.owner.as_ref().map(|owner| owner.command.name()),
        directory: entry.owner.and_then(|owner| owner.directory),
    };
    Ok(RootsReport { roots: store.gc_roots().list_entries()?.into_iter().map(describe_entry).collect() })
}

/// The result of [`remove_roots`].
#[derive(Serialize)]
pub struct RemovedRootsReport {
    /// The absolute paths of the links.
    pub removed: Vec<ReportPath>,
}

/// Removes the roots that have these `links`.
pub fn remove_roots(workspace: &Workspace, links: &[PathBuf]) -> Result<RemovedRootsReport> {
    let store = workspace.open_existing_store()?;
    let removed = links.iter().map(|link| store.gc_roots().remove_root(link).map(ReportPath));
    Ok(RemovedRootsReport { removed: removed.collect::<Result<_>>()? })
}

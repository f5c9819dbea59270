use crate::{
    model::{Name, OutputId},
    workspace::{evaluation::find_output, report_path::ReportPath, state::Workspace},
};
use anyhow::Result;
use serde::Serialize;
use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
};

/// The result of [`measure_closure`].
#[derive(Serialize)]
pub struct ClosureReport {
    /// The largest first.
    pub outputs: Vec<ClosureMember>,
    /// In bytes, with identical files counted once.
    pub total_size: u64,
}

/// An output in a closure.
#[derive(Serialize)]
pub struct ClosureMember {
    /// The output's name, without its hash.
    pub name: Name,
    /// Its directory in the store.
    pub path: ReportPath,
    /// The sum of its files' lengths.
    pub size: u64,
    /// The size before stripping, if the output was built in this store.
    pub unstripped_size: Option<u64>,
    /// The outputs that it refers to.
    pub refs: BTreeSet<OutputId>,
}

/// Lists what a store path, a symlink to one, or a built attribute needs at run time.
pub fn measure_closure(workspace: &Workspace, path_or_attr: &str) -> Result<ClosureReport> {
    let store = workspace.open_store()?;
    let mut blobs = HashSet::new();
    let mut outputs = Vec::new();
    for info in store.outputs().read_closure([find_output(workspace, &store, path_or_attr)?])? {
        let id = info.output.compute_id();
        blobs.extend(store.outputs().read_manifest(&id)?.files().map(|(_, blob)| *blob));
        outputs.push(ClosureMember {
            name: info.output.name,
            path: ReportPath(store.output_path(&id)),
            size: info.output.size,
            unstripped_size: info.unstripped_size,
            refs: info.output.refs,
        });
    }
    outputs.sort_by_key(|output| (Reverse(output.size), output.name.clone()));
    Ok(ClosureReport { outputs, total_size: blobs.iter().map(|blob| blob.size).sum() })
}

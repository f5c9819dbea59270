use crate::{
    model::Hash,
    store::ensure_outside_store,
    workspace::{
        builder::{BuildSettings, Builder},
        evaluation::evaluate_with_pins,
        pins::write_pins,
        state::Workspace,
    },
};
use anyhow::{Context, Result};
use serde::Serialize;
use std::collections::BTreeMap;

/// The result of [`pin_attrs`].
#[derive(Serialize)]
pub struct PinReport {
    /// The tree digest of each attribute.
    pub pins: BTreeMap<String, Hash>,
}

/// Realises `attrs`, and writes their tree digests to the project's `tcstore.toml`.
pub fn pin_attrs(workspace: &Workspace, settings: &BuildSettings, attrs: &[String]) -> Result<PinReport> {
    let file = &workspace.settings.project_file;
    ensure_outside_store(file)?;
    let attrs: Vec<_> = attrs.iter().map(|attr| attr.trim_end_matches('/')).collect();
    let mut other_pins = workspace.settings.pins.clone();
    other_pins.retain(|attr, _| !attrs.contains(&attr.as_str()));
    let store = workspace.open_store()?;
    let evaluation = evaluate_with_pins(workspace, &attrs, &other_pins)?;
    let outputs = Builder { workspace, store: &store, settings }.realise_evaluation(&evaluation)?;
    let mut pins = BTreeMap::new();
    for (attr, id) in attrs.into_iter().zip(&outputs) {
        pins.insert(attr.to_owned(), store.outputs().read_info(id)?.output.digest);
    }
    write_pins(file, &pins).with_context(|| format!("cannot write the pins to {}", file.display()))?;
    Ok(PinReport { pins })
}

//! Explains why a stage would be built, by comparing its key fields with those of its last build.

use crate::{
    engine::{Plan, Status},
    model::{Graph, Hash, KeyFields, Kind, Output, Script, StageId},
    store::Store,
};
use anyhow::{Context, Result};
use serde::Serialize;
use similar::{ChangeTag, TextDiff};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

const MAX_SCRIPT_DIFF_LINES: usize = 20;
const SCRIPT_DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// The explanation of why a script stage will or may be built.
#[derive(Serialize)]
pub struct Rebuild {
    /// The stage's label.
    pub stage: String,
    /// False if early cutoff may still make the build unnecessary.
    #[serde(rename = "certain")]
    pub is_certain: bool,
    /// One message per difference from the last build, definite differences first.
    pub reasons: Vec<String>,
}

/// Descriptions of the key fields that differ from the last build.
#[derive(Default)]
struct KeyChanges {
    definite: Vec<String>,
    /// Inputs whose digests are unknown until they are built.
    possible: Vec<String>,
}

/// Explains each script stage that `plan` will or may build.
pub fn explain_rebuilds(graph: &Graph, store: &Store, plan: &Plan) -> Result<Vec<Rebuild>> {
    let mut rebuilds = Vec::new();
    for stage in plan.unfinished_stages() {
        let Kind::Script(script) = &graph[stage].kind else { continue };
        let label = graph.label(stage);
        let mut is_certain = plan.get_status(stage) == Status::Builds;
        let mut reasons = Vec::new();
        if let Some(last_build) = store.history().read_last_build(label)? {
            let changes = compare_key_fields(graph, plan, stage, script, &last_build.fields)?;
            is_certain |= !changes.definite.is_empty();
            reasons.extend(changes.definite);
            reasons.extend(changes.possible);
            if reasons.is_empty() {
                reasons.push("nothing changed, but its output is no longer in the store".into());
            }
        } else {
            reasons.push("it has not been built in this store".into());
        }
        rebuilds.push(Rebuild { stage: label.into(), is_certain, reasons });
    }
    Ok(rebuilds)
}

fn compare_key_fields(
    graph: &Graph,
    plan: &Plan,
    stage: StageId,
    script: &Script,
    KeyFields(old_fields): &KeyFields,
) -> Result<KeyChanges> {
    let mounts = script.mounts.iter().map(|(mount_point, input)| (format!("mount {mount_point}"), input));
    let references = script.refs.iter().enumerate().map(|(index, input)| (format!("ref {index}"), input));
    let inputs_by_field: BTreeMap<_, _> = mounts.chain(references).collect();

    let mut unresolved_inputs = BTreeSet::new();
    let mut outputs = BTreeMap::new();
    for &input in inputs_by_field.values() {
        if let Some(output) = plan.output(input) {
            outputs.insert(input, output.clone());
            continue;
        }
        // Local files have a digest before they have a record. Other inputs get a placeholder digest.
        let digest = plan.compute_key_fields(input.stage).and_then(|fields| fields.0.get("digest")?.parse().ok());
        if digest.is_none() && !matches!(graph[input.stage].kind, Kind::Fetch(_)) {
            unresolved_inputs.insert(input);
        }
        let name = graph[input.stage].name.clone();
        outputs.insert(input, Output { name, digest: digest.unwrap_or(Hash([0; 32])), size: 0, refs: BTreeSet::new() });
    }
    let KeyFields(new_fields) = KeyFields::compute(graph, &graph[stage], |input| outputs.get(input), None)
        .with_context(|| format!("cannot compute the key fields of {}", graph.label(stage)))?;

    let mut changes = KeyChanges::default();
    for field in old_fields.keys().chain(new_fields.keys()).collect::<BTreeSet<_>>() {
        let old_value = old_fields.get(field);
        let new_value = new_fields.get(field);
        if old_value == new_value {
            continue;
        }
        let name = field.strip_prefix("mount ").map_or(field.clone(), |mount_point| format!("input {mount_point}"));
        let Some(input) = inputs_by_field.get(field) else {
            changes.definite.extend(describe_value_change(&name, old_value, new_value));
            continue;
        };
        let label = graph.format_input_label(input);
        if old_value.is_none() {
            changes.definite.push(format!("{name} ({label}) was added"));
        } else if unresolved_inputs.contains(input) {
            changes.possible.push(format!("{name} ({label}) may change"));
        } else {
            changes.definite.push(format!("{name} ({label}) changed"));
        }
    }
    Ok(changes)
}

fn describe_value_change(name: &str, old_value: Option<&String>, new_value: Option<&String>) -> Vec<String> {
    match (old_value, new_value) {
        (Some(old), Some(new)) if name == "script" => describe_script_changes(old, new),
        (Some(old), Some(new)) => vec![format!("{name} changed from {old:?} to {new:?}")],
        (None, Some(new)) => vec![format!("{name} was added: {new:?}")],
        (_, None) => vec![format!("{name} was removed")],
    }
}

fn describe_script_changes(old_script: &str, new_script: &str) -> Vec<String> {
    let diff = TextDiff::configure().timeout(SCRIPT_DIFF_TIMEOUT).diff_lines(old_script, new_script);
    let describe_change = |change: similar::Change<&str>| {
        let (verb, index) = match change.tag() {
            ChangeTag::Equal => return None,
            ChangeTag::Delete => ("was", change.old_index()?),
            ChangeTag::Insert => ("is now", change.new_index()?),
        };
        Some(format!("script line {} {verb}: {}", index + 1, change.value().trim_end_matches('\n')))
    };
    let mut lines: Vec<_> = diff.iter_all_changes().filter_map(describe_change).collect();
    if lines.len() > MAX_SCRIPT_DIFF_LINES {
        let omitted_count = lines.drain(MAX_SCRIPT_DIFF_LINES..).count();
        lines.push(format!("and {omitted_count} more lines of the script"));
    }
    lines
}

//! Collects the stages of a plan with their build state, time and size.

use crate::{
    engine::{Plan, Status},
    model::{Graph, Output, StageId},
    store::Store,
};
use anyhow::Result;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuildState {
    Built,
    /// Not in the store, and not needed.
    Absent,
    WillBuild,
    MayBuild,
}

impl BuildState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Built => "built",
            Self::Absent => "not needed",
            Self::WillBuild => "will build",
            Self::MayBuild => "may build",
        }
    }
}

/// A vertex of the dependency graph that `tcstore graph` renders.
#[derive(Serialize)]
pub struct StageNode {
    /// The stage's name in progress output and in the build history.
    pub label: String,
    /// Whether the stage is in the store, and otherwise whether the plan builds it.
    pub state: BuildState,
    /// The wall time of the stage's last build in this store.
    pub seconds: Option<f64>,
    /// The CPU time of the same build as `seconds`.
    pub cpu_seconds: Option<f64>,
    /// The total size of the stage's outputs in bytes, or `None` if it has no record.
    pub size: Option<u64>,
    /// Indices into the list of nodes. Each is lower than this node's index.
    pub inputs: BTreeSet<usize>,
}

/// Returns the nodes in dependency order. Unless `include_all` is set, a stage that has neither a
/// script nor an attribute is omitted, and its dependents are connected to its inputs.
pub fn collect_nodes(graph: &Graph, store: &Store, plan: &Plan, include_all: bool) -> Result<Vec<StageNode>> {
    let mut nodes = Vec::new();
    // An omitted stage maps to the nodes of its inputs.
    let mut node_indices: HashMap<StageId, BTreeSet<usize>> = HashMap::new();
    for &stage in plan.stages() {
        let derivation = &graph[stage];
        let inputs =
            derivation.inputs().iter().filter_map(|input| node_indices.get(&input.stage)).flatten().copied().collect();
        if !include_all && !derivation.is_script() && graph.attr(stage).is_none() {
            node_indices.insert(stage, inputs);
            continue;
        }
        let record = plan.compute_key(stage).map(|key| store.records().read_record(&key)).transpose()?.flatten();
        let outputs: Vec<_> = record.into_iter().flat_map(|record| record.outputs.into_values()).collect();
        let label = graph.label(stage).to_owned();
        let last_build = store.history().read_last_build(&label)?.filter(|_| derivation.is_script());
        node_indices.insert(stage, [nodes.len()].into());
        nodes.push(StageNode {
            label,
            state: determine_state(store, plan.get_status(stage), &outputs)?,
            seconds: last_build.as_ref().map(|build| build.seconds),
            cpu_seconds: last_build.map(|build| build.cpu_seconds),
            size: (!outputs.is_empty()).then(|| outputs.iter().map(|output| output.size).sum()),
            inputs,
        });
    }
    Ok(nodes)
}

fn determine_state(store: &Store, status: Status, outputs: &[Output]) -> Result<BuildState> {
    if status == Status::Builds {
        return Ok(BuildState::WillBuild);
    }
    if status == Status::MayBuild {
        return Ok(BuildState::MayBuild);
    }
    for output in outputs {
        if store.outputs().acquire_for_use(&output.compute_id())? {
            return Ok(BuildState::Built);
        }
    }
    Ok(BuildState::Absent)
}

use crate::{
    inspect::{
        dependency_path::find_shortest_path,
        rebuild_reasons::{self, Rebuild},
        stage_graph::{StageNode, collect_nodes},
    },
    model::OutputId,
    workspace::{
        evaluation::{evaluate_attrs, find_output},
        state::Workspace,
    },
};
use anyhow::Result;
use serde::Serialize;

/// The result of [`describe_graph`].
#[derive(Serialize)]
pub struct GraphReport {
    /// Inputs first.
    pub stages: Vec<StageNode>,
}

/// Lists `attr` and its dependencies with their state. Built-in stages without an attribute need `includes_all`.
pub fn describe_graph(workspace: &Workspace, attr: &str, includes_all: bool) -> Result<GraphReport> {
    let evaluation = evaluate_attrs(workspace, &[attr])?;
    let store = workspace.open_store()?;
    let plan = evaluation.create_plan(&store)?;
    Ok(GraphReport { stages: collect_nodes(&evaluation.graph, &store, &plan, includes_all)? })
}

/// The result of [`explain_rebuilds`].
#[derive(Serialize)]
pub struct RebuildReport {
    /// The scripts that will or may run, inputs first.
    pub stages: Vec<Rebuild>,
}

/// Reports what has changed since `attr` and its dependencies were last built.
pub fn explain_rebuilds(workspace: &Workspace, attr: &str) -> Result<RebuildReport> {
    let evaluation = evaluate_attrs(workspace, &[attr])?;
    let store = workspace.open_store()?;
    let plan = evaluation.create_plan(&store)?;
    Ok(RebuildReport { stages: rebuild_reasons::explain_rebuilds(&evaluation.graph, &store, &plan)? })
}

/// The result of [`explain_dependency`].
#[derive(Serialize)]
pub struct DependencyReport {
    /// The shortest chain of run-time references.
    pub chain: Option<Vec<OutputId>>,
    /// Without such a chain, the shortest chain of build inputs. It is known only between attributes.
    pub build_chain: Option<Vec<String>>,
}

/// Finds how `dependent` depends on `dependency`. Each is a store path, a symlink to one, or a built attribute.
pub fn explain_dependency(workspace: &Workspace, dependent: &str, dependency: &str) -> Result<DependencyReport> {
    let store = workspace.open_store()?;
    let start = find_output(workspace, &store, dependent)?;
    let goal = find_output(workspace, &store, dependency)?;
    let chain =
        find_shortest_path(start, &goal, |id| Ok(store.outputs().read_info(id)?.output.refs.into_iter().collect()))?;
    let build_chain = if chain.is_none() { find_build_chain(workspace, dependent, dependency)? } else { None };
    Ok(DependencyReport { chain, build_chain })
}

fn find_build_chain(workspace: &Workspace, dependent: &str, dependency: &str) -> Result<Option<Vec<String>>> {
    let Ok(evaluation) = evaluate_attrs(workspace, &[dependent, dependency]) else { return Ok(None) };
    let graph = &evaluation.graph;
    let chain = find_shortest_path(evaluation.targets[0].stage, &evaluation.targets[1].stage, |&stage| {
        Ok(graph[stage].inputs().iter().map(|input| input.stage).collect())
    })?;
    Ok(chain.map(|stages| stages.into_iter().map(|stage| graph.label(stage).to_owned()).collect()))
}

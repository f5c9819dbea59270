//! Read-only queries over the store and a plan: why a stage rebuilds, why it is a dependency, and where builds diverge.

pub mod dependency_path;
pub mod divergence;
pub mod graph_rendering;
pub mod rebuild_reasons;
pub mod stage_graph;

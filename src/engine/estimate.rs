//! Estimates each stage's critical path, and the remaining time, from the durations of earlier builds.

use super::plan::Plan;
use crate::{
    model::{Graph, StageId},
    store::Store,
};
use anyhow::Result;
use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

/// The duration assumed for a stage that this store has never built, so that longer chains start first.
const DEFAULT_SECONDS: f64 = 1.0;

#[derive(Clone, Copy)]
struct Timing {
    wall_seconds: f64,
    cpu_seconds: f64,
}

pub struct DurationEstimator {
    timings: HashMap<StageId, Timing>,
    critical_path_seconds: Vec<f64>,
    start_times: HashMap<StageId, Instant>,
}

impl DurationEstimator {
    pub fn new(store: &Store, plan: &Plan) -> Result<Self> {
        let graph = plan.graph();
        let mut timings = HashMap::new();
        for stage in plan.unfinished_stages().filter(|&stage| graph[stage].is_script()) {
            if let Some(build) = store.history().read_last_build(graph.label(stage))? {
                timings.insert(stage, Timing { wall_seconds: build.seconds, cpu_seconds: build.cpu_seconds });
            }
        }
        let get_seconds = |stage| timings.get(&stage).map_or(DEFAULT_SECONDS, |timing: &Timing| timing.wall_seconds);
        let critical_path_seconds = compute_critical_paths(graph, plan.stages().iter().copied(), get_seconds);
        Ok(Self { timings, critical_path_seconds, start_times: HashMap::new() })
    }

    /// The duration of the longest chain of stages that starts with this one.
    pub fn critical_path_ms(&self, stage: StageId) -> u64 {
        (self.critical_path_seconds[stage.0] * 1e3) as u64
    }

    pub fn record_start(&mut self, stage: StageId) {
        self.start_times.insert(stage, Instant::now());
    }

    /// Returns whether every unfinished script has been built before.
    pub fn is_complete(&self, plan: &Plan) -> bool {
        plan.unfinished_stages().all(|stage| !plan.graph()[stage].is_script() || self.timings.contains_key(&stage))
    }

    /// Returns the longer of the remaining critical path and the remaining CPU time divided by `job_count`.
    pub fn compute_remaining_time(&self, plan: &Plan, job_count: usize) -> Option<Duration> {
        let get_remaining = |stage| {
            let timing = self.timings.get(&stage)?;
            let elapsed = self.start_times.get(&stage).map_or(0.0, |start| start.elapsed().as_secs_f64());
            let fraction = (1.0 - elapsed / timing.wall_seconds).max(0.0);
            Some(Timing { wall_seconds: timing.wall_seconds * fraction, cpu_seconds: timing.cpu_seconds * fraction })
        };
        let cpu_times = plan.unfinished_stages().filter_map(get_remaining).map(|timing| timing.cpu_seconds);
        let cpu_seconds = cpu_times.reduce(|sum, seconds| sum + seconds)?;
        let get_seconds = |stage| get_remaining(stage).map_or(0.0, |timing| timing.wall_seconds);
        let paths = compute_critical_paths(plan.graph(), plan.unfinished_stages(), get_seconds);
        Duration::try_from_secs_f64(paths.into_iter().fold(cpu_seconds / job_count as f64, f64::max)).ok()
    }
}

/// Returns the seconds from the start of each stage to the end of the run. `stages` must be ordered inputs first.
fn compute_critical_paths(
    graph: &Graph,
    stages: impl DoubleEndedIterator<Item = StageId>,
    get_seconds: impl Fn(StageId) -> f64,
) -> Vec<f64> {
    let mut paths = vec![0.0; graph.stage_count()];
    for stage in stages.rev() {
        paths[stage.0] += get_seconds(stage);
        for input in graph[stage].inputs() {
            paths[input.stage.0] = f64::max(paths[input.stage.0], paths[stage.0]);
        }
    }
    paths
}

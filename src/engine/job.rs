//! A stage whose inputs are resolved, and its translation into an action.

use crate::model::{
    Action, Fixup, Graph, Input, Key, KeyFields, Kind, MountedInput, Output, OutputId, Platform, Record, StageId,
    TimeLimits,
};
use anyhow::{Context, Result, bail};
use std::collections::{BTreeMap, BTreeSet};

pub struct Job {
    pub stage: StageId,
    pub key: Key,
    pub key_fields: KeyFields,
    pub inputs: BTreeMap<Input, OutputId>,
    /// The record that the plan has for the key, from the store, a cache, or the definitions.
    pub record: Option<Record>,
}

impl Job {
    fn get_input(&self, input: &Input) -> Result<OutputId> {
        self.inputs.get(input).cloned().context("a job is missing one of its inputs")
    }

    /// Returns the outputs that the stage's outputs refer to.
    pub fn resolve_references(&self, graph: &Graph) -> Result<BTreeSet<OutputId>> {
        graph[self.stage].refs().into_iter().map(|input| self.get_input(input)).collect()
    }

    pub fn recorded_outputs(&self) -> impl Iterator<Item = &Output> {
        self.record.iter().flat_map(|record| record.outputs.values())
    }

    pub fn create_action(&self, graph: &Graph, default_timeouts: TimeLimits) -> Result<Action> {
        let Kind::Script(script) = &graph[self.stage].kind else {
            bail!("{} runs no script", graph.label(self.stage));
        };
        let mut mounts = BTreeMap::new();
        for (mount_point, input) in &script.mounts {
            let input = MountedInput { output: self.get_input(input)?, is_file: graph[input.stage].is_file() };
            mounts.insert(mount_point.clone(), input);
        }
        Ok(Action {
            key: self.key,
            platform: Platform::seed(),
            script: script.text.clone(),
            env: script.env.clone(),
            mounts,
            files: BTreeMap::new(),
            outputs: script.outputs.clone(),
            fixup: Fixup { strip: script.strip, keep_symbols: script.keep_symbols.clone() },
            timeouts: TimeLimits {
                total: script.limits.total.or(default_timeouts.total),
                silence: script.limits.silence.or(default_timeouts.silence),
            },
        })
    }
}

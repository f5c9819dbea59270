//! The state machine that decides which stages must run, and when.
//!
//! A stage's key depends on the records of its inputs, not on their files. The plan therefore follows records first.
//! It requires files only for a stage that has no record, or whose required output is missing. With caches, a missing
//! record is queried and a missing output is downloaded before anything is built.
//!
//! A stage waits for one input at a time and never revisits an earlier one, so planning takes linear time.

use super::{job::Job, plan_source::PlanSource};
use crate::{
    cache::SignedRecord,
    model::{
        Derivation, Graph, Hash, Input, Key, KeyFields, Kind, Name, Output, OutputId, Record, StageId, SysrootSource,
        build_literal_tree,
    },
};
use anyhow::{Context, Result};
use std::collections::BTreeMap;

/// The index in a `WaitingFor` state is that of the next input or reference to examine.
#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    /// Outside the plan, or a `fetch` that is not required yet.
    Unvisited,
    WaitingForRecords(usize),
    QueryingCache,
    /// It has a record, and its required outputs are present.
    Recorded,
    WaitingForReferences(usize),
    ReadyToDownload,
    WaitingForInputs(usize),
    ReadyToBuild,
}

/// What a run would do with a stage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    UpToDate,
    Downloads,
    Builds,
    /// Its key depends on a stage that builds, so early cutoff may skip it.
    MayBuild,
}

/// The next step of a stage that is ready.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Task {
    /// Completed by [`Plan::complete_query`].
    QueryCache(Key),
    /// Completed by [`Plan::complete_stage`] or [`Plan::fall_back_to_build`].
    Download,
    /// Completed by [`Plan::complete_stage`].
    Build,
}

struct PlanNode<'a> {
    state: State,
    inputs: Vec<&'a Input>,
    /// A `fetch` that no output refers to. Its SHA-256 replaces its record in the keys of its dependents.
    is_keyed_by_pin: bool,
    /// The tree digest of a `files` or `local` stage.
    files_digest: Option<Hash>,
    key: Option<Key>,
    record: Option<Record>,
    /// The record with its signatures, if it came from a cache and is not in the store yet.
    cached_record: Option<SignedRecord>,
    may_download: bool,
    /// Maps each required output to whether it is known to be present.
    required_outputs: BTreeMap<Name, bool>,
    waiters: Vec<StageId>,
}

pub struct Plan<'a> {
    graph: &'a Graph,
    source: &'a dyn PlanSource,
    has_caches: bool,
    stages: Vec<StageId>,
    nodes: Vec<PlanNode<'a>>,
    /// The stages whose state may be able to advance.
    worklist: Vec<StageId>,
    ready: Vec<StageId>,
}

/// Returns whether a stage needs only the definitions and its references, which makes building cheaper than downloading.
pub(super) fn is_always_built_locally(derivation: &Derivation) -> bool {
    matches!(derivation.kind, Kind::Merge(_) | Kind::Files { .. } | Kind::Local(_))
}

impl<'a> Plan<'a> {
    /// Plans `targets` without caches.
    pub fn new(graph: &'a Graph, source: &'a dyn PlanSource, targets: &[Input]) -> Result<Self> {
        Self::with_caches(graph, source, targets, false)
    }

    pub(super) fn with_caches(
        graph: &'a Graph,
        source: &'a dyn PlanSource,
        targets: &[Input],
        has_caches: bool,
    ) -> Result<Self> {
        let _span = tracing::info_span!("plan").entered();
        let stages = graph.collect_dependencies(targets.iter().map(|target| target.stage));
        let create_node = |derivation: &'a Derivation| PlanNode {
            state: State::Unvisited,
            inputs: derivation.inputs(),
            is_keyed_by_pin: matches!(derivation.kind, Kind::Fetch(_)),
            files_digest: None,
            key: None,
            record: None,
            cached_record: None,
            may_download: has_caches && !is_always_built_locally(derivation),
            required_outputs: BTreeMap::new(),
            waiters: Vec::new(),
        };
        let mut nodes: Vec<_> = (0..graph.stage_count()).map(|index| create_node(&graph[StageId(index)])).collect();
        for reference in stages.iter().flat_map(|&stage| graph[stage].refs()) {
            nodes[reference.stage.0].is_keyed_by_pin = false;
        }
        let worklist: Vec<_> = stages.iter().rev().copied().filter(|stage| !nodes[stage.0].is_keyed_by_pin).collect();
        for stage in &worklist {
            nodes[stage.0].state = State::WaitingForRecords(0);
        }
        let mut plan = Self { graph, source, has_caches, stages, nodes, worklist, ready: Vec::new() };
        plan.advance_stages()?;
        targets.iter().for_each(|target| plan.require_output(target));
        plan.advance_stages()?;
        Ok(plan)
    }
}

/// Queries.
impl<'a> Plan<'a> {
    pub fn graph(&self) -> &'a Graph {
        self.graph
    }

    /// The targets and their dependencies, inputs first.
    pub fn stages(&self) -> &[StageId] {
        &self.stages
    }

    pub fn get_status(&self, stage: StageId) -> Status {
        match self.nodes[stage.0].state {
            State::Unvisited | State::Recorded => Status::UpToDate,
            State::WaitingForInputs(_) | State::ReadyToBuild => Status::Builds,
            State::WaitingForReferences(_) | State::ReadyToDownload => Status::Downloads,
            State::WaitingForRecords(_) | State::QueryingCache => Status::MayBuild,
        }
    }

    /// The stages whose status is not `Nothing`, inputs first.
    pub fn unfinished_stages(&self) -> impl DoubleEndedIterator<Item = StageId> {
        self.stages.iter().copied().filter(|&stage| self.get_status(stage) != Status::UpToDate)
    }

    /// Returns `None` while an input has no record.
    pub fn compute_key(&self, stage: StageId) -> Option<Key> {
        self.nodes[stage.0].key.or_else(|| Some(self.compute_key_fields(stage)?.compute_key()))
    }

    pub fn compute_key_fields(&self, stage: StageId) -> Option<KeyFields> {
        KeyFields::compute(self.graph, &self.graph[stage], |input| self.output(input), self.nodes[stage.0].files_digest)
    }

    pub fn record(&self, stage: StageId) -> Option<&Record> {
        self.nodes[stage.0].record.as_ref()
    }

    /// The recorded description of an output, which need not be in the store.
    pub fn output(&self, input: &Input) -> Option<&Output> {
        self.record(input.stage)?.outputs.get(&input.output)
    }

    /// The ID of an output that is required and in the store.
    pub fn get_present_output(&self, input: &Input) -> Option<OutputId> {
        self.output(input).filter(|_| self.is_present(input)).map(Output::compute_id)
    }

    /// Lists the outputs that are required and in the store.
    pub(super) fn list_present_outputs(&self) -> Vec<OutputId> {
        let list_required = |&stage: &StageId| {
            self.nodes[stage.0].required_outputs.keys().map(move |output| Input { stage, output: output.clone() })
        };
        self.stages.iter().flat_map(list_required).filter_map(|input| self.get_present_output(&input)).collect()
    }

    fn is_present(&self, input: &Input) -> bool {
        self.nodes[input.stage.0].required_outputs.get(&input.output) == Some(&true)
    }

    pub(super) fn get_task(&self, stage: StageId) -> Task {
        match self.nodes[stage.0] {
            PlanNode { state: State::QueryingCache, key: Some(key), .. } => Task::QueryCache(key),
            PlanNode { state: State::ReadyToDownload, .. } => Task::Download,
            _ => Task::Build,
        }
    }

    pub(super) fn cached_record(&self, stage: StageId) -> Option<&SignedRecord> {
        self.nodes[stage.0].cached_record.as_ref()
    }

    /// Lists the required outputs that are not in the store.
    pub(super) fn list_missing_outputs(&self, stage: StageId) -> Vec<Output> {
        let missing = self.nodes[stage.0].required_outputs.iter().filter(|(_, is_present)| !**is_present);
        missing.filter_map(|(name, _)| self.record(stage)?.outputs.get(name).cloned()).collect()
    }

    /// Fails unless all of the stage's inputs are present.
    pub(super) fn create_job(&self, stage: StageId) -> Result<Job> {
        let node = &self.nodes[stage.0];
        let resolve_input = |&input: &&Input| Some((input.clone(), self.get_present_output(input)?));
        let job = node.inputs.iter().map(resolve_input).collect::<Option<_>>().and_then(|inputs| {
            let key = self.compute_key(stage)?;
            Some(Job { stage, key, key_fields: self.compute_key_fields(stage)?, inputs, record: node.record.clone() })
        });
        job.with_context(|| format!("an input of {} is not in the store", self.graph.label(stage)))
    }
}

/// Transitions.
impl Plan<'_> {
    /// Returns the stages that have become ready for a task since the last call.
    pub(super) fn take_ready_stages(&mut self) -> Vec<StageId> {
        std::mem::take(&mut self.ready)
    }

    /// Removes and returns the cached records of the stages that needed no download.
    pub(super) fn take_cached_records(&mut self) -> Vec<SignedRecord> {
        let recorded = self.nodes.iter_mut().filter(|node| node.state == State::Recorded);
        recorded.filter_map(|node| node.cached_record.take()).collect()
    }

    /// A record whose output names or references do not match the stage counts as a miss.
    pub(super) fn complete_query(&mut self, stage: StageId, response: Option<SignedRecord>) -> Result<()> {
        let Some(signed) = response.filter(|signed| self.matches_stage(stage, &signed.record)) else {
            return self.fall_back_to_build(stage);
        };
        let node = &mut self.nodes[stage.0];
        node.record = Some(signed.record.clone());
        node.cached_record = Some(signed);
        self.resume_stage(stage, State::Recorded)
    }

    pub(super) fn fall_back_to_build(&mut self, stage: StageId) -> Result<()> {
        let node = &mut self.nodes[stage.0];
        node.may_download = false;
        node.cached_record = None;
        let state = self.require_inputs(stage);
        self.resume_stage(stage, state)
    }

    /// Returns false if `record` differs from the one that the plan has used for later keys. That happens if the
    /// stage is not reproducible, and the plan must then be discarded.
    pub(super) fn complete_stage(&mut self, stage: StageId, record: Record) -> Result<bool> {
        let node = &mut self.nodes[stage.0];
        if node.record.as_ref().is_some_and(|expected| *expected != record) {
            return Ok(false);
        }
        node.record = Some(record);
        node.cached_record = None;
        self.resume_stage(stage, State::Recorded)?;
        Ok(true)
    }

    fn matches_stage(&self, stage: StageId, record: &Record) -> bool {
        let derivation = &self.graph[stage];
        let refs: Vec<_> =
            derivation.refs().into_iter().filter_map(|input| Some(self.output(input)?.compute_id())).collect();
        let matches_output = |(name, output): (&Name, &Output)| {
            output.name == derivation.output_name(name) && output.refs.iter().all(|id| refs.contains(id))
        };
        record.outputs.keys().eq(&derivation.outputs()) && record.outputs.iter().all(matches_output)
    }

    fn resume_stage(&mut self, stage: StageId, state: State) -> Result<()> {
        self.nodes[stage.0].state = state;
        self.worklist.push(stage);
        self.advance_stages()
    }

    fn require_output(&mut self, input: &Input) {
        let node = &mut self.nodes[input.stage.0];
        if !node.required_outputs.contains_key(&input.output) {
            node.required_outputs.insert(input.output.clone(), false);
            if node.state == State::Unvisited {
                node.state = State::WaitingForRecords(0);
            }
            self.worklist.push(input.stage);
        }
    }

    fn require_inputs(&mut self, stage: StageId) -> State {
        self.nodes[stage.0].inputs.clone().into_iter().for_each(|input| self.require_output(input));
        State::WaitingForInputs(0)
    }

    fn advance_stages(&mut self) -> Result<()> {
        while let Some(stage) = self.worklist.pop() {
            while let Some(state) = self.compute_next_state(stage)? {
                self.nodes[stage.0].state = state;
            }
        }
        Ok(())
    }

    /// Returns `None` if the stage is finished or blocked.
    fn compute_next_state(&mut self, stage: StageId) -> Result<Option<State>> {
        let node = &self.nodes[stage.0];
        let blocking_stage = match node.state {
            State::Unvisited | State::QueryingCache | State::ReadyToDownload | State::ReadyToBuild => return Ok(None),
            State::Recorded => {
                let is_complete = self.find_required_outputs(stage)?;
                let waiters = std::mem::take(&mut self.nodes[stage.0].waiters);
                self.worklist.extend(waiters);
                return Ok((!is_complete).then(|| self.restore_outputs(stage)));
            }
            State::WaitingForRecords(index) => match node.inputs.get(index) {
                None => return self.look_up_stage(stage).map(Some),
                Some(input) if self.nodes[input.stage.0].is_keyed_by_pin || self.output(input).is_some() => {
                    return Ok(Some(State::WaitingForRecords(index + 1)));
                }
                Some(input) => input.stage,
            },
            State::WaitingForReferences(index) => match self.graph[stage].refs().get(index) {
                None => return Ok(Some(self.mark_ready(stage, State::ReadyToDownload))),
                Some(input) if self.is_present(input) => return Ok(Some(State::WaitingForReferences(index + 1))),
                Some(input) => input.stage,
            },
            State::WaitingForInputs(index) => match node.inputs.get(index) {
                None => return Ok(Some(self.mark_ready(stage, State::ReadyToBuild))),
                Some(input) if self.is_present(input) => return Ok(Some(State::WaitingForInputs(index + 1))),
                Some(input) => input.stage,
            },
        };
        self.nodes[blocking_stage.0].waiters.push(stage);
        Ok(None)
    }

    fn mark_ready(&mut self, stage: StageId, state: State) -> State {
        self.ready.push(stage);
        state
    }

    /// Chooses between downloading and building a stage that has a record but lacks a required output.
    fn restore_outputs(&mut self, stage: StageId) -> State {
        if !self.nodes[stage.0].may_download {
            return self.require_inputs(stage);
        }
        self.graph[stage].refs().into_iter().for_each(|input| self.require_output(input));
        State::WaitingForReferences(0)
    }

    /// Computes the key, and looks for its record.
    fn look_up_stage(&mut self, stage: StageId) -> Result<State> {
        let derivation = &self.graph[stage];
        let tree = match &derivation.kind {
            Kind::Files { entries, .. } => Some(build_literal_tree(entries)?),
            Kind::Local(source) => Some(self.source.hash_local_source(&derivation.name, source)?),
            _ => None,
        };
        let files_output = tree.map(|tree| Output {
            name: derivation.name.clone(),
            digest: tree.compute_digest(),
            size: tree.size(),
            refs: Default::default(),
        });
        self.nodes[stage.0].files_digest = match &derivation.kind {
            Kind::Sysroot(SysrootSource::Path { path, .. }) => Some(self.source.hash_sysroot(path)?),
            _ => files_output.as_ref().map(|output| output.digest),
        };
        let key = self.compute_key(stage).context("an input has no record")?;
        let record = match files_output {
            // This record needs no store or cache, so the files are added only if they are required.
            Some(output) => Some(Record { key, outputs: [(Name::out(), output)].into() }),
            None => self.source.find_record(&key)?.filter(|record| record.outputs.keys().eq(&derivation.outputs())),
        };
        let node = &mut self.nodes[stage.0];
        node.key = Some(key);
        node.record = record;
        Ok(match node.record {
            Some(_) => State::Recorded,
            None if self.has_caches => self.mark_ready(stage, State::QueryingCache),
            None => self.require_inputs(stage),
        })
    }

    /// Returns whether all the required outputs are in the store.
    fn find_required_outputs(&mut self, stage: StageId) -> Result<bool> {
        let PlanNode { required_outputs, record, .. } = &mut self.nodes[stage.0];
        for (name, is_present) in required_outputs.iter_mut().filter(|(_, is_present)| !**is_present) {
            let output = record.as_ref().and_then(|record| record.outputs.get(name));
            let output = output.with_context(|| format!("a record has no output `{name}`"))?;
            *is_present = self.source.retain_output(&output.compute_id())?;
        }
        Ok(required_outputs.values().all(|&is_present| is_present))
    }
}

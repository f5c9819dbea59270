//! The dependency graph of derivations.

use super::derivation::{Derivation, Input, Kind, StageId};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{
    collections::{HashMap, HashSet, VecDeque},
    ops::Index,
    sync::Arc,
};

/// The derivations evaluated so far. Equal derivations are one stage.
#[derive(Debug, Default)]
pub struct Graph {
    stages: Vec<Arc<Derivation>>,
    attrs: Vec<Option<String>>,
    ids: HashMap<Arc<Derivation>, StageId>,
}

/// Serialises the stages and their attributes.
impl Serialize for Graph {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.stages.iter().map(|stage| &**stage).zip(&self.attrs))
    }
}

impl<'de> Deserialize<'de> for Graph {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut graph = Self::default();
        for (derivation, attr) in Vec::deserialize(deserializer)? {
            let stage = graph.add_stage(derivation);
            graph.attrs[stage.0] = attr;
        }
        Ok(graph)
    }
}

impl Graph {
    pub fn add_stage(&mut self, derivation: Derivation) -> StageId {
        *self.ids.entry(Arc::new(derivation)).or_insert_with_key(|derivation| {
            self.stages.push(derivation.clone());
            self.attrs.push(None);
            StageId(self.stages.len() - 1)
        })
    }

    pub fn stage_count(&self) -> usize {
        self.stages.len()
    }

    /// Records an attribute that names the stage. Only the first is kept.
    pub fn set_attr(&mut self, stage: StageId, attr: &str) {
        self.attrs[stage.0].get_or_insert_with(|| attr.to_owned());
    }

    pub fn attr(&self, stage: StageId) -> Option<&str> {
        self.attrs[stage.0].as_deref()
    }

    /// The stage's name in messages: its attribute, or else its name.
    pub fn label(&self, stage: StageId) -> &str {
        self.attr(stage).unwrap_or(&self[stage].name)
    }

    pub fn format_input_label(&self, input: &Input) -> String {
        match &*input.output {
            "out" => self.label(input.stage).to_owned(),
            output => format!("{}.{output}", self.label(input.stage)),
        }
    }

    /// Returns `inputs` and their transitive runtime references: the trees to merge.
    pub fn collect_runtime_inputs<'a>(&'a self, inputs: impl IntoIterator<Item = &'a Input>) -> Vec<Input> {
        let mut parts = Vec::new();
        let mut visited = HashSet::new();
        // A merge already contains its parts, but not their references.
        let mut pending: VecDeque<_> = inputs.into_iter().map(|input| (input, false)).collect();
        while let Some((input, is_in_merge)) = pending.pop_front() {
            if visited.insert((input, is_in_merge)) {
                if !is_in_merge {
                    parts.push(input.clone());
                }
                let derivation = &self[input.stage];
                pending.extend(derivation.refs().into_iter().map(|reference| (reference, !derivation.is_script())));
            }
        }
        parts
    }

    /// Returns the downloads among `roots` and their transitive dependencies.
    pub fn collect_downloads(&self, roots: impl IntoIterator<Item = StageId>) -> Vec<Input> {
        let stages = self.collect_dependencies(roots).into_iter();
        stages.filter(|&stage| matches!(self[stage].kind, Kind::Fetch(_))).map(Input::from).collect()
    }

    /// Returns `roots` and their transitive dependencies, inputs first.
    pub fn collect_dependencies(&self, roots: impl IntoIterator<Item = StageId>) -> Vec<StageId> {
        let mut reached = vec![false; self.stage_count()];
        for root in roots {
            reached[root.0] = true;
        }
        for (index, derivation) in self.stages.iter().enumerate().rev() {
            if reached[index] {
                for input in derivation.inputs() {
                    reached[input.stage.0] = true;
                }
            }
        }
        (0..self.stage_count()).filter(|&index| reached[index]).map(StageId).collect()
    }
}

impl Index<StageId> for Graph {
    type Output = Derivation;

    fn index(&self, stage: StageId) -> &Derivation {
        &self.stages[stage.0]
    }
}

//! Generates graphs of scripts, and computes what they must produce without the engine.

use crate::model::{Derivation, Graph, Input, Kind, Name, Script, StageId, Strip};
use proptest::{prelude::*, test_runner::RngSeed};
use std::collections::{BTreeMap, BTreeSet};

pub fn create_config(case_count: u32) -> ProptestConfig {
    ProptestConfig { cases: case_count, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// For each stage, the indexes of its inputs, which are smaller than its own.
#[derive(Clone, Debug)]
pub struct GraphShape(pub Vec<BTreeSet<usize>>);

pub fn generate_shapes() -> impl Strategy<Value = GraphShape> {
    prop::collection::vec(prop::collection::vec(any::<usize>(), 0..4), 1..14).prop_map(|stages| {
        let select_inputs = |(index, choices): (usize, Vec<usize>)| {
            choices.into_iter().filter_map(|choice| choice.checked_rem(index)).collect()
        };
        GraphShape(stages.into_iter().enumerate().map(select_inputs).collect())
    })
}

impl GraphShape {
    /// Stage N is named `sN`, and its script is `N COMMENT`. Only the `edited` stage has a comment.
    pub fn create_graph(&self, edited: Option<usize>) -> Graph {
        let mut graph = Graph::default();
        for (index, inputs) in self.0.iter().enumerate() {
            let mounts: BTreeMap<_, _> =
                inputs.iter().map(|&input| (format!("/src/{input}"), Input::from(StageId(input)))).collect();
            let script = Script {
                text: format!("{index} {}", if edited == Some(index) { "# edited" } else { "" }),
                env: BTreeMap::new(),
                mounts,
                outputs: vec![Name::out()],
                refs: Vec::new(),
                strip: Strip::No,
                keep_symbols: Vec::new(),
                limits: Default::default(),
            };
            graph.add_stage(Derivation { name: format!("s{index}").parse().unwrap(), kind: Kind::Script(script) });
        }
        graph
    }

    /// Maps arbitrary numbers to stage indexes.
    pub fn select_stages(&self, choices: &[usize]) -> BTreeSet<usize> {
        choices.iter().map(|choice| choice % self.0.len()).collect()
    }

    /// Returns the stages reachable from `roots`, following the inputs of those for which `is_expanded` is true.
    pub fn collect_reachable(&self, roots: &BTreeSet<usize>, is_expanded: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        let mut reachable = roots.clone();
        for index in (0..self.0.len()).rev() {
            if reachable.contains(&index) && is_expanded(index) {
                reachable.extend(&self.0[index]);
            }
        }
        reachable
    }
}

pub fn create_targets(stages: &BTreeSet<usize>) -> Vec<Input> {
    stages.iter().map(|&index| StageId(index).into()).collect()
}

use super::graphs::{GraphShape, create_config, create_targets, generate_shapes};
use crate::{
    engine::{plan::Plan, plan_source::PlanSource},
    model::{Graph, Hash, Key, Name, Output, OutputId, Record},
};
use anyhow::Result;
use proptest::prelude::*;
use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap, HashSet},
};

#[derive(Default)]
struct MemoryStore {
    records: RefCell<HashMap<Key, Record>>,
    outputs: RefCell<HashSet<OutputId>>,
}

impl PlanSource for MemoryStore {
    fn find_record(&self, key: &Key) -> Result<Option<Record>> {
        Ok(self.records.borrow().get(key).cloned())
    }

    fn retain_output(&self, id: &OutputId) -> Result<bool> {
        Ok(self.outputs.borrow().contains(id))
    }
}

/// Completes ready stages in the order that `order_seed` selects, and returns those that were built.
fn complete_plan(graph: &Graph, store: &MemoryStore, targets: &BTreeSet<usize>, order_seed: usize) -> BTreeSet<usize> {
    let targets = create_targets(targets);
    let mut plan = Plan::new(graph, store, &targets).unwrap();
    let mut built = BTreeSet::new();
    let mut ready = plan.take_ready_stages();
    while !ready.is_empty() {
        let stage = ready.swap_remove((order_seed / (built.len() + 1)) % ready.len());
        let job = plan.create_job(stage).unwrap();
        assert!(job.inputs.values().all(|id| store.outputs.borrow().contains(id)), "an input of {stage:?} is missing");
        // The output depends on the inputs and the name, but not on the script's comment.
        let name = graph[stage].name.clone();
        let digest = Hash::of(format!("{name} {:?}", job.inputs).as_bytes());
        let output = Output { name, digest, size: 0, refs: BTreeSet::new() };
        store.outputs.borrow_mut().insert(output.compute_id());
        let record = Record { key: job.key, outputs: [(Name::out(), output)].into() };
        store.records.borrow_mut().insert(job.key, record.clone());
        assert!(plan.complete_stage(stage, record).unwrap());
        assert!(built.insert(stage.0), "{stage:?} was ready twice");
        ready.extend(plan.take_ready_stages());
    }
    assert_eq!(plan.unfinished_stages().count(), 0);
    assert!(targets.iter().all(|target| plan.get_present_output(target).is_some()));
    built
}

fn build_all_stages(shape: &GraphShape) -> MemoryStore {
    let store = MemoryStore::default();
    complete_plan(&shape.create_graph(None), &store, &(0..shape.0.len()).collect(), 0);
    store
}

proptest! {
    #![proptest_config(create_config(256))]

    #[test]
    fn an_empty_store_builds_each_dependency_once(shape in generate_shapes(), choices: [usize; 2], order_seed: usize) {
        let graph = shape.create_graph(None);
        let targets = shape.select_stages(&choices);
        let store = MemoryStore::default();
        assert_eq!(complete_plan(&graph, &store, &targets, order_seed), shape.collect_reachable(&targets, |_| true));
        assert!(complete_plan(&graph, &store, &targets, order_seed).is_empty());
    }

    #[test]
    fn a_collected_output_is_rebuilt_only_if_it_is_required(
        shape in generate_shapes(),
        choices: [usize; 2],
        removals: [usize; 6],
        order_seed: usize,
    ) {
        let store = build_all_stages(&shape);
        let removed = shape.select_stages(&removals);
        store.outputs.borrow_mut().retain(|id| !removed.contains(&id.name[1..].parse().unwrap()));
        let targets = shape.select_stages(&choices);
        let expected = &shape.collect_reachable(&targets, |index| removed.contains(&index)) & &removed;
        assert_eq!(complete_plan(&shape.create_graph(None), &store, &targets, order_seed), expected);
    }

    #[test]
    fn an_edit_with_the_same_output_rebuilds_no_dependent(shape in generate_shapes(), choice: usize, order_seed: usize) {
        let store = build_all_stages(&shape);
        let edited = choice % shape.0.len();
        let built = complete_plan(&shape.create_graph(Some(edited)), &store, &(0..shape.0.len()).collect(), order_seed);
        assert_eq!(built, BTreeSet::from([edited]));
    }
}

//! Breadth-first search for a path through a dependency graph.

use anyhow::Result;
use std::collections::{BTreeMap, VecDeque};

/// Returns the shortest path from `start` to `goal`, including both, or `None` if `goal` is unreachable.
pub fn find_shortest_path<T: Clone + Ord>(
    start: T,
    goal: &T,
    list_successors: impl Fn(&T) -> Result<Vec<T>>,
) -> Result<Option<Vec<T>>> {
    let mut predecessors = BTreeMap::from([(start.clone(), None)]);
    let mut queue = VecDeque::from([start]);
    while let Some(node) = queue.pop_front() {
        if node == *goal {
            let mut path: Vec<_> = std::iter::successors(Some(node), |node| predecessors.get(node)?.clone()).collect();
            path.reverse();
            return Ok(Some(path));
        }
        for successor in list_successors(&node)? {
            if !predecessors.contains_key(&successor) {
                predecessors.insert(successor.clone(), Some(node.clone()));
                queue.push_back(successor);
            }
        }
    }
    Ok(None)
}

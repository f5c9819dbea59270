//! The traversal of output references.

use crate::model::OutputId;
use anyhow::Result;
use std::collections::{HashSet, VecDeque};

/// Returns `start_ids` and every output that they reference transitively, each once, in breadth-first order.
/// `visit` is called once for each of them and returns its references.
pub fn walk_closure<References: IntoIterator<Item = OutputId>>(
    start_ids: impl IntoIterator<Item = OutputId>,
    mut visit: impl FnMut(&OutputId) -> Result<References>,
) -> Result<Vec<OutputId>> {
    let mut queue = VecDeque::from_iter(start_ids);
    let mut visited = HashSet::new();
    let mut closure = Vec::new();
    while let Some(id) = queue.pop_front() {
        if visited.insert(id.clone()) {
            queue.extend(visit(&id)?);
            closure.push(id);
        }
    }
    Ok(closure)
}

//! Everything that the planner reads from outside the graph.

use crate::{
    local_source,
    model::{Hash, Key, LocalSource, Name, OutputId, Record, Tree},
    store::Store,
    sysroot,
};
use anyhow::Result;
use std::path::Path;

pub trait PlanSource {
    fn find_record(&self, key: &Key) -> Result<Option<Record>>;

    /// Returns whether the output is valid. If it is, it must remain valid while the plan is used.
    fn retain_output(&self, id: &OutputId) -> Result<bool>;

    fn hash_local_source(&self, name: &Name, source: &LocalSource) -> Result<Tree> {
        local_source::hash_tree(name, source)
    }

    fn hash_sysroot(&self, path: &Path) -> Result<Hash> {
        sysroot::hash_path(path)
    }
}

impl PlanSource for Store {
    fn find_record(&self, key: &Key) -> Result<Option<Record>> {
        self.records().read_record(key)
    }

    fn retain_output(&self, id: &OutputId) -> Result<bool> {
        self.outputs().acquire_for_inspection(id)
    }
}

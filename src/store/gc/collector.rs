//! The steps of a collection, in the order that `store-layout.md` specifies.

use super::{eviction, inventory::Inventory, orphans, policy::GcPolicy, report::GcReport, thread_pool};
use crate::{
    filesystem,
    model::OutputId,
    store::{
        context::StoreContext,
        layout::Directory,
        lock_file::{ByteRange, GlobalLock, LockGuard, LockMode},
        outputs::Outputs,
        pool,
        roots::GcRoots,
    },
};
use anyhow::Result;
use rayon::prelude::*;
use std::collections::HashSet;

#[derive(Clone, Copy)]
pub struct Collector<'a> {
    pub(in crate::store) context: &'a StoreContext,
    pub(in crate::store) outputs: Outputs<'a>,
}

impl Collector<'_> {
    /// Removes what no root and no other process needs. Ends this process's own leases.
    pub fn collect_garbage(&self, policy: &GcPolicy) -> Result<GcReport> {
        let _collector_guard = self.lock_collector()?;
        thread_pool::run_in_thread_pool(|| {
            let (mut report, retained) = self.unregister_garbage(policy)?;
            self.delete_garbage(&retained, policy, &mut report)?;
            Ok(report)
        })
    }

    /// Removes `ids` and their referrers, except for those that a root's link or another process needs. Returns the
    /// removed outputs. Ends this process's own leases.
    pub fn discard_outputs(&self, ids: &HashSet<OutputId>) -> Result<Vec<OutputId>> {
        let _collector_guard = self.lock_collector()?;
        let barrier = self.context.leases.acquire_gc_barrier()?;
        let inventory = Inventory::read(self.outputs)?;
        let roots = GcRoots { context: self.context }.read_live_entries()?;
        let rooted = inventory.find_rooted_outputs(&roots, true)?;
        let required = inventory.find_required_outputs(&rooted, &barrier)?;
        let mut affected = ids.clone();
        let mut to_delete = Vec::new();
        for id in inventory.sort_referrers_first().into_iter().rev().filter(|id| !required.contains(id)) {
            if affected.contains(id) || inventory.outputs[id].refs.iter().any(|reference| affected.contains(reference))
            {
                affected.insert(id.clone());
                to_delete.push(id.clone());
            }
        }
        to_delete.reverse();
        self.unregister_outputs(&to_delete)?;
        drop(barrier);
        self.delete_output_directories(&to_delete)?;
        Ok(to_delete)
    }

    fn lock_collector(&self) -> Result<LockGuard<'_>> {
        self.context.access.ensure_writable()?;
        self.context.lock_file.acquire_guard(GlobalLock::Collector.byte(), LockMode::Exclusive)
    }

    /// The phase that blocks builds. Returns the report so far, and the outputs whose directories must be kept.
    fn unregister_garbage(&self, policy: &GcPolicy) -> Result<(GcReport, HashSet<OutputId>)> {
        // Info files are immutable, so most of the reading happens before any build has to wait.
        let mut inventory = Inventory::read(self.outputs)?;

        let barrier = self.context.leases.acquire_gc_barrier()?;
        let records_guard = self.context.lock_file.try_acquire_guard(GlobalLock::Records.byte())?;
        inventory.refresh()?;
        let roots = GcRoots { context: self.context }.read_live_entries()?;
        let rooted = inventory.find_rooted_outputs(&roots, policy.runtime_only)?;
        let required = inventory.find_required_outputs(&rooted, &barrier)?;
        let eviction = eviction::select_outputs(&inventory, &required, policy);
        for id in &eviction.to_delete {
            inventory.outputs.remove(id);
        }
        let mut report = GcReport {
            removed: eviction.to_delete,
            orphan_count: 0,
            freed_bytes: eviction.freed_bytes,
            kept_count: inventory.outputs.len(),
            kept_bytes: eviction.remaining_bytes,
            in_use_count: required.difference(&rooted).count(),
        };

        let mut orphan_batches = vec![orphans::find_stale_roots(self.context)?];
        if records_guard.is_some() {
            let metadata = orphans::find_orphaned_metadata(self.context, &inventory, &roots, &rooted, policy)?;
            // Signatures are removed last, because a record without them appears to be locally built.
            let signatures = orphans::find_orphaned_signatures(self.context, &metadata)?;
            orphan_batches.extend([metadata, signatures]);
        }
        if !policy.dry_run {
            self.unregister_outputs(&report.removed)?;
        }
        for paths in &orphan_batches {
            orphans::remove_orphans(paths, policy, &mut report)?;
        }
        Ok((report, inventory.outputs.into_keys().chain(rooted).collect()))
    }

    /// The phase that runs concurrently with builds.
    fn delete_garbage(&self, retained: &HashSet<OutputId>, policy: &GcPolicy, report: &mut GcReport) -> Result<()> {
        let layout = &self.context.layout;
        let removed: HashSet<_> = report.removed.iter().collect();
        let mut directories = layout.list_output_ids(Directory::Outputs)?;
        directories.retain(|id| !retained.contains(id));
        let (unregistered, incomplete): (Vec<_>, Vec<_>) = directories.into_iter().partition(|id| removed.contains(id));
        if !policy.dry_run {
            self.delete_output_directories(&unregistered)?;
        }
        for id in incomplete {
            if let Some(_guard) = self.try_lock_unregistered(&id)? {
                orphans::remove_orphans(&[layout.output_path(&id)], policy, report)?;
            }
        }
        self.context.scratch.for_each_stale_directory(|path| orphans::remove_orphans(&[path], policy, report))?;
        orphans::remove_kept_directories(self.context, policy, report)?;
        if !policy.dry_run {
            pool::remove_unshared_files(layout)?;
        }
        Ok(())
    }

    /// `ids` must list referrers first, so that an interruption leaves every closure complete.
    fn unregister_outputs(&self, ids: &[OutputId]) -> Result<()> {
        let layout = &self.context.layout;
        let info_paths: Vec<_> = ids.iter().map(|id| layout.info_path(id)).collect();
        thread_pool::remove_in_order(&info_paths)?;
        // Needed even if `ids` is empty, because an earlier collector may have been killed before its sync.
        filesystem::sync_directory(&layout.directory_path(Directory::Info))
    }

    fn delete_output_directories(&self, ids: &[OutputId]) -> Result<()> {
        ids.par_iter().try_for_each(|id| {
            if let Some(_guard) = self.try_lock_unregistered(id)? {
                filesystem::remove_tree(&self.context.layout.output_path(id))?;
            }
            Ok(())
        })
    }

    /// Locks an output that has no lease and no info file. It may have been committed again since it was unregistered.
    fn try_lock_unregistered(&self, id: &OutputId) -> Result<Option<LockGuard<'_>>> {
        let Some(guard) = self.context.lock_file.try_acquire_guard(ByteRange::for_output(id))? else {
            return Ok(None);
        };
        let info = filesystem::ignore_not_found(fs_err::symlink_metadata(self.context.layout.info_path(id)))?;
        Ok(info.is_none().then_some(guard))
    }
}

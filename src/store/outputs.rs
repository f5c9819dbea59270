//! Reads outputs. An output is valid if it has an info file, which is one line of JSON followed by the manifest.

use super::{closure::walk_closure, context::StoreContext, files::describe_corrupt_file, layout::Directory};
use crate::model::{Hash, Output, OutputId, Tree};
use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::{
    collections::HashSet,
    fs::FileTimes,
    io::{BufRead, BufReader, Cursor, Read},
    path::Path,
    time::{Duration, SystemTime},
};

/// The resolution of an output's last-use time. A second use within it writes nothing.
const LAST_USE_RESOLUTION: Duration = Duration::from_secs(60);

/// The outputs that count as missing until they are committed again.
pub(super) type CorruptOutputs = Mutex<HashSet<OutputId>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputInfo {
    #[serde(flatten)]
    pub output: Output,
    /// Known only in the store that built the output. Records omit it, because it need not be reproducible.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unstripped_size: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Outputs<'a> {
    pub(super) context: &'a StoreContext,
    pub(super) corrupt_outputs: &'a CorruptOutputs,
}

impl Outputs<'_> {
    /// Protects the output and its closure from the collector until the store is closed. It need not exist yet.
    pub fn acquire_gc_lease(&self, id: &OutputId) -> Result<()> {
        self.context.leases.lease_output(id)
    }

    /// Whether the output is valid now. Without a lease, the collector may remove it at any time.
    pub fn is_valid(&self, id: &OutputId) -> bool {
        if self.corrupt_outputs.lock().contains(id) {
            return false;
        }
        let layout = &self.context.layout;
        self.context.queue.get_pending_info(id).is_some()
            || layout.info_path(id).exists() && layout.output_path(id).is_dir()
    }

    /// Updates the time by which the collector evicts the least recently used outputs. Best effort.
    pub fn update_last_use(&self, id: &OutputId) {
        let info_path = self.context.layout.info_path(id);
        if self.context.access.is_writable()
            && let Ok(last_use) = info_path.metadata().and_then(|metadata| metadata.modified())
            && last_use.elapsed().is_ok_and(|age| age > LAST_USE_RESOLUTION)
        {
            let _ = std::fs::set_times(info_path, FileTimes::new().set_modified(SystemTime::now()));
        }
    }

    /// Leases the output and returns whether it is valid. Does not count as a use.
    pub fn acquire_for_inspection(&self, id: &OutputId) -> Result<bool> {
        self.acquire_gc_lease(id)?;
        Ok(self.is_valid(id))
    }

    /// Leases the output, returns whether it is valid, and updates its last-use time.
    pub fn acquire_for_use(&self, id: &OutputId) -> Result<bool> {
        let is_valid = self.acquire_for_inspection(id)?;
        if is_valid {
            self.update_last_use(id);
        }
        Ok(is_valid)
    }

    /// Returns the output that `path` resolves to. `path` may be a link such as `result`.
    pub fn find_by_path(&self, path: &Path) -> Option<OutputId> {
        let path = path.canonicalize().ok()?;
        path.strip_prefix(self.context.layout.directory_path(Directory::Outputs)).ok()?.to_str()?.parse().ok()
    }

    pub fn read_info(&self, id: &OutputId) -> Result<OutputInfo> {
        let (info, _) = self.open_info(id)?;
        Ok(info)
    }

    /// Returns the tree that the output had when it was committed.
    pub fn read_manifest(&self, id: &OutputId) -> Result<Tree> {
        let (_, manifest) = self.read_info_and_manifest(id)?;
        manifest
    }

    /// Returns the info of `ids` and of every output that they reference, in breadth-first order.
    pub fn read_closure(&self, ids: impl IntoIterator<Item = OutputId>) -> Result<Vec<OutputInfo>> {
        let mut infos = Vec::new();
        walk_closure(ids, |id| {
            let info = self.read_info(id)?;
            let references = info.output.refs.clone();
            infos.push(info);
            Ok(references)
        })?;
        Ok(infos)
    }

    /// The info may be intact even if the manifest is corrupt.
    pub(super) fn read_info_and_manifest(&self, id: &OutputId) -> Result<(OutputInfo, Result<Tree>)> {
        let (info, mut reader) = self.open_info(id)?;
        let mut read_tree = || -> Result<Tree> {
            let mut manifest = Vec::new();
            reader.read_to_end(&mut manifest)?;
            if Hash::of(&manifest) != info.output.digest {
                return Err(describe_corrupt_file(&self.context.layout.info_path(id)).into());
            }
            Ok(Tree::from_manifest(&manifest)?)
        };
        let tree = read_tree();
        Ok((info, tree))
    }

    /// Returns the info, and a reader that is positioned at the manifest.
    fn open_info(&self, id: &OutputId) -> Result<(OutputInfo, Box<dyn BufRead>)> {
        let path = self.context.layout.info_path(id);
        let mut reader: Box<dyn BufRead> = match self.context.queue.get_pending_info(id) {
            Some(content) => Box::new(Cursor::new(content)),
            None => Box::new(BufReader::new(fs_err::File::open(&path)?)),
        };
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line)?;
        let info = serde_json::from_slice(&line).ok().filter(|info: &OutputInfo| info.output.compute_id() == *id);
        Ok((info.ok_or_else(|| describe_corrupt_file(&path))?, reader))
    }
}

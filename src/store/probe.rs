//! Tests that a store's file system supports everything that a commit needs.

use super::{
    handle::Store, layout::Directory, lock_file::ByteRange, staged_tree::StagedTree, staging::StagingDirectory,
};
use crate::{filesystem, model::TreePath};
use anyhow::{Result, bail};
use std::time::SystemTime;

/// Commits a small output with a directory, a hard link and a symlink, verifies it, and removes it again.
pub fn probe_commit(store: &Store) -> Result<()> {
    store.ensure_writable()?;
    let staging = StagingDirectory::new(store)?;
    // Unique, so that the commit is not skipped and nothing else shares the output or its file.
    let content = format!("{} {:?}", std::process::id(), SystemTime::now());
    let (blob, staged_path) = staging.write_file(&mut content.as_bytes(), true)?;
    let mut tree = StagedTree::default();
    tree.add_directory(TreePath::new("directory")?)?;
    tree.add_file(TreePath::new("directory/file")?, (blob, staged_path.clone()))?;
    tree.add_file(TreePath::new("hard-link")?, (blob, staged_path))?;
    tree.add_link(TreePath::new("symlink")?, "hard-link".into())?;
    let id = store.outputs().commit_tree("doctor".parse()?, tree, Default::default(), None)?.compute_id();
    store.flush()?;
    let report = store.verifier().verify_closures(vec![id.clone()])?;

    // If another process is verifying the store, the output is left for the collector.
    let context = &store.context;
    if let Some(_guard) = context.lock_file.try_acquire_guard(ByteRange::for_output(&id))? {
        context.remove_file(&context.layout.info_path(&id))?;
        filesystem::sync_directory(&context.layout.directory_path(Directory::Info))?;
        filesystem::remove_tree(&context.layout.output_path(&id))?;
        context.remove_file(&context.layout.pool_path(&blob))?;
    }
    if let Some(corruption) = report.corruptions.first() {
        bail!("the file system did not preserve {}: {}", corruption.path.display(), corruption.kind);
    }
    Ok(())
}

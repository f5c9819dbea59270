//! Deletion mostly waits for the disk: for an inode to be read or, on some file systems, for each freed block to be
//! discarded. The collector therefore uses many more threads than there are cores.

use crate::filesystem;
use anyhow::Result;
use nix::sys::resource::{Resource, getrlimit};
use rayon::prelude::*;
use std::path::PathBuf;

const MAX_THREADS: usize = 32;
const MAX_DESCRIPTORS_PER_THREAD: usize = 8;

/// Runs `work` with its parallel iterators on the collector's thread pool.
pub fn run_in_thread_pool<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let (descriptor_limit, _) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let thread_count = (descriptor_limit as usize / 2 / MAX_DESCRIPTORS_PER_THREAD).clamp(1, MAX_THREADS);
    match rayon::ThreadPoolBuilder::new().num_threads(thread_count).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

/// Unlinks `paths` sequentially, and frees their blocks in parallel.
pub fn remove_in_order(paths: &[PathBuf]) -> Result<()> {
    let batch_size = rayon::current_num_threads().min(MAX_THREADS) * MAX_DESCRIPTORS_PER_THREAD;
    for batch in paths.chunks(batch_size) {
        let inodes: Vec<_> = batch.iter().map(|path| filesystem::open_inode(path)).collect();
        batch.iter().try_for_each(|path| filesystem::remove_file_or_tree(path))?;
        inodes.into_par_iter().for_each(drop);
    }
    Ok(())
}

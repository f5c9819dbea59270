//! Opens a store, and gives access to its parts.

use super::{
    build_lock::BuildLockAttempt,
    context::StoreContext,
    gc::Collector,
    guard::find_enclosing_store,
    history::History,
    kept::KeptDirectories,
    layout::{Directory, Layout, is_store},
    leases::create_inherited_leases,
    logs::Logs,
    outputs::{CorruptOutputs, Outputs},
    records::Records,
    roots::{self, GcRoots},
    scratch::ScratchDirectory,
    verify::Verifier,
};
use crate::{
    filesystem,
    model::{Diagnostic, Key, OutputId},
};
use anyhow::{Result, bail};
use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

/// An open store. A process must open each store only once, because closing a second handle releases its locks.
pub struct Store {
    pub(super) context: Arc<StoreContext>,
    /// Empty, except in the handle of a repair session.
    pub(super) corrupt_outputs: CorruptOutputs,
}

impl Store {
    /// Opens the store at `root`, and creates it if the directory is missing or empty. A store that belongs to another
    /// user or cannot be written is opened read-only.
    pub fn open(root: &Path) -> Result<Self> {
        let describe_error = |error: io::Error| {
            Diagnostic::input(format!("cannot use {} as a store: {error}", root.display()))
                .hint("choose a directory that you can write to, with --store or TCSTORE_STORE")
        };
        let layout = Layout::new(filesystem::resolve_path(root).map_err(describe_error)?);
        if !is_store(layout.root()) {
            if let Some(outer_store) = layout.root().parent().and_then(find_enclosing_store) {
                let message =
                    format!("cannot create the store {} inside the store {}", root.display(), outer_store.display());
                bail!(Diagnostic::input(message).hint("choose a directory outside it, with --store or TCSTORE_STORE"));
            }
            std::fs::create_dir_all(layout.root()).map_err(describe_error)?;
            layout.create_format_link().map_err(describe_error)?;
        }
        layout.check_format()?;
        let context = StoreContext::open(layout).map_err(describe_error)?;
        Ok(Self { context: Arc::new(context), corrupt_outputs: CorruptOutputs::default() })
    }

    /// Never creates a store. For commands that would report success on the empty store that a mistyped path creates.
    pub fn open_existing(root: &Path) -> Result<Self> {
        if !is_store(root) {
            let diagnostic = Diagnostic::input(format!("{} is not a store", root.display()));
            bail!(diagnostic.hint("select one with --store; the first `tcstore realise` creates it"));
        }
        Self::open(root)
    }

    /// Returns the root of the store in which the canonical `output_path` is an output, if there is one.
    pub fn find_root_of_output(output_path: &Path) -> Option<&Path> {
        let outputs_directory = output_path.parent().filter(|parent| parent.ends_with(Directory::Outputs.name()))?;
        outputs_directory.parent().filter(|root| is_store(root))
    }

    /// Returns the absolute path for a root's link, after checking that the link can be created there.
    pub fn resolve_link_path(link: &Path) -> Result<PathBuf> {
        roots::resolve_link_path(link)
    }

    pub fn root(&self) -> &Path {
        self.context.layout.root()
    }

    pub fn output_path(&self, id: &OutputId) -> PathBuf {
        self.context.layout.output_path(id)
    }

    pub fn outputs(&self) -> Outputs<'_> {
        Outputs { context: &self.context, corrupt_outputs: &self.corrupt_outputs }
    }

    pub fn records(&self) -> Records<'_> {
        Records { context: &self.context }
    }

    pub fn logs(&self) -> Logs<'_> {
        Logs { context: &self.context }
    }

    pub fn history(&self) -> History<'_> {
        History { context: &self.context }
    }

    pub fn gc_roots(&self) -> GcRoots<'_> {
        GcRoots { context: &self.context }
    }

    pub fn kept_directories(&self) -> KeptDirectories<'_> {
        KeptDirectories { context: &self.context }
    }

    pub fn collector(&self) -> Collector<'_> {
        Collector { context: &self.context, outputs: self.outputs() }
    }

    pub fn verifier(&self) -> Verifier<'_> {
        Verifier { context: &self.context, outputs: self.outputs() }
    }

    pub fn is_writable(&self) -> bool {
        self.context.access.is_writable()
    }

    /// Fails with the reason if the store is read-only.
    pub fn ensure_writable(&self) -> Result<()> {
        self.context.access.ensure_writable()
    }

    /// Tries to acquire the build lock of `key`, without blocking.
    pub fn try_lock_build(&self, key: &Key) -> Result<BuildLockAttempt> {
        self.ensure_writable()?;
        self.context.build_locks.try_lock(key)
    }

    pub fn create_scratch_directory(&self) -> Result<ScratchDirectory> {
        self.context.scratch.create_directory()
    }

    /// Removes the scratch directories of exited processes. A process that uses scratch space does so implicitly.
    pub fn remove_stale_scratch(&self) -> Result<()> {
        self.context.scratch.remove_stale_directories()
    }

    /// Makes all commits so far durable, and then visible to other processes.
    pub fn flush(&self) -> Result<()> {
        self.context.flush()
    }

    /// Closes the store, and passes the leases of `outputs` to the program that replaces this process. They last until
    /// that program and its children have exited, or have closed the descriptor that they inherit.
    pub fn close_for_exec(self, outputs: &[OutputId]) -> Result<()> {
        let lock_file = fs_err::File::open(self.context.layout.lock_path())?;
        create_inherited_leases(lock_file.file(), outputs)?;
        // Closing `lock_file` releases this process's own locks, so the scratch directory must be removed first.
        drop(self);
        Ok(())
    }
}

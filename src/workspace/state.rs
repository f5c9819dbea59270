//! The value that every operation takes: the merged settings, and the frontend.

use super::{
    frontend::{Frontend, ProgressEvent},
    settings::{Overrides, Settings},
};
use crate::{defs::Defs, model::Diagnostic, store::Store};
use anyhow::{Result, bail};
use std::path::PathBuf;

/// The project around the working directory, and the user's settings.
///
/// A process must run one operation at a time, because the store's locks belong to the process.
pub struct Workspace {
    pub(super) settings: Settings,
    pub(super) frontend: Box<dyn Frontend>,
}

impl Workspace {
    /// Reads the settings. It does not open the store or the definitions.
    pub fn load(overrides: Overrides, frontend: impl Frontend + 'static) -> Result<Self> {
        Ok(Self { settings: Settings::load(overrides)?, frontend: Box::new(frontend) })
    }

    /// An operation calls this once, because closing a second handle would release the process's locks.
    pub(super) fn open_store(&self) -> Result<Store> {
        Store::open(self.settings.store_directory()?)
    }

    /// For operations that would find nothing wrong with the empty store that a mistyped path creates.
    pub(super) fn open_existing_store(&self) -> Result<Store> {
        Store::open_existing(self.settings.store_directory()?)
    }

    pub(super) fn load_defs(&self) -> Result<Defs> {
        self.load_defs_from(self.settings.defs_directory().map(PathBuf::from))
    }

    /// Overlays `user_directory` on the built-in definitions that the settings select.
    pub(super) fn load_defs_from(&self, user_directory: Option<PathBuf>) -> Result<Defs> {
        if let Some(directory) = user_directory.as_ref().filter(|directory| !directory.is_dir()) {
            let hint = "--defs and the `defs` setting name the directory that contains your recipes";
            bail!(Diagnostic::input(format!("{} is not a directory", directory.display())).hint(hint));
        }
        Defs::new(user_directory).with_builtin(self.settings.builtin_defs.as_deref())
    }

    /// Returns the user's definitions as a root records them: as a canonical path in UTF-8.
    pub(super) fn resolve_defs_directory(&self) -> Option<PathBuf> {
        self.settings.defs_directory()?.canonicalize().ok().filter(|directory| directory.to_str().is_some())
    }

    pub(super) fn report_warning(&self, text: String) {
        self.frontend.report_progress(ProgressEvent::Warning(text));
    }

    pub(super) fn report_error(&self, error: &anyhow::Error) {
        self.frontend.report_progress(ProgressEvent::Error(error));
    }
}

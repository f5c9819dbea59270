//! The content of a file in `roots/`.

use crate::{
    filesystem,
    model::{Diagnostic, Hash, Key, OutputId},
    store::layout::{Directory, Layout, parse_output_id},
};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::{
    io::{self, ErrorKind},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// The number of hexadecimal digits in the name of a link in `links/`.
const INTERNAL_LINK_NAME_LENGTH: usize = 12;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Root {
    pub link: PathBuf,
    pub attr: String,
    /// The user's definitions directory, if one overlaid the embedded definitions. Repair evaluates it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defs: Option<PathBuf>,
    pub output: OutputId,
    /// The keys of every stage that the output was built from, inputs first.
    pub keys: Vec<Key>,
}

/// A command that keeps the links of its roots inside the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RootCommand {
    Env,
    Run,
    Fetch,
    Import,
}

impl RootCommand {
    pub fn name(self) -> &'static str {
        match self {
            Self::Env => "env",
            Self::Run => "run",
            Self::Fetch => "fetch",
            Self::Import => "import",
        }
    }
}

/// The command that created a root whose link is inside the store. There is one link for each owner, attribute and
/// `defs`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RootOwner {
    pub command: RootCommand,
    /// The working directory of `run`, or the recipes directory of `import`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
}

impl RootOwner {
    pub(super) fn compute_link_path(&self, layout: &Layout, root: &Root) -> PathBuf {
        let mut identity = format!("{}\n{}", root.attr, root.defs.as_deref().unwrap_or(Path::new("")).display());
        if self.command != RootCommand::Env {
            identity += &format!("\n{}\n{}", self.command.name(), self.directory.as_deref().unwrap_or_default());
        }
        let hash = Hash::of(identity.as_bytes());
        layout.entry_path(Directory::Links, format_args!("{hash:.INTERNAL_LINK_NAME_LENGTH$}"))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RootEntry {
    #[serde(flatten)]
    pub root: Root,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<RootOwner>,
    /// The mount point of the file system that had the link, unless that was `/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) mount_point: Option<PathBuf>,
}

impl RootEntry {
    /// Whether the root protects the outputs of all its `keys`, which are downloads. `output` is one of them.
    pub fn is_download_set(&self) -> bool {
        self.owner.as_ref().is_some_and(|owner| matches!(owner.command, RootCommand::Fetch | RootCommand::Import))
    }

    /// A link that cannot be inspected, because of permissions or an unmounted drive, is assumed to exist.
    pub(in crate::store) fn is_live(&self) -> bool {
        let is_inaccessible = |error: io::Error| {
            !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidInput)
        };
        self.is_link_present() || self.root.link.read_link().is_err_and(is_inaccessible) || self.is_unmounted()
    }

    pub(super) fn is_link_present(&self) -> bool {
        self.root.link.read_link().is_ok_and(|target| parse_output_id(&target).as_ref() == Some(&self.root.output))
    }

    /// Whether the file system that had the link is no longer mounted.
    pub fn is_unmounted(&self) -> bool {
        self.mount_point.as_deref().is_some_and(|path| !filesystem::is_mount_point(path))
    }

    /// The name includes the output, so that the previous root stays live until the link has changed.
    pub(super) fn compute_file_name(&self) -> String {
        let link = self.root.link.as_os_str().as_bytes();
        let hash = Hash::of(&[link, b"\n", self.root.output.to_string().as_bytes()].concat());
        format!("{hash}.json")
    }

    /// Returns `None` if the file is missing. Its name is a checksum of the two fields that protect an output.
    pub(super) fn read(layout: &Layout, path: &Path) -> Result<Option<Self>> {
        let Some(content) = filesystem::ignore_not_found(fs_err::read(path))? else { return Ok(None) };
        let entry = serde_json::from_slice::<Self>(&content).ok();
        let mut entry = entry.filter(|entry| path.ends_with(entry.compute_file_name())).ok_or_else(|| {
            Diagnostic::failure(format!("the root {} is corrupt", path.display()))
                .hint("realise the links that you want to keep again, then remove that file if it is still corrupt")
        })?;
        entry.relocate_internal_link(layout);
        Ok(Some(entry))
    }

    /// A link in `links/` moves with the store, but its recorded path is absolute.
    fn relocate_internal_link(&mut self, layout: &Layout) {
        // A root of `env` may have no owner field. Its link is then recognised by its name.
        let owner = self.owner.clone().unwrap_or(RootOwner { command: RootCommand::Env, directory: None });
        let internal_link = owner.compute_link_path(layout, &self.root);
        let Ok(relative_link) = internal_link.strip_prefix(layout.root()) else { return };
        if self.root.link.ends_with(relative_link) {
            self.root.link = internal_link;
            self.owner = Some(owner);
        }
    }
}

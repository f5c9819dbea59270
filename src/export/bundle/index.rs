//! The layout of a bundle, and its `bundle.json`.

use crate::{
    local_source::BundledDirectory,
    model::{Hash, Name, OutputId},
};
use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u32 = 1;
pub const INDEX_FILE: &str = "bundle.json";
pub const README_FILE: &str = "README";
pub const DOWNLOADS_DIRECTORY: &str = "downloads";
pub const BUILTIN_DIRECTORY: &str = "builtin";
pub const RECIPES_DIRECTORY: &str = "recipes";

#[derive(Serialize, Deserialize)]
pub struct Index {
    pub(super) format: u32,
    pub name: Name,
    pub attr: String,
    /// The output that the exporter got. It is displayed, never trusted.
    pub expected: Option<OutputId>,
    /// The path of the user's `defs/`: [`RECIPES_DIRECTORY`], or a descendant if recipes use files above `defs/`.
    pub(super) defs: String,
    /// The `local` directories for which the bundle has more entries than the call selected.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) local_directories: Vec<BundledDirectory>,
    /// The tree digest of the bundle without this file.
    pub(super) digest: Hash,
}

impl Index {
    /// The default name of the directory that `tcstore import` creates.
    pub fn format_directory_name(&self) -> String {
        format!("{}-recipes", self.name)
    }

    /// The shell command that builds the attribute in that directory.
    pub fn format_build_command(&self) -> anyhow::Result<String> {
        let separator = if self.attr.starts_with('-') { "-- " } else { "" };
        Ok(format!("tcstore realise --offline {separator}{}", shlex::try_quote(&self.attr)?))
    }
}

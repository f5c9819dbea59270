use crate::{
    export::bundle::Bundle,
    model::OutputId,
    store::{RootCommand, RootOwner, StagingDirectory},
    workspace::state::Workspace,
};
use anyhow::Result;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// The result of [`import_bundle`].
#[derive(Serialize)]
pub struct ImportReport {
    /// The directory that contains the recipes.
    pub recipes: String,
    /// The attribute that the bundle was exported for.
    pub attr: String,
    /// The output that the bundle's author got, if known.
    pub expected: Option<OutputId>,
    /// The number of downloads that were added to the store.
    pub downloads: usize,
    /// Their size.
    #[serde(skip)]
    pub bytes: u64,
    /// The shell command that builds the attribute in the recipes' directory.
    #[serde(skip)]
    pub build_command: String,
}

/// Adds a bundle's downloads to the store, and writes its recipes to `directory`, or else to `NAME-recipes`.
pub fn import_bundle(
    workspace: &Workspace,
    bundle_path: &Path,
    directory: Option<PathBuf>,
    should_root: bool,
) -> Result<ImportReport> {
    let store = workspace.open_store()?;
    store.ensure_writable()?;
    let staging = StagingDirectory::new(&store)?;
    let bundle = Bundle::read(bundle_path, &staging)?;
    let index = &bundle.index;
    let directory = directory.unwrap_or_else(|| index.format_directory_name().into());
    let imported = bundle.import(&store, &directory)?;
    let recipes = fs_err::canonicalize(directory)?.to_string_lossy().into_owned();
    if should_root {
        let owner = RootOwner { command: RootCommand::Import, directory: Some(recipes.clone()) };
        store.gc_roots().add_download_root(&index.attr, None, &imported.outputs, owner)?;
    }
    Ok(ImportReport {
        recipes,
        attr: index.attr.clone(),
        expected: index.expected.clone(),
        downloads: imported.download_count,
        bytes: imported.byte_count,
        build_command: index.format_build_command()?,
    })
}

//! Writes an export in the requested format.

use super::{
    compress,
    destination::Destination,
    format::Format,
    oci,
    tree::{Export, nest_under},
};
use crate::{
    model::{
        Diagnostic,
        secret::{describe_stored_secret_key, stream_contains_secret_key},
    },
    store::{StagedTree, StagingDirectory},
};
use anyhow::{Result, bail};
use rayon::prelude::*;
use std::path::Path;

/// The destination and encoding of an export.
pub struct ExportOptions<'a> {
    /// The file or directory to create.
    pub path: &'a Path,
    /// By default, the suffix of `path` determines it.
    pub format: Option<Format>,
    /// `None` selects the default level of the format.
    pub compression_level: Option<u32>,
    /// Whether the export is a bundle of sources.
    pub is_bundle: bool,
    /// Whether an existing regular file may be replaced.
    pub overwrite: bool,
}

pub struct ExportWriter {
    format: Format,
    compression_level: u32,
    destination: Destination,
}

impl ExportWriter {
    /// Validates `options`, so that an invalid one is reported before a build and not after it.
    pub fn new(options: &ExportOptions) -> Result<Self> {
        let format = options.format.map_or_else(|| Format::from_path(options.path), Ok)?;
        let compression_level = format.select_level(options.compression_level, options.is_bundle)?;
        if options.is_bundle && format.is_image() {
            bail!(Diagnostic::input("sources cannot be exported as an image").hint("pass -o a name that ends in .tar"));
        }
        let destination = if format.is_directory() {
            Destination::for_directory(options.path)?
        } else {
            Destination::for_file(options.path, options.overwrite)?
        };
        Ok(Self { format, compression_level, destination })
    }

    /// The absolute path of the result.
    pub fn path(&self) -> &Path {
        self.destination.path()
    }

    pub fn write_export(&self, export: Export, staging: &StagingDirectory) -> Result<()> {
        let _span = tracing::info_span!("export").entered();
        let tree = match self.format {
            Format::Directory => {
                // The other formats go through the tar writer, which has the same check.
                ensure_no_secret_keys(&export.tree)?;
                export.tree
            }
            Format::Oci | Format::OciTar => {
                oci::build_layout(&export.name, export.tree, self.compression_level, staging)?
            }
            Format::TarZst | Format::TarXz | Format::TarGz | Format::Tar => nest_under(&export.name, export.tree)?,
        };
        if self.format.is_directory() {
            self.destination.write_directory(&tree)
        } else {
            self.destination
                .write_file(|file| compress::write_archive(&tree, self.format, self.compression_level, file))
        }
    }
}

fn ensure_no_secret_keys(tree: &StagedTree) -> Result<()> {
    let blobs: Vec<_> = tree.tree().files().map(|(_, blob)| blob).collect();
    blobs.par_iter().try_for_each(|blob| {
        let path = tree.get_source_path(blob)?;
        if stream_contains_secret_key(fs_err::File::open(path)?)? {
            bail!(describe_stored_secret_key(path));
        }
        Ok(())
    })
}

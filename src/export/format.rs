//! The export formats, with their names, file name suffixes and compression levels.

use crate::model::Diagnostic;
use std::{ops::RangeInclusive, path::Path, str::FromStr};

/// The container and compression of an export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A tar archive compressed with zstd, at levels 1 to 22.
    TarZst,
    /// A tar archive compressed with xz, at levels 0 to 9.
    TarXz,
    /// A tar archive compressed with gzip, at levels 1 to 9.
    TarGz,
    /// An uncompressed tar archive.
    Tar,
    /// An unpacked tree. This is the default for a path without a known suffix.
    Directory,
    /// An OCI image layout in a directory.
    Oci,
    /// An OCI image layout in an uncompressed tar archive.
    OciTar,
}

const NAMES: [(&str, Format); 7] = [
    ("tar.zst", Format::TarZst),
    ("tar.xz", Format::TarXz),
    ("tar.gz", Format::TarGz),
    ("tar", Format::Tar),
    ("folder", Format::Directory),
    ("oci", Format::Oci),
    ("oci.tar", Format::OciTar),
];
/// The first matching suffix applies.
const SUFFIXES: [(&str, Format); 9] = [
    (".tar.zst", Format::TarZst),
    (".tzst", Format::TarZst),
    (".tar.xz", Format::TarXz),
    (".txz", Format::TarXz),
    (".tar.gz", Format::TarGz),
    (".tgz", Format::TarGz),
    (".oci.tar", Format::OciTar),
    (".tar", Format::Tar),
    (".oci", Format::Oci),
];
/// A path with one of these suffixes is rejected instead of being exported as a directory.
const UNSUPPORTED_SUFFIXES: [&str; 12] =
    [".zip", ".7z", ".gz", ".xz", ".zst", ".zstd", ".bz2", ".tbz", ".tbz2", ".lz", ".lz4", ".lzma"];

impl Format {
    /// Returns the names that `from_str` accepts.
    pub fn list_names() -> impl Iterator<Item = &'static str> {
        NAMES.into_iter().map(|(name, _)| name)
    }

    /// Infers the format from the suffix of `path`. Fails for `-` and for unsupported archive suffixes.
    pub fn from_path(path: &Path) -> Result<Self, Diagnostic> {
        let name = path.to_string_lossy().to_lowercase();
        let name = name.strip_suffix('/').filter(|name| name.ends_with(".oci")).unwrap_or(&name);
        if let Some(&(_, format)) = SUFFIXES.iter().find(|(suffix, _)| name.ends_with(suffix)) {
            return Ok(format);
        }
        if name == "-" || UNSUPPORTED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            return Err(Diagnostic::input(format!("no format matches the output path {}", path.display()))
                .hint("use the suffix .tar.zst, .tar.xz, .tar.gz, .tar, .oci or .oci.tar, or pass --format"));
        }
        Ok(Self::Directory)
    }

    /// Whether the result is a directory instead of a single file.
    pub fn is_directory(self) -> bool {
        matches!(self, Self::Directory | Self::Oci)
    }

    /// Whether the result is an OCI image layout, archived or not.
    pub fn is_image(self) -> bool {
        matches!(self, Self::Oci | Self::OciTar)
    }

    /// Returns the valid compression levels and the default level, or `None` for an uncompressed format.
    fn get_levels(self) -> Option<(RangeInclusive<u32>, u32)> {
        match self {
            Self::TarZst => Some((1..=22, 9)),
            Self::TarXz => Some((0..=9, 6)),
            Self::TarGz | Self::Oci | Self::OciTar => Some((1..=9, 5)),
            Self::Tar | Self::Directory => None,
        }
    }

    /// Validates the `requested` compression level, or selects a default. If `is_precompressed`, the default is the
    /// lowest level, because higher ones would not reduce the size.
    pub fn select_level(self, requested: Option<u32>, is_precompressed: bool) -> Result<u32, Diagnostic> {
        let Some((valid_levels, default_level)) = self.get_levels() else {
            return match requested {
                Some(_) => Err(Diagnostic::input("this format is not compressed").hint("omit --level")),
                None => Ok(0),
            };
        };
        let level = requested.unwrap_or(if is_precompressed { *valid_levels.start() } else { default_level });
        if !valid_levels.contains(&level) {
            return Err(Diagnostic::input(format!("this format has no level {level}")).hint(format!(
                "pass --level from {} to {}",
                valid_levels.start(),
                valid_levels.end()
            )));
        }
        Ok(level)
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match NAMES.iter().find(|(name, _)| *name == text) {
            Some(&(_, format)) => Ok(format),
            None => Err(format!("expected one of: {}", Vec::from_iter(Self::list_names()).join(", "))),
        }
    }
}

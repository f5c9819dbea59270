//! The result of `ldd`, in the shape of its JSON output. `needed_by` and similar fields contain file names, not paths.

use super::sysroot::Location;
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Report {
    /// `None` for a statically linked file, and for a library if the sysroot has no compatible interpreter.
    pub interpreter: Option<Library>,
    /// In load order.
    pub libraries: Vec<Library>,
    pub missing_versions: Vec<MissingVersion>,
    pub missing_symbols: Vec<MissingSymbol>,
    pub oldest_glibc: Option<GlibcRequirement>,
}

impl Report {
    pub fn is_complete(&self) -> bool {
        self.interpreter.iter().chain(&self.libraries).all(|library| library.resolution.is_some())
            && self.missing_versions.iter().all(|version| !version.is_fatal)
            && self.missing_symbols.is_empty()
    }
}

#[derive(Serialize)]
pub struct Library {
    pub name: String,
    pub needed_by: String,
    #[serde(rename = "found")]
    pub resolution: Option<Resolution>,
    /// In search order.
    #[serde(rename = "tried")]
    pub failed_lookups: Vec<FailedLookup>,
}

#[derive(Serialize)]
pub struct Resolution {
    #[serde(flatten)]
    pub source: Source,
    #[serde(flatten)]
    pub location: Location,
}

#[derive(PartialEq, Serialize)]
pub struct FailedLookup {
    #[serde(flatten)]
    pub source: Source,
    /// `None` if the rule yielded no path.
    #[serde(flatten)]
    pub location: Option<Location>,
    pub reason: String,
    /// True if a file exists at `location` and the loader rejects it.
    pub is_rejected: bool,
}

/// The search rule that yielded a location.
#[derive(Clone, PartialEq, Serialize)]
pub struct Source {
    pub rule: Rule,
    /// The file that lists the directory.
    #[serde(rename = "of")]
    pub file_name: Option<String>,
}

impl Source {
    pub(super) fn new(rule: Rule, file_name: String) -> Self {
        Self { rule, file_name: Some(file_name) }
    }
}

impl From<Rule> for Source {
    fn from(rule: Rule) -> Self {
        Self { rule, file_name: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// The library is the interpreter itself.
    Loader,
    #[serde(rename = "loaded")]
    AlreadyLoaded,
    /// The needed name contains a slash.
    Path,
    Rpath,
    LibraryPath,
    Runpath,
    Cache,
    /// musl's `ld-musl-ARCH.path`.
    PathFile,
    Default,
}

#[derive(Serialize)]
pub struct MissingVersion {
    pub version: String,
    pub library: String,
    pub needed_by: String,
    pub symbols: Vec<String>,
    /// The highest version with the same prefix that `library` defines.
    #[serde(rename = "newest")]
    pub newest_version: Option<String>,
    /// False if the loader only warns: for a weak requirement, and for a library that defines no versions.
    pub is_fatal: bool,
}

#[derive(Serialize)]
pub struct MissingSymbol {
    pub symbol: String,
    pub version: Option<String>,
    pub needed_by: String,
}

/// The minimum glibc version that a program and its bundled libraries run on.
#[derive(Serialize)]
pub struct GlibcRequirement {
    pub version: String,
    #[serde(rename = "set_by")]
    pub required_by: Vec<RequiringFile>,
}

#[derive(Serialize)]
pub struct RequiringFile {
    pub file: String,
    /// Contains the version's own name if that version marks a loader feature and has no symbols.
    pub symbols: Vec<String>,
}

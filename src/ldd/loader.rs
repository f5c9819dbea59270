//! The interface to the behaviour that differs between dynamic loaders.

use super::{abi::Abi, elf::ElfFile, report::Source, sysroot::Location};
use std::ffi::{OsStr, OsString};

/// A location to search, or the reason why a rule yields none.
pub type Candidate = Result<Location, String>;

pub struct LoadedFile {
    /// The path that the loader uses, with symlinks unresolved.
    pub location: Location,
    pub elf: ElfFile,
    /// The index of the first file that needed this one.
    pub parent_index: Option<usize>,
    /// The expanded entries of its RUNPATH or RPATH.
    pub search_directories: Vec<Candidate>,
    /// True if it was found through a path from the program or the user, not through the system's configuration.
    pub is_bundled: bool,
}

/// How a loader handles an existing file that it does not load.
pub enum Rejection {
    /// It continues with the next candidate.
    Skip(String),
    /// It exits with an error.
    Abort(String),
}

pub trait Loader {
    /// Expands `list`, the RPATH or RUNPATH of a file in the directory `origin`.
    fn expand_search_path(&self, list: &OsStr, origin: &Location) -> Vec<Candidate>;

    /// Returns the candidates for the library `name` in search order. `chain` starts with the file that needs the
    /// library, continues with its parents, and ends with the program.
    fn list_candidates(&self, name: &OsStr, chain: &[&LoadedFile]) -> Vec<(Source, Candidate)>;

    /// Checks a candidate's ELF header, before the rest of the file is read.
    fn check_abi(&self, abi: &Abi) -> Result<(), Rejection>;

    fn check_library(&self, library: &ElfFile) -> Result<(), Rejection>;

    /// Returns whether the loader itself satisfies a dependency on `name`, without a search.
    fn is_builtin_name(&self, name: &OsStr) -> bool;

    /// Returns whether `library` is a libc that the loader replaces with itself.
    fn is_builtin_library(&self, library: &ElfFile) -> bool;

    /// Returns the names that resolve to `file` without a search, after it was found as `requested_name`.
    fn list_aliases(&self, requested_name: &OsStr, file: &LoadedFile) -> Vec<OsString>;

    /// Returns whether the loader continues with the next rule when an existing file cannot be opened.
    fn continues_after_open_error(&self) -> bool;

    fn supports_symbol_versions(&self) -> bool;
}

/// Rejects the files that no loader accepts, regardless of their ABI.
pub fn check_shared_library(file: &ElfFile) -> Result<(), Rejection> {
    if !file.is_linked() || !file.has_dynamic_segment {
        return Err(Rejection::Abort("it is not a shared library".into()));
    }
    Ok(())
}

/// Appends the file name `name` to each of `directories`.
pub fn join_directories(source: Source, directories: &[Candidate], name: &OsStr) -> Vec<(Source, Candidate)> {
    directories
        .iter()
        .map(|directory| (source.clone(), directory.clone().map(|directory| directory.join(name))))
        .collect()
}

pub fn has_slash(name: &OsStr) -> bool {
    name.as_encoded_bytes().contains(&b'/')
}

//! The algorithm common to all loaders: load each file's dependencies breadth first, and load each file once.

use super::{
    abi::Abi,
    elf::ElfFile,
    interpreter::Interpreter,
    loader::{LoadedFile, Loader, Rejection},
    report::{FailedLookup, Library, Resolution, Rule, Source},
    sysroot::{Location, Sysroot, format_io_error},
};
use crate::model::{Diagnostic, limits::MAX_LIBRARY_PROBES};
use anyhow::{Result, bail};
use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, ErrorKind},
};

const PROGRAM_INDEX: usize = 0;

/// Every index refers to `loaded_files`.
pub struct LibrarySearch<'a> {
    sysroot: &'a Sysroot,
    loader: &'a dyn Loader,
    pub loaded_files: Vec<LoadedFile>,
    interpreter_index: Option<usize>,
    indices_by_name: HashMap<OsString, usize>,
    indices_by_file_id: HashMap<(u64, u64), usize>,
    candidate_count: usize,
}

enum LookupError {
    NotFound(String),
    /// The loader skips the remaining directories of the same rule.
    Unreadable(String),
    Rejected(Rejection),
}

impl LookupError {
    fn format_reason(&self) -> String {
        match self {
            Self::NotFound(reason) => reason.clone(),
            Self::Unreadable(reason) => format!("{reason}, so the rest of this list is skipped"),
            Self::Rejected(Rejection::Skip(reason)) => format!("skipped because {reason}"),
            Self::Rejected(Rejection::Abort(reason)) => format!("{reason}, so the loader aborts"),
        }
    }
}

impl<'a> LibrarySearch<'a> {
    pub fn new(sysroot: &'a Sysroot, loader: &'a dyn Loader, location: Location, program: ElfFile) -> Self {
        let mut search = Self {
            sysroot,
            loader,
            loaded_files: Vec::new(),
            interpreter_index: None,
            indices_by_name: HashMap::new(),
            indices_by_file_id: HashMap::new(),
            candidate_count: 0,
        };
        search.add_file(location.path.as_os_str(), &location, program, None, true);
        search
    }

    pub fn add_interpreter(&mut self, Interpreter { location, elf }: Interpreter) -> Library {
        let name = location.path.as_os_str();
        let source = Source::from(Rule::Loader);
        let mut library = self.create_report_entry(name, PROGRAM_INDEX);
        match elf {
            Ok(elf) => {
                self.interpreter_index = Some(self.add_file(name, &location, elf, None, false));
                library.resolution = Some(Resolution { source, location });
            }
            Err(reason) => {
                let lookup = FailedLookup { source, location: Some(location), reason, is_rejected: false };
                library.failed_lookups.push(lookup);
            }
        }
        library
    }

    /// Returns each library once for each name by which it is needed.
    pub fn load_dependencies(&mut self) -> Result<Vec<Library>> {
        let mut libraries: Vec<Library> = Vec::new();
        let mut reported = HashSet::new();
        let mut first_failure_positions = HashMap::new();
        let mut dependent_index = PROGRAM_INDEX;
        while let Some(dependent) = self.loaded_files.get(dependent_index) {
            for name in dependent.elf.dynamic.needed.clone() {
                let (library, index) = self.find_library(&name, dependent_index)?;
                let should_report = match index {
                    Some(index) => reported.insert((name, index)),
                    // A missing library is searched for again for each dependent, usually with the same lookups.
                    None => {
                        let position = *first_failure_positions.entry(name).or_insert(libraries.len());
                        libraries.get(position).is_none_or(|first| first.failed_lookups != library.failed_lookups)
                    }
                };
                if should_report {
                    libraries.push(library);
                }
            }
            dependent_index += 1;
        }
        Ok(libraries)
    }

    pub fn find_loaded_file(&self, name: &str) -> Option<&LoadedFile> {
        self.indices_by_name.get(OsStr::new(name)).map(|&index| &self.loaded_files[index])
    }

    fn create_report_entry(&self, name: &OsStr, dependent_index: usize) -> Library {
        Library {
            name: name.to_string_lossy().into_owned(),
            needed_by: self.loaded_files[dependent_index].location.file_name(),
            resolution: None,
            failed_lookups: Vec::new(),
        }
    }

    /// Returns the report entry for the library `name`, and its index if it was found.
    fn find_library(&mut self, name: &OsStr, dependent_index: usize) -> Result<(Library, Option<usize>)> {
        let mut library = self.create_report_entry(name, dependent_index);
        let builtin_index = self.interpreter_index.filter(|_| self.loader.is_builtin_name(name));
        let result = match builtin_index.or(self.indices_by_name.get(name).copied()) {
            Some(index) if Some(index) == self.interpreter_index => Some((Rule::Loader.into(), index)),
            Some(index) => Some((Rule::AlreadyLoaded.into(), index)),
            None => self.search_candidates(name, dependent_index, &mut library.failed_lookups)?,
        };
        let Some((source, index)) = result else { return Ok((library, None)) };
        library.resolution = Some(Resolution { source, location: self.loaded_files[index].location.clone() });
        Ok((library, Some(index)))
    }

    fn search_candidates(
        &mut self,
        name: &OsStr,
        dependent_index: usize,
        failed_lookups: &mut Vec<FailedLookup>,
    ) -> Result<Option<(Source, usize)>> {
        let dependent = &self.loaded_files[dependent_index];
        let chain = std::iter::successors(Some(dependent), |file| Some(&self.loaded_files[file.parent_index?]));
        let candidates = self.loader.list_candidates(name, &chain.collect::<Vec<_>>());
        self.candidate_count += candidates.len();
        if self.candidate_count > MAX_LIBRARY_PROBES {
            bail!(Diagnostic::input(format!("the library search exceeds the limit of {MAX_LIBRARY_PROBES} paths")));
        }
        let mut skipped_source = None;
        for (source, candidate) in candidates {
            if skipped_source.as_ref() == Some(&source) {
                continue;
            }
            let result = match &candidate {
                Ok(location) => self.load_candidate(name, location, &source, dependent_index),
                Err(reason) => Err(LookupError::NotFound(reason.clone())),
            };
            let error = match result {
                Ok(loaded) => return Ok(Some(loaded)),
                Err(error) => error,
            };
            failed_lookups.push(FailedLookup {
                source: source.clone(),
                location: candidate.ok(),
                reason: error.format_reason(),
                is_rejected: !matches!(error, LookupError::NotFound(_)),
            });
            match error {
                LookupError::Rejected(Rejection::Abort(_)) => break,
                LookupError::Unreadable(_) => skipped_source = Some(source),
                LookupError::NotFound(_) | LookupError::Rejected(Rejection::Skip(_)) => {}
            }
        }
        Ok(None)
    }

    /// Returns the source to report, which differs from `source` if no new file was loaded, and the file's index.
    fn load_candidate(
        &mut self,
        name: &OsStr,
        location: &Location,
        source: &Source,
        dependent_index: usize,
    ) -> Result<(Source, usize), LookupError> {
        let opened = self.sysroot.open_file(location).map_err(|error| self.classify_open_error(&error))?;
        if let Some(&index) = self.indices_by_file_id.get(&opened.file_id) {
            self.register_aliases(name, index);
            return Ok((Rule::AlreadyLoaded.into(), index));
        }
        let elf = self.read_library(&opened.file).map_err(LookupError::Rejected)?;
        if let Some(index) = self.interpreter_index
            && self.loader.is_builtin_library(&elf)
        {
            return Ok((Rule::Loader.into(), index));
        }
        let is_bundled = matches!(source.rule, Rule::Path | Rule::Rpath | Rule::LibraryPath | Rule::Runpath);
        let index = self.add_file(name, location, elf, Some(dependent_index), is_bundled);
        self.indices_by_file_id.insert(opened.file_id, index);
        Ok((source.clone(), index))
    }

    fn classify_open_error(&self, error: &io::Error) -> LookupError {
        use ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
        let reason = format_io_error(error);
        if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied | InvalidFilename) {
            LookupError::NotFound(reason)
        } else if error.raw_os_error().is_some() && self.loader.continues_after_open_error() {
            LookupError::Unreadable(reason)
        } else {
            LookupError::Rejected(Rejection::Abort(reason))
        }
    }

    fn read_library(&self, file: &File) -> Result<ElfFile, Rejection> {
        if let Some(abi) = Abi::read(file) {
            self.loader.check_abi(&abi)?;
        }
        let elf = ElfFile::read(file).map_err(|error| Rejection::Abort(error.to_string()))?;
        self.loader.check_library(&elf)?;
        Ok(elf)
    }

    fn add_file(
        &mut self,
        requested_name: &OsStr,
        location: &Location,
        elf: ElfFile,
        parent_index: Option<usize>,
        is_bundled: bool,
    ) -> usize {
        let search_directories =
            elf.get_search_path().map_or_default(|(_, list)| self.loader.expand_search_path(list, &location.parent()));
        let index = self.loaded_files.len();
        let location = location.clone();
        self.loaded_files.push(LoadedFile { location, elf, parent_index, search_directories, is_bundled });
        self.register_aliases(requested_name, index);
        index
    }

    fn register_aliases(&mut self, requested_name: &OsStr, index: usize) {
        for alias in self.loader.list_aliases(requested_name, &self.loaded_files[index]) {
            self.indices_by_name.entry(alias).or_insert(index);
        }
    }
}

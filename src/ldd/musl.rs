//! The search rules of musl's loader, from its `ldso/dynlink.c`, for a program that is not set-uid.

use super::{
    abi::Abi,
    elf::ElfFile,
    loader::{Candidate, LoadedFile, Loader, Rejection, check_shared_library, has_slash, join_directories},
    report::{Rule, Source},
    sysroot::{Location, Sysroot, format_io_error},
};
use crate::model::limits::MAX_LOADER_FILE_BYTES;
use anyhow::Result;
use regex::bytes::{NoExpand, Regex};
use std::{
    ffi::{OsStr, OsString},
    io::ErrorKind,
    os::unix::ffi::OsStrExt,
    path::Path,
};

pub const INTERPRETER_PREFIX: &str = "ld-musl-";
const DEFAULT_DIRECTORIES: &[u8] = b"/lib:/usr/local/lib:/usr/lib";
/// The loader is libc, which implements all of these libraries.
const BUILTIN_PREFIXES: [&str; 7] = ["libc.", "libpthread.", "librt.", "libm.", "libdl.", "libutil.", "libxnet."];
const ORIGIN_PATTERN: &str = r"\$ORIGIN|\$\{ORIGIN\}";

pub struct MuslLoader<'a> {
    sysroot: &'a Sysroot,
    abi: Abi,
    origin_regex: Regex,
    library_path: Vec<Candidate>,
    system_source: Source,
    system_directories: Vec<Candidate>,
}

impl<'a> MuslLoader<'a> {
    pub fn new(sysroot: &'a Sysroot, abi: Abi, interpreter: &Location, library_path: &OsStr) -> Result<Self> {
        let (system_source, system_directories) = read_system_directories(sysroot, interpreter);
        Ok(Self {
            sysroot,
            abi,
            origin_regex: Regex::new(ORIGIN_PATTERN)?,
            library_path: locate_directories(sysroot, library_path.as_bytes()),
            system_source,
            system_directories,
        })
    }
}

/// `PREFIX/lib/ld-musl-ARCH.so.1` reads `PREFIX/etc/ld-musl-ARCH.path`, and uses the defaults only if that is absent.
fn read_system_directories(sysroot: &Sysroot, interpreter: &Location) -> (Source, Vec<Candidate>) {
    let file_name = format!("{}.path", interpreter.file_name().split('.').next().unwrap_or_default());
    let path_file = interpreter.parent().parent().join("etc").join(&file_name);
    let directories = match sysroot.read_file(&path_file, MAX_LOADER_FILE_BYTES) {
        Ok(list) if split_list(&list).next().is_none() => vec![Err("it is empty".into())],
        Ok(list) => locate_directories(sysroot, &list),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return (Rule::Default.into(), locate_directories(sysroot, DEFAULT_DIRECTORIES));
        }
        Err(error) => vec![Err(format_io_error(&error))],
    };
    (Source::new(Rule::PathFile, file_name), directories)
}

fn locate_directories(sysroot: &Sysroot, list: &[u8]) -> Vec<Candidate> {
    split_list(list).map(|entry| Ok(sysroot.locate_loader_path(OsStr::from_bytes(entry).as_ref()))).collect()
}

fn split_list(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| b":\n".contains(byte)).filter(|entry| !entry.is_empty())
}

impl Loader for MuslLoader<'_> {
    fn expand_search_path(&self, list: &OsStr, origin: &Location) -> Vec<Candidate> {
        let list = list.as_bytes();
        if self.origin_regex.find_iter(list).count() != memchr::memchr_iter(b'$', list).count() {
            return vec![Err("ignored because it has a token other than $ORIGIN".into())];
        }
        let expand_entry = |entry: &[u8]| {
            let expanded = self.origin_regex.replace_all(entry, NoExpand(origin.path.as_os_str().as_bytes()));
            let path = Path::new(OsStr::from_bytes(&expanded));
            Ok(if entry.starts_with(b"$") { origin.with_path(path) } else { self.sysroot.locate_loader_path(path) })
        };
        split_list(list).map(expand_entry).collect()
    }

    fn list_candidates(&self, name: &OsStr, chain: &[&LoadedFile]) -> Vec<(Source, Candidate)> {
        if has_slash(name) {
            return vec![(Rule::Path.into(), Ok(self.sysroot.locate_loader_path(name.as_ref())))];
        }
        let mut candidates = join_directories(Rule::LibraryPath.into(), &self.library_path, name);
        for file in chain {
            if let Some((rule, _)) = file.elf.get_search_path() {
                let source = Source::new(rule, file.location.file_name());
                candidates.extend(join_directories(source, &file.search_directories, name));
            }
        }
        candidates.extend(join_directories(self.system_source.clone(), &self.system_directories, name));
        candidates
    }

    /// musl loads the first file with a matching name without checking its machine, and fails later.
    fn check_abi(&self, abi: &Abi) -> Result<(), Rejection> {
        self.abi.check_compatibility(abi).map_err(Rejection::Abort)
    }

    fn check_library(&self, library: &ElfFile) -> Result<(), Rejection> {
        check_shared_library(library)
    }

    fn is_builtin_name(&self, name: &OsStr) -> bool {
        BUILTIN_PREFIXES.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()))
    }

    fn is_builtin_library(&self, library: &ElfFile) -> bool {
        let is_defined = |name| library.symbols.iter().any(|symbol| symbol.is_defined && symbol.name == name);
        is_defined("__libc_start_main") && is_defined("stdin")
    }

    /// musl ignores the SONAME, and registers a file only under the last component of its path.
    fn list_aliases(&self, requested_name: &OsStr, file: &LoadedFile) -> Vec<OsString> {
        Vec::from_iter(file.location.path.file_name().filter(|_| !has_slash(requested_name)).map(OsStr::to_owned))
    }

    fn continues_after_open_error(&self) -> bool {
        false
    }

    fn supports_symbol_versions(&self) -> bool {
        false
    }
}

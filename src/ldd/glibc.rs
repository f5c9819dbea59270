//! The search rules of glibc's loader, from its `elf/dl-load.c`, for a program that is not set-uid.

use super::{
    abi::{Abi, Mismatch},
    cache::LoaderCache,
    elf::ElfFile,
    loader::{Candidate, LoadedFile, Loader, Rejection, check_shared_library, has_slash, join_directories},
    report::{Rule, Source},
    sysroot::{Location, Sysroot, format_io_error},
};
use crate::model::limits::MAX_LOADER_FILE_BYTES;
use anyhow::Result;
use object::elf;
use regex::bytes::{Captures, Regex};
use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

const CACHE_PATH: &str = "/etc/ld.so.cache";
const TOKEN_PATTERN: &str = r"(?-u)\$(?:\{(ORIGIN|LIB|PLATFORM)\}|(ORIGIN|LIB|PLATFORM)\b)";
/// The loader stores its default directories as one array of strings, each ending in a slash.
const DEFAULT_DIRECTORIES_PATTERN: &str = r"(?-u)(?:(?:/[\w.+-]+)*/lib[\w./+-]*/\x00)+";

pub struct GlibcLoader<'a> {
    sysroot: &'a Sysroot,
    abi: Abi,
    token_regex: Regex,
    library_path: Vec<Candidate>,
    cache: Result<LoaderCache, String>,
    default_directories: Vec<PathBuf>,
    /// The expansion of `$LIB`.
    lib_directory: PathBuf,
    /// True for Debian's loader, which skips the libraries of other ports that are installed on the same system.
    is_multiarch: bool,
}

impl<'a> GlibcLoader<'a> {
    /// `image` is the contents of the interpreter, or empty if it is not in the sysroot. `origin` is the program's
    /// directory.
    pub fn new(sysroot: &'a Sysroot, abi: Abi, image: &[u8], library_path: &OsStr, origin: &Location) -> Result<Self> {
        let default_directories = extract_default_directories(image, &abi)?;
        // `$LIB` is the last component of the first default directory, or the last two components on Debian.
        let first_directory = default_directories.first().map_or(Path::new("/lib"), PathBuf::as_path);
        let is_multiarch = first_directory.file_name().is_some_and(|name| name.to_string_lossy().contains("-linux-"));
        let skipped_count = first_directory.iter().count().saturating_sub(if is_multiarch { 2 } else { 1 });
        let lib_directory = first_directory.iter().skip(skipped_count).collect();
        let cache = match sysroot.read_file(&Location::from_target_path(CACHE_PATH), MAX_LOADER_FILE_BYTES) {
            Ok(bytes) => LoaderCache::parse(bytes, &abi).map_err(String::from),
            Err(error) => Err(format_io_error(&error)),
        };
        let mut loader = Self {
            sysroot,
            abi,
            token_regex: Regex::new(TOKEN_PATTERN)?,
            library_path: Vec::new(),
            cache,
            default_directories,
            lib_directory,
            is_multiarch,
        };
        loader.library_path = loader.expand_list(library_path, b":;", origin);
        Ok(loader)
    }

    fn expand_list(&self, list: &OsStr, separators: &[u8], origin: &Location) -> Vec<Candidate> {
        if list.is_empty() {
            return Vec::new();
        }
        let entries = list.as_bytes().split(|byte| separators.contains(byte));
        entries.map(|entry| self.expand_tokens(entry, origin)).collect()
    }

    fn expand_tokens(&self, entry: &[u8], origin: &Location) -> Candidate {
        let mut starts_with_origin = false;
        let mut has_platform = false;
        let expanded = self.token_regex.replace_all(entry, |token: &Captures| match token.extract().1 {
            [b"ORIGIN"] => {
                starts_with_origin |= token.get_match().start() == 0;
                origin.path.as_os_str().as_bytes()
            }
            [b"LIB"] => self.lib_directory.as_os_str().as_bytes(),
            _ => {
                has_platform = true;
                b"aarch64"
            }
        });
        // On other machines the kernel or the loader sets `$PLATFORM` to the CPU generation.
        if has_platform && (self.abi.machine != elf::EM_AARCH64 || self.abi.is_big_endian) {
            return Err(format!("{} depends on the CPU, and is not searched", String::from_utf8_lossy(entry)));
        }
        let path = Path::new(OsStr::from_bytes(&expanded));
        Ok(if starts_with_origin { origin.with_path(path) } else { self.sysroot.locate_loader_path(path) })
    }

    fn look_up_in_cache(&self, name: &OsStr, excludes_defaults: bool) -> Candidate {
        let cache = self.cache.as_ref().map_err(|error| format!("{CACHE_PATH}: {error}"))?;
        let path = cache.find_library(name).ok_or_else(|| format!("{CACHE_PATH} has no entry for it"))?;
        if excludes_defaults && self.default_directories.iter().any(|directory| path.starts_with(directory)) {
            return Err(format!("NODEFLIB excludes {}", path.display()));
        }
        Ok(self.sysroot.locate_loader_path(path))
    }
}

fn extract_default_directories(image: &[u8], abi: &Abi) -> Result<Vec<PathBuf>> {
    // The compiler may also emit fragments of the array among the constants, so take the longest match.
    let array = Regex::new(DEFAULT_DIRECTORIES_PATTERN)?.find_iter(image).max_by_key(|array| array.len());
    let fallback: &[u8] = if abi.is_64_bit { b"/lib64\0/usr/lib64" } else { b"/lib\0/usr/lib" };
    let directories = array.map_or(fallback, |array| array.as_bytes()).split(|&byte| byte == 0);
    Ok(directories
        .filter(|directory| !directory.is_empty())
        .map(|directory| OsStr::from_bytes(directory).into())
        .collect())
}

impl Loader for GlibcLoader<'_> {
    fn expand_search_path(&self, list: &OsStr, origin: &Location) -> Vec<Candidate> {
        self.expand_list(list, b":", origin)
    }

    fn list_candidates(&self, name: &OsStr, chain: &[&LoadedFile]) -> Vec<(Source, Candidate)> {
        let Some(&dependent) = chain.first() else { return Vec::new() };
        if has_slash(name) || self.token_regex.is_match(name.as_bytes()) {
            return vec![(Rule::Path.into(), self.expand_tokens(name.as_bytes(), &dependent.location.parent()))];
        }
        let dependent_name = dependent.location.file_name();
        let mut candidates = Vec::new();
        for file in chain.iter().filter(|file| file.elf.dynamic.rpath.is_some()) {
            let source = Source::new(Rule::Rpath, file.location.file_name());
            if let Some(overriding) = [dependent, *file].into_iter().find(|file| file.elf.dynamic.runpath.is_some()) {
                let reason = format!("ignored because {} has a RUNPATH", overriding.location.file_name());
                candidates.push((source, Err(reason)));
            } else {
                candidates.extend(join_directories(source, &file.search_directories, name));
            }
        }
        candidates.extend(join_directories(Rule::LibraryPath.into(), &self.library_path, name));
        for (depth, file) in chain.iter().enumerate().filter(|(_, file)| file.elf.dynamic.runpath.is_some()) {
            let source = Source::new(Rule::Runpath, file.location.file_name());
            if depth == 0 {
                candidates.extend(join_directories(source, &file.search_directories, name));
            } else {
                candidates.push((source, Err(format!("not inherited by {dependent_name}, unlike an RPATH"))));
            }
        }
        let excludes_defaults = dependent.elf.dynamic.flags & elf::DF_1_NODEFLIB.0 != 0;
        candidates.push((Rule::Cache.into(), self.look_up_in_cache(name, excludes_defaults)));
        if excludes_defaults {
            candidates.push((Rule::Default.into(), Err(format!("ignored because {dependent_name} has NODEFLIB"))));
        } else {
            let paths = self.default_directories.iter().map(|directory| directory.join(name));
            candidates.extend(paths.map(|path| (Rule::Default.into(), Ok(Location::from_target_path(path)))));
        }
        candidates
    }

    fn check_abi(&self, abi: &Abi) -> Result<(), Rejection> {
        let Some(mismatch) = self.abi.find_mismatch(abi) else { return Ok(()) };
        let reason = abi.describe_mismatch(mismatch);
        let is_fatal = match mismatch {
            // Debian's loader skips the file only if `e_machine`, read in the loader's own byte order, differs.
            Mismatch::ByteOrder => !self.is_multiarch || abi.machine.0.swap_bytes() == self.abi.machine.0,
            Mismatch::ArmFloat => !self.is_multiarch,
            Mismatch::Class | Mismatch::Machine | Mismatch::Variant => false,
        };
        Err(if is_fatal { Rejection::Abort(reason) } else { Rejection::Skip(reason) })
    }

    fn check_library(&self, library: &ElfFile) -> Result<(), Rejection> {
        let is_for_linux = matches!(library.os_abi, elf::ELFOSABI_SYSV | elf::ELFOSABI_GNU)
            || (library.os_abi == elf::ELFOSABI_ARM_AEABI && self.abi.machine == elf::EM_ARM);
        if !is_for_linux {
            return Err(Rejection::Abort("it is built for another operating system".into()));
        }
        if library.file_type == elf::ET_EXEC || library.dynamic.flags & elf::DF_1_PIE.0 != 0 {
            return Err(Rejection::Abort("it is a program".into()));
        }
        check_shared_library(library)
    }

    fn is_builtin_name(&self, _: &OsStr) -> bool {
        false
    }

    fn is_builtin_library(&self, _: &ElfFile) -> bool {
        false
    }

    fn list_aliases(&self, requested_name: &OsStr, file: &LoadedFile) -> Vec<OsString> {
        let mut aliases = Vec::from_iter(file.elf.dynamic.soname.clone());
        // A name with a token can expand to a different file for each library that needs it.
        if !self.token_regex.is_match(requested_name.as_bytes()) {
            aliases.push(requested_name.to_owned());
        }
        aliases
    }

    fn continues_after_open_error(&self) -> bool {
        true
    }

    fn supports_symbol_versions(&self) -> bool {
        true
    }
}

//! Finds a file's ELF interpreter in the sysroot, and selects the matching loader implementation.

use super::{
    elf::ElfFile,
    glibc::GlibcLoader,
    loader::Loader,
    musl::{self, MuslLoader},
    sysroot::{Location, Sysroot, format_io_error},
};
use crate::model::limits::MAX_LOADER_FILE_BYTES;
use anyhow::Result;
use std::{ffi::OsStr, path::Path};

const INTERPRETER_DIRECTORIES: [&str; 4] = ["/lib", "/lib64", "/lib32", "/libx32"];
const GLIBC_INTERPRETER_PREFIXES: [&str; 3] = ["ld-linux", "ld.so.", "ld64.so."];

pub struct Interpreter {
    pub location: Location,
    /// The error is the reason why the interpreter cannot be used.
    pub elf: Result<ElfFile, String>,
}

/// Returns `None` if `file` is a library and the sysroot has no compatible interpreter.
pub fn find_interpreter(sysroot: &Sysroot, file: &ElfFile) -> Option<Interpreter> {
    match &file.interpreter {
        Some(path) => Some(open_interpreter(sysroot, sysroot.locate_loader_path(path), file)),
        None => find_interpreter_for_library(sysroot, file),
    }
}

pub fn create_loader<'a>(
    sysroot: &'a Sysroot,
    interpreter: Option<&Interpreter>,
    program: &ElfFile,
    program_location: &Location,
    library_path: &OsStr,
) -> Result<Box<dyn Loader + 'a>> {
    let abi = interpreter.and_then(|interpreter| interpreter.elf.as_ref().ok()).unwrap_or(program).abi;
    let location = interpreter.map(|interpreter| &interpreter.location);
    if let Some(location) = location.filter(|location| is_musl(location)) {
        return Ok(Box::new(MuslLoader::new(sysroot, abi, location, library_path)?));
    }
    let image =
        location.and_then(|location| sysroot.read_file(location, MAX_LOADER_FILE_BYTES).ok()).unwrap_or_default();
    Ok(Box::new(GlibcLoader::new(sysroot, abi, &image, library_path, &program_location.parent())?))
}

fn is_musl(interpreter: &Location) -> bool {
    interpreter.file_name().starts_with(musl::INTERPRETER_PREFIX)
}

fn is_glibc(interpreter: &Location) -> bool {
    GLIBC_INTERPRETER_PREFIXES.iter().any(|prefix| interpreter.file_name().starts_with(prefix))
}

fn open_interpreter(sysroot: &Sysroot, location: Location, program: &ElfFile) -> Interpreter {
    let read_elf = || {
        let opened = sysroot.open_file(&location).map_err(|error| format_io_error(&error))?;
        let elf = ElfFile::read(&opened.file).map_err(|error| error.to_string())?;
        program.abi.check_compatibility(&elf.abi)?;
        Ok(elf)
    };
    Interpreter { elf: read_elf(), location }
}

/// A library specifies no interpreter, so use one for its ABI from the sysroot, preferring that of its libc.
fn find_interpreter_for_library(sysroot: &Sysroot, library: &ElfFile) -> Option<Interpreter> {
    let needs_musl =
        library.dynamic.needed.iter().any(|name| name == "libc.so" || name.to_string_lossy().contains("musl"));
    let locations = INTERPRETER_DIRECTORIES.iter().flat_map(|directory| {
        let names = sysroot.list_directory(&Location::from_target_path(directory));
        names.into_iter().map(move |name| Location::from_target_path(Path::new(directory).join(name)))
    });
    locations
        .filter(|location| is_glibc(location) || is_musl(location))
        .map(|location| open_interpreter(sysroot, location, library))
        .filter(|interpreter| interpreter.elf.is_ok())
        .min_by_key(|interpreter| is_musl(&interpreter.location) != needs_musl)
}

//! Runs the library search and the symbol checks for one file.

use super::{elf::ElfFile, interpreter, report::Report, search::LibrarySearch, symbols, sysroot::Sysroot};
use crate::model::Diagnostic;
use anyhow::{Result, bail};
use std::{ffi::OsStr, fmt::Display, path::Path};

const FILE_HINT: &str = "pass an ELF program or shared library";

/// `library_path` is the target's `LD_LIBRARY_PATH`.
pub fn resolve_dependencies(file: &Path, sysroot: &Path, library_path: &OsStr) -> Result<Report> {
    let sysroot = Sysroot::open(sysroot)?;
    let create_error = |cause: &dyn Display| Diagnostic::input(format!("cannot read {}: {cause}", file.display()));
    let opened = sysroot.open_file(&sysroot.locate_host_path(file)).map_err(|error| create_error(&error))?;
    // The kernel gives the loader the program's path with symlinks resolved.
    let location = sysroot.locate_host_path(&opened.canonical_path);
    let program = ElfFile::read(&opened.file).map_err(|error| create_error(&error).hint(FILE_HINT))?;
    if !program.is_linked() {
        bail!(create_error(&"it is not linked").hint(FILE_HINT));
    }
    if program.interpreter.is_none() && program.dynamic.needed.is_empty() {
        return Ok(Report::default());
    }

    let interpreter = interpreter::find_interpreter(&sysroot, &program);
    let loader = interpreter::create_loader(&sysroot, interpreter.as_ref(), &program, &location, library_path)?;
    let is_program = program.interpreter.is_some();
    let mut search = LibrarySearch::new(&sysroot, &*loader, location, program);
    let mut report = Report {
        interpreter: interpreter.map(|interpreter| search.add_interpreter(interpreter)),
        libraries: search.load_dependencies()?,
        ..Report::default()
    };
    if loader.supports_symbol_versions() {
        report.missing_versions = symbols::find_missing_versions(&search);
        report.oldest_glibc = symbols::compute_glibc_requirement(&search.loaded_files);
    }
    // A plugin can take symbols from the program that loads it, and a missing library could define any symbol.
    if is_program && report.is_complete() {
        report.missing_symbols = symbols::find_missing_symbols(&search.loaded_files, loader.supports_symbol_versions());
    }
    Ok(report)
}

use crate::{
    ldd::{self, Report},
    model::Diagnostic,
    toolchain::Profile,
    workspace::{
        builder::{BuildSettings, Builder},
        state::Workspace,
    },
};
use anyhow::Result;
use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

/// The target's root directory, in which libraries are searched.
pub enum LibraryRoot {
    /// The sysroot of this attribute, which is realised first.
    Toolchain(String, Box<BuildSettings>),
    /// Any directory.
    Directory(PathBuf),
}

/// Finds the libraries of the ELF `file` as its loader would. `library_path` is the target's `LD_LIBRARY_PATH`.
pub fn resolve_libraries(
    workspace: &Workspace,
    file: &Path,
    root: &LibraryRoot,
    library_path: &OsStr,
) -> Result<Report> {
    match root {
        LibraryRoot::Directory(sysroot) => ldd::resolve_dependencies(file, sysroot, library_path),
        LibraryRoot::Toolchain(attr, settings) => {
            // A missing file is reported before the toolchain is built.
            fs_err::metadata(file).map_err(Diagnostic::input)?;
            let store = workspace.open_store()?;
            let toolchain = Builder { workspace, store: &store, settings }.realise_path(attr)?;
            ldd::resolve_dependencies(file, &Profile::read(&toolchain)?.sysroot(&toolchain), library_path)
        }
    }
}

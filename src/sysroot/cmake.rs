//! Finds the paths that a CMake package file names. `find_package` fails if an imported file is missing, even if that
//! is a program which the project never runs.

use regex::bytes::Regex;
use std::{
    ffi::OsStr,
    io::{self, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

const MAX_PACKAGE_FILE_BYTES: u64 = 16 << 20;

/// A path after a variable or `/usr`, as in `${_IMPORT_PREFIX}/bin/protoc`.
static PREFIXED_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(?:\$\{\w+\}|/usr\b)/*([\w.][\w.+@/-]*)").expect("the pattern is valid"));

pub fn is_package_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "cmake")
}

/// Returns the paths in a package file, without their prefixes.
pub fn read_references(package_file: impl Read) -> io::Result<Vec<PathBuf>> {
    let mut text = Vec::new();
    package_file.take(MAX_PACKAGE_FILE_BYTES).read_to_end(&mut text)?;
    Ok(PREFIXED_PATH.captures_iter(&text).map(|captures| OsStr::from_bytes(&captures[1]).into()).collect())
}

/// Variables are not evaluated, so `reference` is tried under every prefix that `package_file` may have been installed to.
pub fn list_candidate_paths(package_file: &Path, reference: &Path) -> impl Iterator<Item = PathBuf> {
    package_file.ancestors().skip(1).map(move |prefix| prefix.join(reference))
}

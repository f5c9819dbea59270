//! Classifies the paths of a root file system. All of them are relative, and have `/lib` and its siblings under `usr`.

use crate::model::globs::compile_globs;
use globset::GlobSet;
use std::{path::Path, sync::LazyLock};

/// The top-level directories that are merged into `usr`, besides [`LIBRARY_DIRECTORIES`].
const OTHER_MERGED_DIRECTORIES: [&str; 3] = ["bin", "include", "sbin"];
pub const LIBRARY_DIRECTORIES: [&str; 4] = ["lib", "lib32", "lib64", "libx32"];
pub const ALTERNATIVES_DIRECTORY: &str = "etc/alternatives";

/// Never stored, even if a symlink or a CMake file refers to them: they may be secret, or are large and of no use.
static FORBIDDEN: LazyLock<GlobSet> = LazyLock::new(|| {
    compile_patterns(&[
        "**/*.{key,p12,pem,pfx}",
        "**/.{debug,git,gnupg,ssh}",
        "{usr,usr/local,opt/*}/{etc,var}",
        "{usr,usr/local}/{lib,lib32,lib64,libx32}/{debug,firmware,locale,modules,ssl}",
        "{usr,usr/local}/share/{fonts,icons,locale,man,zoneinfo}",
    ])
});

/// What compilers, linkers and build systems look for.
static SEARCHED: LazyLock<GlobSet> = LazyLock::new(|| {
    compile_patterns(&[
        "{usr,usr/local}/include",
        "{usr,usr/local}/{lib,lib32,lib64,libx32}/**/*.{a,o,so,so.[0-9]*,spec,specs,pc,cmake,prl,h,hpp}",
        "{usr,usr/local}/{lib,lib32,lib64,libx32}/**/{cmake,gconv,include,include-fixed,metatypes,mkspecs}",
        "{usr,usr/local}/share/{aclocal,cmake,dbus-1/interfaces,gir-1.0,pkgconfig,wayland,wayland-protocols}",
        "{usr,usr/local}/share/*/{cmake,*.cmake}",
    ])
});

/// The exceptions to `SEARCHED`: private files of the target's interpreters and of its native compiler.
static PRIVATE: LazyLock<GlobSet> = LazyLock::new(|| {
    compile_patterns(&[
        "**/{bfd-plugins,dist-packages,lib-dynload,node_modules,perl,perl-base,perl5,site-packages}",
        "usr/lib/{chromium*,firefox*,grub,jvm}",
        "usr/lib/gcc/*/*/{libcc1.so,liblto_plugin.so*,plugin}",
    ])
});

/// The paths whose absence would break the toolchain, rather than one plugin or application.
static ESSENTIAL: LazyLock<GlobSet> = LazyLock::new(|| compile_patterns(&["usr/include", "usr/lib/gcc"]));

fn compile_patterns(patterns: &[&str]) -> GlobSet {
    compile_globs(&Vec::from_iter(patterns.iter().map(ToString::to_string))).expect("the patterns are valid")
}

pub fn is_merged_into_usr(path: &Path) -> bool {
    LIBRARY_DIRECTORIES.iter().chain(&OTHER_MERGED_DIRECTORIES).any(|directory| path.starts_with(directory))
}

pub fn is_storable(path: &Path) -> bool {
    (path.starts_with("usr") || path.starts_with("opt")) && !FORBIDDEN.is_match(path)
}

/// Whether `path` is stored even if nothing refers to it. It must be storable.
pub fn is_selected_by_default(path: &Path) -> bool {
    SEARCHED.is_match(path) && !PRIVATE.is_match(path)
}

/// Whether it is an error if `path` is unreadable. Any other unreadable path is omitted.
pub fn is_essential(path: &Path, is_directory: bool) -> bool {
    let directory = if is_directory { Some(path) } else { path.parent() };
    directory.is_some_and(is_library_search_directory) || ESSENTIAL.is_match(path)
}

/// `usr`, `usr/lib` and its siblings, or a multiarch directory.
fn is_library_search_directory(directory: &Path) -> bool {
    match Vec::from_iter(directory.iter().map(|name| name.to_str().unwrap_or_default()))[..] {
        ["usr"] => true,
        ["usr", name] => LIBRARY_DIRECTORIES.contains(&name),
        ["usr", "lib", name] => name.contains("-linux"),
        _ => false,
    }
}

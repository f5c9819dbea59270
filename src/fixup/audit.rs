//! Rejects outputs with references that do not resolve outside the sandbox.

use super::scan::ScannedFile;
use crate::{
    model::{Diagnostic, Node, TreePath, limits::MAX_SYMLINK_TRAVERSALS},
    object_file::{FileSummary, normalize_path},
    store::{StagedTree, scan::EntryKind},
    sysroot,
};
use anyhow::Result;
use rayon::prelude::*;
use std::{
    collections::HashSet,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

const SANDBOX_DIRECTORIES: [&str; 6] = ["src", "tools", "host", "target", "build", "out"];
const MAX_REPORTED_VIOLATIONS: usize = 20;

/// Fails if an interpreter, library path, `#!` line or symlink in `output` points into a sandbox directory.
pub fn check_sandbox_paths(output: &str, entries: &[(TreePath, EntryKind)], files: &[ScannedFile]) -> Result<()> {
    let mut violations = Vec::new();
    let mut check_reference = |path: &TreePath, kind: &str, target: &Path| {
        if is_sandbox_path(target) {
            violations.push(format!("${output}/{path}: its {kind} {target:?} points into the sandbox"));
        }
    };
    for file in files {
        for (kind, target) in list_references(&file.summary) {
            check_reference(&file.path, kind, target);
        }
    }
    for (path, entry) in entries {
        let EntryKind::Link(target) = entry else { continue };
        let (normalized, escapes) = normalize_path(&path.parent().as_path().join(target));
        // The output is mounted directly under the sandbox's root, so a relative target that escapes continues there.
        let target = if escapes { &Path::new("/").join(normalized) } else { target };
        check_reference(path, "link target", target);
    }
    report_violations(
        "the output has references that resolve only inside the sandbox",
        violations,
        "use relative links and $ORIGIN, or install with a prefix such as /usr and DESTDIR=$out",
    )
}

/// Returns each path that a file refers to at run time, after a description of the reference.
fn list_references(summary: &FileSummary) -> Vec<(&'static str, &Path)> {
    let mut references = Vec::new();
    match summary {
        FileSummary::Object(object) => {
            let search_paths = object.dynamic.rpath.iter().chain(&object.dynamic.runpath);
            let directories = search_paths.flat_map(|list| list.as_bytes().split(|&byte| byte == b':'));
            references.extend(object.interpreter.as_deref().map(|path| ("interpreter", path)));
            references.extend(directories.map(|path| ("RPATH or RUNPATH", Path::new(OsStr::from_bytes(path)))));
            references.extend(object.dynamic.needed.iter().map(|name| ("needed library", Path::new(name))));
        }
        FileSummary::Script(line) => {
            references.extend(line.split_whitespace().map(|word| ("#! line", Path::new(word))))
        }
        FileSummary::Archive(_) => {}
    }
    references
}

fn is_sandbox_path(path: &Path) -> bool {
    let (normalized, _) = normalize_path(path);
    let top_directory = normalized.iter().next().and_then(OsStr::to_str).unwrap_or_default();
    path.is_absolute() && (SANDBOX_DIRECTORIES.contains(&top_directory) || top_directory.starts_with("out-"))
}

/// Fails unless every symlink, interpreter and needed library resolves inside `tree` or is in `external_libraries`.
/// The files of a prebuilt sysroot are exempt: the target may have their dependencies although the sysroot does not.
pub fn check_self_contained(tree: &StagedTree, external_libraries: &[String]) -> Result<()> {
    let mut violations = Vec::new();
    let mut files = Vec::new();
    for (path, _) in tree.tree().iter() {
        match resolve_symlinks(tree, path) {
            Some(Node::File(blob)) => files.extend(tree.find_source_path(blob).map(|source| (path, source))),
            Some(_) => {}
            None => violations.push(format!("{path}: the link is dangling or points outside the tree")),
        }
    }
    let summaries: Vec<_> =
        files.par_iter().map(|(path, source)| Ok((*path, FileSummary::read(source)?))).collect::<Result<_>>()?;
    let objects = summaries.iter().filter_map(|(path, summary)| match summary {
        Some(FileSummary::Object(object)) => Some((path, object)),
        _ => None,
    });
    let provided: HashSet<_> =
        objects.clone().map(|(path, object)| (path.as_path().file_name(), object.machine)).collect();
    let markers = tree.tree().files().filter(|(path, _)| path.as_path().ends_with(sysroot::MARKER_FILE));
    let sysroots: Vec<_> = markers.map(|(path, _)| path.parent()).collect();
    for (path, object) in objects.filter(|(path, _)| !sysroots.iter().any(|root| path.as_path().starts_with(root))) {
        for dependency in object.dynamic.needed.iter().map(Path::new).chain(object.interpreter.as_deref()) {
            let is_external = external_libraries.iter().any(|library| dependency.as_os_str() == library.as_str());
            if !is_external && !provided.contains(&(dependency.file_name(), object.machine)) {
                violations.push(format!("{path}: needs {dependency:?}, which is not in the tree for its architecture"));
            }
        }
    }
    report_violations(
        "the merge is not self-contained",
        violations,
        "add the part that provides it, or list the library in `needs_only`",
    )
}

/// Returns the node at `path` after following symlinks, or `None` if one dangles, loops or leaves `tree`.
fn resolve_symlinks<'a>(tree: &'a StagedTree, path: &TreePath) -> Option<&'a Node> {
    let mut resolved = PathBuf::new();
    let mut pending_components: Vec<_> = path.as_path().components().rev().collect();
    let mut traversal_count = 0;
    let find_node = |path: &Path| tree.tree().get(&TreePath::from_path(path).ok()?);
    while let Some(component) = pending_components.pop() {
        match component {
            Component::Normal(name) => resolved.push(name),
            Component::ParentDir if resolved.pop() => {}
            Component::CurDir => {}
            _ => return None,
        }
        if let Node::Link(target) = find_node(&resolved)? {
            traversal_count += 1;
            if traversal_count > MAX_SYMLINK_TRAVERSALS {
                return None;
            }
            resolved.pop();
            pending_components.extend(target.components().rev());
        }
    }
    find_node(&resolved)
}

fn report_violations(message: &str, mut violations: Vec<String>, hint: &str) -> Result<()> {
    if violations.is_empty() {
        return Ok(());
    }
    if violations.len() > MAX_REPORTED_VIOLATIONS {
        let omitted_count = violations.drain(MAX_REPORTED_VIOLATIONS..).count();
        violations.push(format!("and {omitted_count} more"));
    }
    Err(Diagnostic::failure(format!("{message}:\n  {}", violations.join("\n  "))).hint(hint).into())
}

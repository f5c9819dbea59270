//! Stages the user's files that an evaluation used, as the `recipes/` directory of a bundle.

use super::index::RECIPES_DIRECTORY;
use crate::{
    defs::EvaluationInputs,
    filesystem,
    local_source::{self, BundledDirectory},
    model::{
        Diagnostic, Name, Node, Tree, TreeError, TreePath,
        url_password::{contains_url_password, strip_url_credentials},
    },
    store::{StagedTree, StagingDirectory, scan},
};
use anyhow::{Context, Result};
use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

pub struct StagedRecipes {
    /// Its paths are relative to the bundle's root.
    pub tree: StagedTree,
    pub defs_path: String,
    pub local_directories: Vec<BundledDirectory>,
}

/// The paths of `sysroots` are relative to `defs/`.
pub fn stage_recipes(
    inputs: &EvaluationInputs,
    sysroots: StagedTree,
    staging: &StagingDirectory,
) -> Result<StagedRecipes> {
    let user_directory = inputs.user_directory.as_ref().map(fs_err::canonicalize).transpose()?.unwrap_or_default();
    let defs_path = compute_defs_path(&user_directory, &inputs.user_paths)?;
    let mut tree = StagedTree::default();
    tree.merge_at(&TreePath::from_path(&defs_path)?, sysroots)?;

    // `local` sources come first, because their bytes are hashed into keys and must not be redacted.
    let mut selections = Vec::new();
    for (path, source) in &inputs.local_sources {
        let bundle_path = join_lexically(&defs_path, path)?;
        let result = if source.is_file {
            let executable = scan::is_executable(&fs_err::metadata(&source.path)?);
            tree.add_file(bundle_path, staging.copy_file(&source.path, executable)?)
        } else {
            let selected = local_source::stage_tree(&Name::sanitise(path), source, staging)?;
            selections.push((bundle_path.clone(), &source.exclude, selected.tree().clone()));
            tree.merge_at(&bundle_path, selected)
        };
        result.map_err(|error| describe_conflict(&source.path, error))?;
    }
    for path in &inputs.user_paths {
        add_used_path(&mut tree, join_lexically(&defs_path, path)?, &user_directory.join(path), staging)?;
    }

    let mut local_directories = Vec::new();
    for (path, exclude, selected) in selections {
        let omitted = list_unselected_paths(tree.tree(), &path, &selected)?;
        if !omitted.is_empty() {
            local_directories.push(BundledDirectory { path, exclude: exclude.clone(), omitted });
        }
    }
    let defs_path = defs_path.into_string().ok().context("the name of the recipes' directory is not UTF-8")?;
    Ok(StagedRecipes { tree, defs_path, local_directories })
}

/// Returns the path of `user_directory` in the bundle, deep enough for the leading `..` of all `user_paths`.
fn compute_defs_path(user_directory: &Path, user_paths: &BTreeSet<String>) -> Result<PathBuf> {
    let count_parents =
        |path: &String| Path::new(path).components().take_while(|component| *component == Component::ParentDir).count();
    let depth = user_paths.iter().map(count_parents).max().unwrap_or(0);
    // The ancestors keep their names, since a path may descend through them again.
    let root = user_directory.ancestors().nth(depth).context("a recipe names a path above the root directory")?;
    Ok(Path::new(RECIPES_DIRECTORY).components().chain(user_directory.strip_prefix(root)?.components()).collect())
}

fn join_lexically(directory: &Path, relative_path: &str) -> Result<TreePath> {
    let mut path = directory.to_owned();
    for component in Path::new(relative_path).components() {
        if component == Component::ParentDir {
            path.pop();
        } else {
            path.push(component);
        }
    }
    Ok(TreePath::from_path(&path)?)
}

/// Adds the file or directory `source` unless `tree` has it already. Passwords are removed from a file's URLs: the
/// bundle contains the downloads, and no key depends on a URL.
fn add_used_path(tree: &mut StagedTree, path: TreePath, source: &Path, staging: &StagingDirectory) -> Result<()> {
    let metadata = fs_err::metadata(source)?;
    let result = if metadata.is_dir() {
        tree.add_directory(path)
    } else if matches!(tree.tree().get(&path), Some(Node::File(_))) {
        Ok(())
    } else {
        let executable = scan::is_executable(&metadata);
        let text = filesystem::read_text(source).ok().flatten();
        let file = match text.filter(|text| contains_url_password(text.as_bytes())) {
            Some(text) => staging
                .write_file(&mut strip_url_credentials(&text).as_bytes(), executable)
                .with_context(|| format!("cannot add {} to the bundle", source.display()))?,
            None => staging.copy_file(source, executable)?,
        };
        tree.add_file(path, file)
    };
    Ok(result.map_err(|error| describe_conflict(source, error))?)
}

/// Lists the topmost entries of `bundle` under `directory` that are not in `selected`, relative to `directory`.
fn list_unselected_paths(bundle: &Tree, directory: &TreePath, selected: &Tree) -> Result<BTreeSet<TreePath>> {
    let mut unselected = BTreeSet::new();
    for relative_path in bundle.iter().filter_map(|(path, _)| path.as_path().strip_prefix(directory).ok()) {
        let path = TreePath::from_path(relative_path)?;
        if selected.get(&path).is_none() && selected.get(&path.parent()).is_some() {
            unselected.insert(path);
        }
    }
    Ok(unselected)
}

fn describe_conflict(source: &Path, error: TreeError) -> Diagnostic {
    Diagnostic::input(format!("cannot add {} to the bundle: {error}", source.display()))
        .hint("a recipe follows a symlink inside a `local` directory; name the symlink's target instead")
}

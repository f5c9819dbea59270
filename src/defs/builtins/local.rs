//! `local`: a stage that contains a file or directory of the definitions or the project.

use super::stage::{List, add_stage};
use crate::{
    defs::{
        builtin_files::BuiltinEntry,
        loader::Loader,
        overlay::{Entry, Origin},
        passwords::{check_local_source, find_password_files},
        stage_value::StageValue,
    },
    local_source,
    model::{Kind, Literal, LocalSource, Name, TreePath, globs::compile_globs, secret::contains_secret_key},
    store::scan::{self, EntryKind},
};
use anyhow::{Result, anyhow, ensure};
use globset::GlobSet;
use starlark::{environment::GlobalsBuilder, eval::Evaluator, starlark_module};
use std::{collections::BTreeMap, path::Path};

type Literals = BTreeMap<TreePath, Literal>;

#[starlark_module]
pub fn register_functions(globals: &mut GlobalsBuilder) {
    fn local(
        path: &str,
        #[starlark(require = named, default = List::default())] exclude: List<String>,
        eval: &mut Evaluator,
    ) -> anyhow::Result<StageValue> {
        let loader = Loader::from_evaluator(eval)?;
        let entry = loader.resolve_from_caller(eval, path)?;
        let name = Name::sanitise(entry.path.rsplit('/').next().unwrap_or_default());
        let kind = define_source(loader, &entry, &name, &exclude.items)?;
        let stage = add_stage(loader, name, kind)?;
        let is_file = loader.graph.borrow()[stage.input.stage].is_file();
        ensure!(!is_file || exclude.items.is_empty(), "`exclude` applies to directories, and {entry} is a file");
        Ok(stage)
    }
}

fn define_source(loader: &Loader, entry: &Entry, name: &Name, exclude: &[String]) -> Result<Kind> {
    for pattern in exclude {
        ensure!(
            TreePath::new(pattern).is_ok_and(|path| path.as_bytes() == pattern.trim_end_matches('/').as_bytes()),
            "the `exclude` pattern {pattern:?} cannot match; write it relative to the directory, without `.` or `..`"
        );
    }
    let excluded = compile_globs(exclude)?;
    let path = match &entry.origin {
        Origin::Builtin(BuiltinEntry::File(bytes)) => {
            let file = Literal::File { bytes: bytes.to_vec(), executable: false };
            return Ok(Kind::Files { entries: [(TreePath::new(&**name)?, file)].into(), is_file: true });
        }
        Origin::Builtin(BuiltinEntry::Directory) => {
            return Ok(Kind::Files {
                entries: read_builtin_directory(loader, &entry.path, &excluded)?,
                is_file: false,
            });
        }
        Origin::User(path) | Origin::Unreadable { path, .. } => fs_err::canonicalize(path)?,
    };
    let user_directory = loader.overlay.user_directory.as_ref().map(fs_err::canonicalize).transpose()?;
    let source = LocalSource {
        is_file: !path.is_dir(),
        path,
        exclude: exclude.to_vec(),
        project_directory: user_directory.as_deref().and_then(Path::parent).map(Path::to_owned),
    };
    loader.local_sources.borrow_mut().insert((entry.path.clone(), exclude.to_vec()), source.clone());
    if !source.is_file && matches!(loader.overlay.builtin.find_entry(&entry.path), Some(BuiltinEntry::Directory)) {
        return Ok(Kind::Files {
            entries: overlay_directory(loader, &entry.path, &source, &excluded)?,
            is_file: false,
        });
    }
    Ok(Kind::Local(source))
}

fn read_builtin_directory(loader: &Loader, directory: &str, excluded: &GlobSet) -> Result<Literals> {
    let files = loader.overlay.builtin.list_files(directory).into_iter().filter(|(path, _)| !excluded.is_match(path));
    files
        .map(|(path, bytes)| Ok((TreePath::new(path)?, Literal::File { bytes: bytes.into(), executable: false })))
        .collect()
}

/// Returns the files of the built-in `directory`, with those of the user's `source` replacing or adding to them.
fn overlay_directory(loader: &Loader, directory: &str, source: &LocalSource, excluded: &GlobSet) -> Result<Literals> {
    check_local_source(source, &find_password_files(loader)?)?;
    let mut files = Literals::new();
    for (path, kind) in local_source::list_entries(source)? {
        let literal = match kind {
            EntryKind::Directory => continue,
            EntryKind::Link(target) => Literal::Link(target),
            EntryKind::File { .. } => read_user_file(&source.path.join(&path))?,
        };
        files.insert(path, literal);
    }
    for (path, builtin_file) in read_builtin_directory(loader, directory, excluded)? {
        let user_path = source.path.join(&path);
        if files.contains_key(&path) && user_path.exists() {
            continue;
        }
        // An override counts even if it is git-ignored, and is an error if it is dangling or unreadable.
        let entry = loader.overlay.resolve("", &format!("//{directory}/{}", path.as_path().display()))?;
        let file = if matches!(entry.origin, Origin::Builtin(_)) { builtin_file } else { read_user_file(&user_path)? };
        files.insert(path, file);
    }
    Ok(files)
}

fn read_user_file(path: &Path) -> Result<Literal> {
    let metadata = fs_err::metadata(path)?;
    ensure!(metadata.is_file(), "{} overrides a built-in file, but is not a file", path.display());
    let bytes = std::fs::read(path).map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
    ensure!(!contains_secret_key(&bytes), "{} contains a secret key, which must not be stored", path.display());
    Ok(Literal::File { bytes, executable: scan::is_executable(&metadata) })
}

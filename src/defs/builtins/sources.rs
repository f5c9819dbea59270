//! `fetch`, `debian_file` and `unpack`.

use super::stage::{List, add_stage};
use crate::{
    defs::{
        builtin_sources::is_builtin_source, loader::Loader, passwords::list_url_passwords, stage_value::StageValue,
    },
    model::{
        DebianFile, Fetch, Kind, Name, Sha256, TreePath, Unpack, globs::check_glob, secret::contains_secret_key,
        url_password::strip_url_credentials,
    },
};
use anyhow::{Context, Result, ensure};
use either::Either;
use starlark::{environment::GlobalsBuilder, eval::Evaluator, starlark_module, values::none::NoneOr};
use url::Url;

fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn derive_name(path: &str) -> Name {
    Name::sanitise(get_file_name(path))
}

fn strip_archive_suffixes(name: &str) -> &str {
    let name = [".gz", ".xz", ".bz2", ".zst", ".tgz", ".deb", ".tar", ".orig"]
        .iter()
        .fold(name, |name, suffix| name.trim_suffix(suffix));
    get_file_name(name)
}

fn parse_url(text: &str) -> Result<Url> {
    ensure!(!contains_secret_key(text.as_bytes()), "a URL in `urls` contains a secret key");
    let redacted = strip_url_credentials(text);
    let url = Url::parse(text).with_context(|| format!("{redacted:?} is not a URL"))?;
    ensure!(["https", "http", "file"].contains(&url.scheme()), "{redacted:?} is not an https, http or file URL");
    // The checks that keep passwords out of stores and bundles search text, so they must recognise this one.
    ensure!(
        url.password().is_none() || redacted != text,
        "a URL in `urls` has a password with special characters; percent-encode them"
    );
    Ok(url)
}

pub fn create_debian_fetch(suite: &str, package: &str, path: &str, sha256: Sha256, snapshot: &str) -> Result<Fetch> {
    let file = DebianFile {
        suite: suite.parse()?,
        package: package.parse()?,
        path: TreePath::new(path)?,
        snapshot: snapshot.parse()?,
        is_builtin: is_builtin_source(get_file_name(path), &sha256),
    };
    Ok(Fetch { sha256, urls: Vec::new(), debian: Some(file) })
}

#[starlark_module]
pub fn register_functions(globals: &mut GlobalsBuilder) {
    fn fetch(
        urls: List<String>,
        sha256: &str,
        #[starlark(require = named)] name: Option<&str>,
        eval: &mut Evaluator,
    ) -> anyhow::Result<StageValue> {
        let loader = Loader::from_evaluator(eval)?;
        let parsed = urls.items.iter().map(|url| parse_url(url)).collect::<anyhow::Result<Vec<_>>>()?;
        let passwords = urls.items.iter().flat_map(|url| list_url_passwords(url));
        loader.url_passwords.borrow_mut().extend(passwords.map(str::to_owned));
        let first = parsed.first().context("`urls` is empty")?;
        let name = name.map_or_else(|| Ok(derive_name(first.path())), str::parse)?;
        let fetch = Fetch { sha256: sha256.trim().parse()?, urls: urls.items, debian: None };
        add_stage(loader, name, Kind::Fetch(fetch))
    }

    fn debian_file(
        #[starlark(require = named)] suite: &str,
        #[starlark(require = named)] package: &str,
        #[starlark(require = named)] path: &str,
        #[starlark(require = named)] sha256: &str,
        #[starlark(require = named)] snapshot: &str,
        eval: &mut Evaluator,
    ) -> anyhow::Result<StageValue> {
        let fetch = create_debian_fetch(suite, package, path, sha256.parse()?, snapshot)?;
        add_stage(Loader::from_evaluator(eval)?, derive_name(path), Kind::Fetch(fetch))
    }

    fn unpack(
        #[starlark(require = pos)] archives: Either<&StageValue, List<&StageValue>>,
        #[starlark(require = named)] name: Option<&str>,
        #[starlark(require = named, default = NoneOr::None)] member: NoneOr<String>,
        #[starlark(require = named)] drop: Option<&str>,
        #[starlark(require = named, default = List::default())] only: List<String>,
        #[starlark(require = named, default = List::default())] exclude: List<String>,
        eval: &mut Evaluator,
    ) -> anyhow::Result<StageValue> {
        let loader = Loader::from_evaluator(eval)?;
        let archives = archives.either(|archive| vec![archive], |list| list.items);
        for archive in &archives {
            ensure!(
                loader.graph.borrow()[archive.input.stage].is_file(),
                "{archive} is a directory; `unpack` takes a `fetch` or a `local` file"
            );
        }
        let first = archives.first().context("the list of archives is empty")?;
        let member = member.into_option();
        let derive_default_name = || Name::sanitise(strip_archive_suffixes(member.as_deref().unwrap_or(&first.name)));
        let name = name.map_or_else(|| Ok(derive_default_name()), str::parse)?;
        for pattern in only.items.iter().chain(&exclude.items) {
            check_glob(pattern)?;
        }
        let unpack = Unpack {
            archives: archives.iter().map(|archive| archive.input.clone()).collect(),
            member,
            drop: drop.map(TreePath::new).transpose()?,
            only: only.items,
            exclude: exclude.items,
        };
        add_stage(loader, name, Kind::Unpack(unpack))
    }
}

//! Downloads one file of a Debian package from the first mirror that has it.

use super::{
    helper::download_path,
    mirrors::{DEBIAN_ORIGIN, list_mirrors},
    state::{AptState, PackageKind, find_field},
};
use crate::{
    fetch::{
        http::{encode_path, redact_url},
        progress::ProgressCallback,
    },
    model::{DebianFile, Name},
    store::Store,
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::Read,
    sync::{Arc, OnceLock},
};

/// `Origin` is among the first fields of a Release file.
const RELEASE_HEADER_BYTES: u64 = 16 << 10;

#[derive(PartialEq, Eq, Hash)]
struct IndexKey {
    mirror: String,
    suite: Name,
    kind: PackageKind,
}

/// A package index, or the error message from downloading it. The first thread that needs it downloads it.
type SharedIndex = Arc<OnceLock<Result<AptState, String>>>;

pub struct AptClient<'a> {
    store: &'a Store,
    mirrors: OnceLock<Vec<String>>,
    indexes: Mutex<HashMap<IndexKey, SharedIndex>>,
    /// The mirrors that have served a Release file with Debian's origin.
    confirmed_mirrors: Mutex<HashSet<String>>,
}

impl<'a> AptClient<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, mirrors: OnceLock::new(), indexes: Mutex::default(), confirmed_mirrors: Mutex::default() }
    }

    pub fn has_mirror(&self) -> bool {
        !self.mirrors.get_or_init(list_mirrors).is_empty()
    }

    /// Downloads `file` and opens it. The caller verifies its content.
    pub fn download_file(&self, file: &DebianFile, on_progress: ProgressCallback) -> Result<File> {
        let mut errors = Vec::new();
        for mirror in self.mirrors.get_or_init(list_mirrors) {
            match self.download_from_mirror(mirror, file, on_progress) {
                Ok(downloaded) => return Ok(downloaded),
                Err(error) => errors.push(format!("{}: {error:#}", redact_url(mirror))),
            }
            on_progress(0, None)?;
        }
        bail!("{}", errors.join("; "))
    }

    fn download_from_mirror(&self, mirror: &str, file: &DebianFile, on_progress: ProgressCallback) -> Result<File> {
        let file_name = file.path.as_path().file_name().unwrap_or_default().to_string_lossy();
        if !file_name.ends_with(".deb") {
            return self.download_through_index(mirror, file, PackageKind::Source, on_progress);
        }
        let result = self.download_by_path(mirror, file, on_progress);
        // A mirror may have its own pool layout, which only its index describes. Only the index for amd64 is used.
        let architecture = file_name.trim_suffix(".deb").splitn(3, '_').nth(2);
        if result.is_ok() || architecture.is_some_and(|architecture| !["amd64", "all"].contains(&architecture)) {
            return result;
        }
        on_progress(0, None)?;
        self.download_through_index(mirror, file, PackageKind::Binary, on_progress)
    }

    fn download_by_path(&self, mirror: &str, file: &DebianFile, on_progress: ProgressCallback) -> Result<File> {
        if !self.confirmed_mirrors.lock().contains(mirror) {
            let download_release = |name| {
                download_path(self.store, mirror, &format!("dists/{}/{name}", file.suite), &|_, _| on_progress(0, None))
            };
            let release = download_release("InRelease").or_else(|_| download_release("Release"))?;
            let mut header = Vec::new();
            release.take(RELEASE_HEADER_BYTES).read_to_end(&mut header)?;
            check_origin(find_field(&String::from_utf8_lossy(&header), "Origin").unwrap_or_default())?;
            self.confirmed_mirrors.lock().insert(mirror.into());
        }
        download_path(self.store, mirror, &encode_path(file.path.as_bytes()), on_progress)
    }

    fn download_through_index(
        &self,
        mirror: &str,
        file: &DebianFile,
        kind: PackageKind,
        on_progress: ProgressCallback,
    ) -> Result<File> {
        let file_name = file.path.as_path().file_name().unwrap_or_default().to_string_lossy();
        let key = IndexKey { mirror: mirror.to_owned(), suite: file.suite.clone(), kind };
        let index = self.indexes.lock().entry(key).or_default().clone();
        let state = index.get_or_init(|| {
            self.download_debian_index(mirror, &file.suite, kind, on_progress).map_err(|error| format!("{error:#}"))
        });
        let state = state.as_ref().map_err(|message| anyhow!("{message}"))?;

        let (mut query, mut arguments) = match kind {
            PackageKind::Binary => (vec!["show"], vec!["download"]),
            PackageKind::Source => {
                (vec!["showsrc", "--only-source"], vec!["source", "--download-only", "--only-source"])
            }
        };
        query.extend(["--", &*file.package]);
        let paragraphs = state.query_index(&query, on_progress)?;
        // A suite may list several versions of a package, and apt would choose the newest.
        let version = find_version(&paragraphs, &file_name)
            .with_context(|| format!("no version of {} in {} contains {file_name}", file.package, file.suite))?;
        let package = format!("{}={version}", file.package);
        arguments.extend(select_source_filter(&file_name));
        arguments.extend(["--", &package]);

        let directory = self.store.create_scratch_directory()?;
        state.run_command("apt-get", &arguments, &directory, on_progress)?;
        let path = match kind {
            // apt adds the epoch to a binary package's file name.
            PackageKind::Binary => fs_err::read_dir(&*directory)?.next().context("apt-get downloaded no file")??.path(),
            PackageKind::Source => directory.join(&*file_name),
        };
        Ok(fs_err::File::open(path)?.into_file())
    }

    fn download_debian_index(
        &self,
        mirror: &str,
        suite: &Name,
        kind: PackageKind,
        on_progress: ProgressCallback,
    ) -> Result<AptState> {
        let state = AptState::download_index(self.store, mirror, suite, kind, on_progress)?;
        check_origin(&state.read_origin()?.unwrap_or_default())?;
        Ok(state)
    }
}

fn check_origin(origin: &str) -> Result<()> {
    ensure!(origin == DEBIAN_ORIGIN, "not a Debian mirror: the Origin of its Release file is {origin:?}");
    Ok(())
}

/// Returns the version of the first control paragraph that lists `file_name`.
pub(crate) fn find_version<'a>(paragraphs: &'a str, file_name: &str) -> Option<&'a str> {
    let lists_file = |paragraph: &&str| paragraph.split([' ', '\n', '/']).any(|word| word == file_name);
    find_field(paragraphs.split("\n\n").find(lists_file)?, "Version")
}

/// Returns the `apt-get source` option that skips the other kinds of file, any of which a mirror may lack.
fn select_source_filter(file_name: &str) -> Option<&'static str> {
    let uncompressed_name = [".gz", ".bz2", ".xz", ".lzma", ".zst"]
        .into_iter()
        .find_map(|extension| file_name.strip_suffix(extension))
        .unwrap_or(file_name);
    // apt classifies a `.debian.tar` as a diff, so that suffix is tested before `.tar`.
    [(".debian.tar", "--diff-only"), (".diff", "--diff-only"), (".tar", "--tar-only"), (".dsc", "--dsc-only")]
        .into_iter()
        .find_map(|(suffix, option)| uncompressed_name.ends_with(suffix).then_some(option))
}

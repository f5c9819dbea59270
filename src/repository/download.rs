//! Downloads the package indexes of a repository, and verifies them against its key.

use super::{
    index::RepositoryIndex,
    keyring::Keyring,
    location::Repository,
    release::{IndexFile, Release},
};
use crate::{
    archive::decompress,
    fetch::{Mirror, MirrorClient, compute_sha256, http::TransientFailure},
    model::Diagnostic,
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::io::Read;

const MAX_RELEASE_BYTES: u64 = 16 << 20;
/// Applies to the indexes of one repository together, after decompression.
const MAX_INDEX_BYTES: u64 = 512 << 20;

/// Takes all files from the first mirror that has a valid set.
pub fn download_index(
    client: &MirrorClient,
    repository: &Repository,
    keyring: &Keyring,
    architecture: &str,
) -> Result<RepositoryIndex> {
    let identifier = repository.format_identifier();
    let mirrors = if repository.use_debian_mirrors {
        client.list_debian_mirrors()
    } else {
        vec![Mirror::Url(repository.url.clone())]
    };
    if mirrors.is_empty() {
        let message = format!("cannot download the index of `{identifier}`: no Debian mirror is configured");
        bail!(Diagnostic::failure(message).hint("name a Debian mirror in TCSTORE_DEBIAN_MIRRORS"));
    }
    let mut details = String::new();
    for mirror in &mirrors {
        match (IndexDownload { client, mirror, repository }).download_all(keyring, architecture) {
            Ok(index) => return Ok(index),
            Err(error) => details += &format!("\n  {mirror}: {error:#}"),
        }
    }
    let hint = "check the repository's `url`, `suite`, `components` and `key`; unverified indexes are never used";
    bail!(Diagnostic::failure(format!("cannot use the repository `{identifier}`{details}")).hint(hint))
}

struct IndexDownload<'a> {
    client: &'a MirrorClient<'a>,
    mirror: &'a Mirror,
    repository: &'a Repository,
}

impl IndexDownload<'_> {
    fn download_all(&self, keyring: &Keyring, architecture: &str) -> Result<RepositoryIndex> {
        let release = self.download_release(keyring)?;
        let mut files = Vec::new();
        let mut remaining_bytes = MAX_INDEX_BYTES;
        for compressions in release.list_indexes(self.repository, architecture)? {
            let (file, content) = self.download_any_compression(&release, &compressions)?;
            let text = decode_index(file, content, &mut remaining_bytes).with_context(|| file.path.clone())?;
            files.push((file.path.clone(), text));
        }
        let has_snapshots = self.repository.use_debian_mirrors || self.repository.snapshot_url.is_some();
        Ok(RepositoryIndex {
            identifier: self.repository.format_identifier(),
            snapshot: has_snapshots.then(|| release.format_snapshot()).transpose()?,
            is_fallback: release.is_fallback,
            files,
        })
    }

    /// `path` is relative to the directory of the `Release` file.
    fn download_file(&self, path: &str, max_bytes: u64) -> Result<Vec<u8>> {
        let suite = &self.repository.suite;
        let path = if self.repository.is_flat() { format!("{suite}{path}") } else { format!("dists/{suite}/{path}") };
        let path = path.trim_prefix("./").trim_start_matches('/');
        self.client.download_file(self.mirror, path, max_bytes).with_context(|| path.to_owned())
    }

    fn download_release(&self, keyring: &Keyring) -> Result<Release> {
        let inline_error = match self.download_file("InRelease", MAX_RELEASE_BYTES) {
            Ok(content) => {
                let text = keyring.verify_inline_signature(&content).context("InRelease")?;
                return Release::parse(&text, self.repository).context("InRelease");
            }
            Err(error) if is_server_failure(&error) => return Err(error),
            Err(error) => error,
        };
        let Ok(content) = self.download_file("Release", MAX_RELEASE_BYTES) else { return Err(inline_error) };
        let signature = self.download_file("Release.gpg", MAX_RELEASE_BYTES);
        let signature =
            signature.map_err(|error| anyhow!("the repository is not signed: {inline_error:#}; {error:#}"))?;
        keyring.verify_detached_signature(&signature, &content).context("Release.gpg")?;
        Release::parse(&String::from_utf8_lossy(&content), self.repository).context("Release")
    }

    /// A `Release` file may list compressions that the repository does not have.
    fn download_any_compression<'f>(
        &self,
        release: &Release,
        compressions: &'f [IndexFile],
    ) -> Result<(&'f IndexFile, Vec<u8>)> {
        let mut first_error = None;
        for file in compressions {
            ensure!(file.size <= MAX_INDEX_BYTES, "{}: {}", file.path, describe_size_limit());
            // A path by hash stays valid while the mirror is updated.
            let directory = file.path.trim_end_matches(|c| c != '/');
            let hash_path = release.has_paths_by_hash.then(|| format!("{directory}by-hash/SHA256/{}", file.sha256));
            for path in hash_path.iter().chain([&file.path]) {
                // The excess is allowed so that an index of another release is reported as such.
                match self.download_file(path, file.size + MAX_RELEASE_BYTES) {
                    Ok(content) => return verify_index(file, &content).map(|()| (file, content)),
                    Err(error) if is_server_failure(&error) => return Err(error),
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
        }
        Err(first_error.unwrap_or_else(|| anyhow!("the index has no file")))
    }
}

/// Whether a request for any other file would probably fail as well.
fn is_server_failure(error: &anyhow::Error) -> bool {
    TransientFailure::from_error(error).is_some()
}

fn describe_size_limit() -> String {
    format!("the repository's indexes exceed the limit of {} MiB", MAX_INDEX_BYTES >> 20)
}

fn verify_index(file: &IndexFile, content: &[u8]) -> Result<()> {
    let actual = compute_sha256(content)?;
    ensure!(
        actual == file.sha256,
        "{}: hash mismatch: the signed Release file has SHA-256 {}, got {actual}; retry if the mirror is being updated",
        file.path,
        file.sha256
    );
    Ok(())
}

fn decode_index(file: &IndexFile, mut content: Vec<u8>, remaining_bytes: &mut u64) -> Result<String> {
    if file.is_compressed {
        let compressed = std::mem::take(&mut content);
        let mut stream = &compressed[..];
        let decoder = decompress(&mut stream).map_err(|_| anyhow!("it is not in a supported compression format"))?;
        decoder.take(*remaining_bytes + 1).read_to_end(&mut content).context("cannot decompress it")?;
    }
    *remaining_bytes = remaining_bytes.checked_sub(content.len() as u64).with_context(describe_size_limit)?;
    // Old descriptions may be in Latin-1.
    Ok(String::from_utf8_lossy_owned(content))
}

//! The `Release` file of a suite: its identity, its validity period, and the hashes of its indexes.

use super::{
    control::{Paragraph, for_each_paragraph},
    location::Repository,
};
use crate::model::{Name, Sha256};
use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use std::collections::{BTreeMap, BTreeSet};

/// Best first.
const INDEX_SUFFIXES: [&str; 5] = [".xz", ".zst", ".bz2", ".gz", ""];

pub struct Release {
    pub is_fallback: bool,
    pub has_paths_by_hash: bool,
    date: Option<Timestamp>,
    has_separate_index_for_all: bool,
    /// By path, relative to the directory of the `Release` file.
    files: BTreeMap<String, (Sha256, u64)>,
}

/// One compression of an index.
pub struct IndexFile {
    pub path: String,
    pub sha256: Sha256,
    pub size: u64,
    pub is_compressed: bool,
}

impl Release {
    /// Parses signed `text`, and checks that it is current and belongs to the suite of `repository`.
    pub fn parse(text: &str, repository: &Repository) -> Result<Self> {
        let mut releases = Vec::new();
        for_each_paragraph(text, |paragraph| {
            releases.push(Self::parse_paragraph(paragraph, repository));
            Ok(())
        })?;
        releases.into_iter().next().context("it is empty")?
    }

    fn parse_paragraph(paragraph: &Paragraph, repository: &Repository) -> Result<Self> {
        check_suite(paragraph, repository)?;
        if repository.check_valid_until
            && let Some(expiration_time) = parse_date_field(paragraph, "Valid-Until")?
            && expiration_time < Timestamp::now()
        {
            bail!(
                "it expired at {expiration_time} (Valid-Until); use a current mirror, \
                 or set `check_valid_until = false` for an archived repository"
            );
        }
        let mut files = BTreeMap::new();
        for line in paragraph.get_field("SHA256").lines() {
            let parse_line = || {
                let [sha256, size, path] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
                Some((path.trim_prefix("./").into(), (sha256.to_lowercase().parse().ok()?, size.parse().ok()?)))
            };
            files.extend([parse_line().with_context(|| format!("invalid line in `SHA256`: {:?}", line.trim()))?]);
        }
        ensure!(!files.is_empty(), "it has no `SHA256` field, and weaker hashes are not accepted");
        let has_all = paragraph.get_field("Architectures").split_whitespace().any(|name| name == "all");
        Ok(Self {
            is_fallback: paragraph.is_enabled("NotAutomatic"),
            has_paths_by_hash: paragraph.is_enabled("Acquire-By-Hash"),
            date: parse_date_field(paragraph, "Date").unwrap_or_default(),
            has_separate_index_for_all: has_all && paragraph.find_field("No-Support-for-Architecture-all").is_none(),
            files,
        })
    }

    /// The start of the day after the release, by which a snapshot service has imported it.
    pub fn format_snapshot(&self) -> Result<Name> {
        let date = self.date.context("its Release file has no valid `Date`, which selects the snapshot")?;
        Ok(date.checked_add(SignedDuration::from_hours(24))?.strftime("%Y%m%dT000000Z").to_string().parse()?)
    }

    /// Lists the indexes of `repository` for `architecture`, each as its compressions.
    pub fn list_indexes(&self, repository: &Repository, architecture: &str) -> Result<Vec<Vec<IndexFile>>> {
        if repository.is_flat() {
            return Ok(vec![self.find_index("Packages").context("its Release file lists no `Packages`")?]);
        }
        let mut indexes = Vec::new();
        for component in &repository.components {
            let index_for_all = self.find_index(&format!("{component}/binary-all/Packages"));
            let index_for_all = index_for_all.filter(|_| self.has_separate_index_for_all);
            let index = self.find_index(&format!("{component}/binary-{architecture}/Packages"));
            if index.is_none() && index_for_all.is_none() {
                bail!("it has no component `{component}` for {architecture}; {}", self.describe_contents());
            }
            indexes.extend(index.into_iter().chain(index_for_all));
        }
        Ok(indexes)
    }

    fn find_index(&self, uncompressed_path: &str) -> Option<Vec<IndexFile>> {
        let find_file = |suffix: &str| {
            let path = format!("{uncompressed_path}{suffix}");
            let &(sha256, size) = self.files.get(&path)?;
            Some(IndexFile { path, sha256, size, is_compressed: !suffix.is_empty() })
        };
        Some(Vec::from_iter(INDEX_SUFFIXES.into_iter().filter_map(find_file))).filter(|files| !files.is_empty())
    }

    fn describe_contents(&self) -> String {
        let directories = self.files.keys().filter_map(|path| path.split_once("/Packages")?.0.split_once("/binary-"));
        let (components, architectures): (BTreeSet<_>, BTreeSet<_>) =
            directories.filter(|(component, _)| !component.ends_with("/debian-installer")).unzip();
        format!(
            "its components are {:?}, and its architectures {:?}",
            Vec::from_iter(components),
            Vec::from_iter(architectures)
        )
    }
}

/// One key signs many suites, so a valid signature does not show that the file belongs to this one.
fn check_suite(paragraph: &Paragraph, repository: &Repository) -> Result<()> {
    let names: Vec<_> = ["Codename", "Suite"].into_iter().filter_map(|field| paragraph.find_field(field)).collect();
    // The suite `bookworm/mongodb-org/8.0` has the codename `bookworm/mongodb-org`.
    let is_match = |name: &&str| format!("{}/", repository.suite).starts_with(&format!("{name}/"));
    if repository.is_flat() || names.is_empty() || names.iter().any(is_match) {
        return Ok(());
    }
    bail!("it belongs to the suite {:?}, not to {:?}", names[0], repository.suite)
}

fn parse_date_field(paragraph: &Paragraph, field: &str) -> Result<Option<Timestamp>> {
    let parse = |text| parse_date(text).with_context(|| format!("invalid `{field}` {text:?}"));
    paragraph.find_field(field).map(parse).transpose()
}

/// Parses an RFC 2822 date, also with the zone `UTC` or a space-padded hour, as repositories write them.
fn parse_date(text: &str) -> Option<Timestamp> {
    let words: Vec<_> = text.rsplit(',').next()?.split_whitespace().collect();
    let [day, month, year, time, zone] = words[..] else { return None };
    let offset = if ["UTC", "GMT", "Z"].contains(&zone) { "+0000" } else { zone };
    Timestamp::strptime("%d %b %Y %H:%M:%S %z", format!("{day} {month} {year} {time:0>8} {offset}")).ok()
}

#[cfg(test)]
mod tests {
    use super::parse_date;

    #[test]
    fn dates_are_parsed_in_the_forms_that_repositories_use() {
        for text in ["Thu, 07 Apr 2022 07:16:08 UTC", "Thu,  7 Apr 2022  7:16:08 GMT", "7 Apr 2022 09:16:08 +0200"] {
            assert_eq!(parse_date(text).unwrap().to_string(), "2022-04-07T07:16:08Z");
        }
        assert!(parse_date("2022-04-07").is_none());
    }
}

//! The result of a comparison, in the shape of its JSON output. Every string in it is already escaped for a terminal.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::Serialize;

use super::escape;

const MAX_FINDINGS_PER_FILE: usize = 12;

/// The differences between two trees.
#[derive(Debug, Serialize)]
pub struct Report {
    /// The number of files that have each recognised cause.
    #[serde(rename = "causes")]
    pub(super) file_counts: BTreeMap<Cause, usize>,
    /// Every file that differs, sorted by path.
    pub files: Vec<FileDifference>,
}

impl Report {
    pub(super) fn new(files: Vec<FileDifference>) -> Self {
        let mut file_counts = BTreeMap::new();
        for cause in files.iter().flat_map(FileDifference::collect_causes) {
            *file_counts.entry(cause).or_default() += 1;
        }
        Self { file_counts, files }
    }

    /// Returns whether the two sides are identical.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Returns the distinct recognised causes.
    pub fn list_causes(&self) -> Vec<Cause> {
        self.file_counts.keys().copied().collect()
    }
}

/// The differences in one file.
#[derive(Debug, Serialize)]
pub struct FileDifference {
    /// Relative to the compared directories. Unprintable bytes are escaped as `\xNN`, and a backslash as `\\`.
    pub path: String,
    pub findings: Vec<Finding>,
    /// The number of findings beyond the limit. At least one finding of each cause is kept.
    #[serde(rename = "omitted")]
    pub omitted_count: usize,
}

impl FileDifference {
    pub(super) fn new(path: &[u8], findings: Vec<Finding>) -> Self {
        let total_count = findings.len();
        let findings = sample_by_group(findings, MAX_FINDINGS_PER_FILE, |finding| finding.cause);
        Self { path: escape::escape_name(path), omitted_count: total_count - findings.len(), findings }
    }

    /// Returns the recognised causes in this file.
    pub fn collect_causes(&self) -> BTreeSet<Cause> {
        self.findings.iter().map(|finding| finding.cause).filter(|cause| cause.is_recognised()).collect()
    }
}

/// Selects up to `limit` of `items` round-robin from their groups, so that a frequent group cannot displace a rare
/// one. The selected items keep their order.
pub(super) fn sample_by_group<T, G: Ord>(items: Vec<T>, limit: usize, get_group: impl Fn(&T) -> G) -> Vec<T> {
    let mut group_sizes = BTreeMap::<G, usize>::new();
    let mut ranked = Vec::with_capacity(items.len());
    for (index, item) in items.into_iter().enumerate() {
        let rank = group_sizes.entry(get_group(&item)).or_default();
        *rank += 1;
        if *rank <= limit {
            ranked.push((*rank, index, item));
        }
    }
    ranked.sort_by_key(|&(rank, ..)| rank);
    ranked.truncate(limit);
    ranked.sort_by_key(|&(_, index, _)| index);
    ranked.into_iter().map(|(.., item)| item).collect()
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Side {
    A,
    B,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::A, Self::B];
}

/// One difference inside a file.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub cause: Cause,
    /// The enclosing scopes, outermost first. Empty if the finding applies to the entire file.
    #[serde(rename = "within")]
    pub scopes: Vec<Scope>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// The value on side A.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub a: Option<String>,
    /// The value on side B.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub b: Option<String>,
    /// The lines of a unified diff.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<String>,
    /// Set for an item that was removed (only in A) or added (only in B).
    #[serde(skip)]
    pub(super) only_in: Option<Side>,
}

impl Finding {
    pub(super) fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, scopes: Vec::new(), detail: detail.into(), a: None, b: None, diff: Vec::new(), only_in: None }
    }

    /// Creates a finding for an item that only `side` has.
    pub(super) fn new_unmatched(cause: Cause, detail_prefix: &str, side: Side) -> Self {
        Self { only_in: Some(side), ..Self::new(cause, format!("{detail_prefix}only in {side:?}")) }
    }

    pub(super) fn with_values(self, [a, b]: [String; 2]) -> Self {
        Self { a: Some(a), b: Some(b), ..self }
    }

    /// Adds `scope` as the outermost scope.
    pub(super) fn with_scope(mut self, scope: Scope) -> Self {
        self.scopes.insert(0, scope);
        self
    }
}

/// One level of nesting inside a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "name", rename_all = "kebab-case")]
pub enum Scope {
    Gzip,
    Member(String),
    Section(String),
    Symbol(String),
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gzip => f.write_str("gzip contents"),
            Self::Member(name) => write!(f, "member {name}"),
            Self::Section(name) => write!(f, "section {name}"),
            Self::Symbol(name) => write!(f, "symbol {name}"),
        }
    }
}

/// The likely reason for a difference.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Timestamp,
    EmbeddedPath,
    MemberOrder,
    LineOrder,
    ArchiveMetadata,
    RandomBytes,
    Mode,
    LinkTarget,
    FileType,
    #[serde(rename = "missing")]
    AddedOrRemoved,
    /// A build ID or debug link checksum, which is a hash of other data that differs.
    BuildId,
    /// A difference that matches no known pattern.
    Unexplained,
    /// Offsets and tables that probably changed only because of another finding in the same file.
    Consequence,
}

impl Cause {
    /// Returns whether this identifies a specific cause.
    pub fn is_recognised(self) -> bool {
        !matches!(self, Self::Unexplained | Self::Consequence)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Timestamp => "a timestamp",
            Self::EmbeddedPath => "an embedded path",
            Self::MemberOrder => "member order",
            Self::LineOrder => "the same lines in another order",
            Self::ArchiveMetadata => "archive metadata",
            Self::RandomBytes => "bytes that look random",
            Self::Mode => "a changed mode",
            Self::LinkTarget => "a changed link target",
            Self::FileType => "a changed file type",
            Self::AddedOrRemoved => "added or removed",
            Self::BuildId => "a build ID derived from another difference",
            Self::Unexplained => "different content",
            Self::Consequence => "probably only a consequence",
        })
    }
}

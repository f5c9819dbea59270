//! The text that the terminal and HTML renderers share.

use crate::diff::{
    escape::format_count,
    report::{FileDifference, Finding, Report, Side, sample_by_group},
};

/// The kind of a line that is printed below a finding.
#[derive(Clone, Copy)]
pub(super) enum LineKind {
    Removed,
    Added,
    Context,
    Note,
}

impl Report {
    pub(super) fn format_summary(&self) -> String {
        match self.files.len() {
            0 => "No differences".into(),
            1 => "1 file differs".into(),
            count => format!("{count} files differ"),
        }
    }

    /// Yields each recognised cause with the number of files that have it.
    pub(super) fn format_cause_counts(&self) -> impl Iterator<Item = String> {
        self.file_counts.iter().map(|(cause, &count)| format!("{cause} ({})", format_count(count, "file")))
    }

    /// Returns up to `limit` files, sampled from each combination of causes, and a note on the omitted files.
    pub(super) fn select_files(&self, limit: usize) -> (Vec<&FileDifference>, Option<String>) {
        let selected = sample_by_group(self.files.iter().collect(), limit, |file| file.collect_causes());
        let note = format_omitted_count(self.files.len() - selected.len(), "more file");
        (selected, note)
    }
}

impl FileDifference {
    pub(super) fn format_omitted_findings(&self) -> Option<String> {
        format_omitted_count(self.omitted_count, "more finding")
    }
}

fn format_omitted_count(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| format!("… {} omitted", format_count(count, noun)))
}

impl Finding {
    /// Returns the scopes with a trailing separator, or an empty string.
    pub(super) fn format_scope_prefix(&self) -> String {
        let scopes: Vec<_> = self.scopes.iter().map(ToString::to_string).collect();
        if scopes.is_empty() { String::new() } else { scopes.join(" > ") + ": " }
    }

    pub(super) fn format_label(&self) -> String {
        match self.only_in {
            Some(Side::A) => "removed".into(),
            Some(Side::B) => "added".into(),
            None => self.cause.to_string(),
        }
    }

    /// Returns the detail with a leading separator, or an empty string.
    pub(super) fn format_detail_suffix(&self) -> String {
        if self.detail.is_empty() { String::new() } else { format!(": {}", self.detail) }
    }

    pub(super) fn format_lines(&self) -> impl Iterator<Item = (LineKind, String)> {
        let value_a = self.a.iter().map(|value| (LineKind::Removed, format!("A: {value}")));
        let value_b = self.b.iter().map(|value| (LineKind::Added, format!("B: {value}")));
        let diff_lines = self.diff.iter().map(|line| {
            let kind = match line.chars().next() {
                Some('-') => LineKind::Removed,
                Some('+') => LineKind::Added,
                Some(' ') => LineKind::Context,
                _ => LineKind::Note,
            };
            (kind, line.clone())
        });
        value_a.chain(value_b).chain(diff_lines)
    }
}

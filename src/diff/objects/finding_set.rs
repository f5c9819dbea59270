//! Separates primary findings from their probable consequences.

use crate::diff::report::{Cause, Finding, Scope};

const MAX_LISTED_SECTIONS: usize = 8;

/// The findings in a file, section or symbol.
#[derive(Default)]
pub struct FindingSet {
    pub primary: Vec<Finding>,
    /// Differences that the file's primary findings, if it has any, probably cause.
    pub secondary: Vec<Finding>,
}

impl FindingSet {
    /// If `may_be_consequences`, the unexplained `findings` are added as secondary.
    pub fn add_findings(&mut self, findings: impl IntoIterator<Item = Finding>, may_be_consequences: bool) {
        for finding in findings {
            if may_be_consequences && finding.cause == Cause::Unexplained {
                self.secondary.push(finding);
            } else {
                self.primary.push(finding);
            }
        }
    }

    /// Adds the findings of `nested`, inside `scope` if one is given.
    pub fn merge_nested(&mut self, nested: Self, scope: Option<Scope>) {
        let add_scope = |finding: Finding| match &scope {
            Some(scope) => finding.with_scope(scope.clone()),
            None => finding,
        };
        self.primary.extend(nested.primary.into_iter().map(add_scope));
        self.secondary.extend(nested.secondary.into_iter().map(add_scope));
    }

    /// Collapses the secondary findings into one, unless there is no primary finding.
    pub fn into_findings(mut self) -> Vec<Finding> {
        if self.primary.is_empty() {
            return self.secondary;
        }
        let mut section_names = Vec::new();
        for finding in &self.secondary {
            if let Some(Scope::Section(name)) = finding.scopes.first() {
                section_names.push(name.as_str());
            }
        }
        section_names.dedup();
        if !section_names.is_empty() {
            let omitted_count = section_names.len().saturating_sub(MAX_LISTED_SECTIONS);
            section_names.truncate(MAX_LISTED_SECTIONS);
            let mut detail = format!("changes in {}", section_names.join(", "));
            if omitted_count > 0 {
                detail += &format!(" and {omitted_count} more");
            }
            self.primary.push(Finding::new(Cause::Consequence, detail));
        }
        self.primary
    }
}

//! Classifies changed strings or lines by pairing each with its most similar counterpart.

use std::collections::VecDeque;

use super::{
    bytes, escape,
    report::{Cause, Finding, Side},
    tokens,
};

/// The number of strings per side that are classified.
const MAX_CLASSIFIED_STRINGS: usize = 500;
/// The number of strings that are considered as the counterpart of one string.
const MAX_LOOKAHEAD: usize = 32;
const MIN_SIMILARITY: usize = 3;
const MAX_AFFIX_BYTES: usize = 64;

/// A string and its counterpart, or a string that only one side has.
#[derive(PartialEq)]
pub struct StringChange<'a> {
    pub cause: Cause,
    pub sides: [Option<&'a [u8]>; 2],
}

impl StringChange<'_> {
    pub fn is_edit(&self) -> bool {
        matches!(self.sides, [Some(a), Some(b)] if measure_similarity(a, b) >= MIN_SIMILARITY)
    }

    /// `noun` is "string" or "line".
    pub fn to_finding(&self, noun: &str) -> Finding {
        let (mut finding, focus_offset) = match self.sides {
            [Some(a), Some(b)] => {
                (Finding::new(self.cause, format!("in a {noun}")), bytes::count_common_prefix([a, b]))
            }
            [Some(_), None] => (Finding::new_unmatched(self.cause, &format!("a {noun} "), Side::A), 0),
            [None, _] => (Finding::new_unmatched(self.cause, &format!("a {noun} "), Side::B), 0),
        };
        [finding.a, finding.b] = self.sides.map(|side| Some(escape::format_excerpt(side?, focus_offset)));
        finding
    }
}

/// Classifies the strings that are only in A (`removed`) and those that are only in B (`added`).
pub fn classify_changes<'a>([removed, added]: [&[&'a [u8]]; 2]) -> Vec<StringChange<'a>> {
    let has_equal_counts = removed.len() == added.len();
    let mut added: VecDeque<_> = added.iter().copied().take(MAX_CLASSIFIED_STRINGS).collect();
    let mut changes = Vec::new();
    for &a in removed.iter().take(MAX_CLASSIFIED_STRINGS) {
        // Reversed, because `max_by_key` returns the last maximum and the nearest candidate is preferred.
        let candidates = added.iter().take(MAX_LOOKAHEAD).map(|b| measure_similarity(a, b)).enumerate().rev();
        let counterpart = candidates
            .max_by_key(|&(_, similarity)| similarity)
            .filter(|&(_, similarity)| has_equal_counts || similarity >= MIN_SIMILARITY)
            .and_then(|(index, _)| added.remove(index));
        let causes = counterpart.map_or(vec![Cause::Unexplained], |b| tokens::classify_edit([a, b]));
        changes.extend(causes.into_iter().map(|cause| StringChange { cause, sides: [Some(a), counterpart] }));
    }
    changes.extend(added.into_iter().map(|b| StringChange { cause: Cause::Unexplained, sides: [None, Some(b)] }));
    changes
}

/// Returns the number of strings on the longer side that `classify_changes` skips.
pub fn count_unclassified([removed, added]: [&[&[u8]]; 2]) -> usize {
    removed.len().max(added.len()).saturating_sub(MAX_CLASSIFIED_STRINGS)
}

/// Returns the length of the common prefix and suffix, treating all digits as equal. Two absolute paths are always
/// similar.
fn measure_similarity(a: &[u8], b: &[u8]) -> usize {
    let is_equivalent = |(a, b): &(&u8, &u8)| a == b || (a.is_ascii_digit() && b.is_ascii_digit());
    let prefix_length = a.iter().zip(b).take(MAX_AFFIX_BYTES).take_while(is_equivalent).count();
    let suffix_length = a.iter().rev().zip(b.iter().rev()).take(MAX_AFFIX_BYTES).take_while(is_equivalent).count();
    let path_bonus = if a.starts_with(b"/") && b.starts_with(b"/") { MIN_SIMILARITY } else { 0 };
    prefix_length + suffix_length + path_bonus
}

//! Selects a comparison for two byte strings from their contents, never from their file names.

use super::{archive, budget::ComparisonBudget, bytes, data, gzip, lines, objects, report::Finding};

const MAGIC_NUMBERS: [(&[u8], &str); 8] = [
    (b"\x7fELF", "ELF"),
    (b"MZ\x90\0", "PE"),
    (b"!<arch>\n", "ar"),
    (b"\x1f\x8b\x08", "gzip"),
    (b"\xfd7zXZ", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"BZh9", "bzip2"),
    (b"PK\x03\x04", "zip"),
];

/// Returns no findings if the sides are equal, and at least one otherwise.
pub fn compare_contents(pair: [&[u8]; 2], budget: &mut ComparisonBudget) -> Vec<Finding> {
    if pair[0] == pair[1] {
        return Vec::new();
    }
    budget
        .descend(|budget| compare_by_format(pair, budget))
        .or_else(|| compare_unparsed(pair))
        .or_else(|| lines::compare_text(pair))
        .filter(|findings| !findings.is_empty())
        .or_else(|| is_truncated(pair).then(|| vec![bytes::report_first_difference(pair)]))
        .unwrap_or_else(|| data::compare_data(pair))
}

fn is_truncated([a, b]: [&[u8]; 2]) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

fn compare_by_format(pair: [&[u8]; 2], budget: &mut ComparisonBudget) -> Option<Vec<Finding>> {
    gzip::compare_gzip(pair, budget, compare_contents)
        .or_else(|| archive::compare_archives(pair, budget, compare_contents))
        .or_else(|| objects::compare_objects(pair, budget))
}

/// Reports only the offset of the difference for a known format that was not parsed. Heuristics would misclassify it:
/// any change in compressed data looks random, and a truncated file lacks many strings.
fn compare_unparsed(pair: [&[u8]; 2]) -> Option<Vec<Finding>> {
    let (_, format) = MAGIC_NUMBERS.iter().find(|(magic, _)| pair.iter().any(|side| side.starts_with(magic)))?;
    let mut finding = bytes::report_first_difference(pair);
    finding.detail.insert_str(0, &format!("could not be read as {format}, so compared as bytes; "));
    Some(vec![finding])
}

//! Compares binary data that may contain C strings: first the strings, then the bytes between them.

use std::ops::Range;

use super::{
    bytes::{self, ByteKind},
    pairing::Pairing,
    report::{Cause, Finding},
    strings::{self, StringChange},
};

const MIN_STRING_BYTES: usize = 4;
/// Shorter runs of printable bytes occur by chance in numeric tables.
const MIN_RELIABLE_STRING_BYTES: usize = 8;
const MAX_STRINGS: usize = 1_000_000;
/// With more unmatched strings than this on one side, short ones are ignored, so that accidental strings do not
/// exhaust the classification limit.
const MAX_UNFILTERED_STRINGS: usize = 100;

/// Returns at least one finding. The sides must differ.
pub fn compare_data(pair: [&[u8]; 2]) -> Vec<Finding> {
    let (mut findings, byte_findings) = compare_strings_and_bytes(pair);
    findings.extend(byte_findings);
    findings
}

/// Returns the findings in strings, and the findings in the bytes between them.
pub fn compare_strings_and_bytes(pair: [&[u8]; 2]) -> (Vec<Finding>, Vec<Finding>) {
    let (mut changes, first_reordered) = find_changed_strings(pair);
    let byte_findings = if !changes.is_empty() {
        compare_outside_strings(pair, &changes)
    } else if let Some(strings) = first_reordered
        && is_permutation(pair)
    {
        vec![Finding::new(Cause::LineOrder, "the first strings out of order").with_values(strings)]
    } else {
        bytes::compare_bytes(pair, ByteKind::Data)
    };
    // Deduplicate only after `compare_outside_strings`, which must zero every copy of a string.
    changes.dedup();
    // Long random data contains accidental strings.
    if byte_findings.iter().any(|finding| finding.cause == Cause::RandomBytes) {
        changes.retain(|change| change.cause.is_recognised());
    }
    (changes.iter().map(|change| change.to_finding("string")).collect(), byte_findings)
}

/// Reports only the paths and timestamps in strings, for tables whose other changes are derived from other sections.
pub fn find_paths_and_timestamps(pair: [&[u8]; 2]) -> Vec<Finding> {
    let (mut changes, _) = find_changed_strings(pair);
    changes.dedup();
    changes.retain(|change| matches!(change.cause, Cause::EmbeddedPath | Cause::Timestamp));
    changes.iter().map(|change| change.to_finding("string")).collect()
}

/// Returns whether the sides are equal once their zero bytes are removed.
pub fn is_equal_ignoring_padding(pair: [&[u8]; 2]) -> bool {
    let [a, b] = pair.map(|side| side.iter().filter(|&&byte| byte != 0));
    a.eq(b)
}

/// Also returns the first two strings that are out of order, if any.
fn find_changed_strings(pair: [&[u8]; 2]) -> (Vec<StringChange<'_>>, Option<[String; 2]>) {
    let [a, b] = pair.map(extract_strings);
    let pairing = Pairing::match_by_name([&a, &b], |string| string);
    let has_many_changes = pairing.unmatched.iter().any(|strings| strings.len() > MAX_UNFILTERED_STRINGS);
    let min_length = if has_many_changes { MIN_RELIABLE_STRING_BYTES } else { MIN_STRING_BYTES };
    let [removed, added] = pairing
        .unmatched
        .map(|strings| strings.into_iter().copied().filter(|string| string.len() >= min_length).collect::<Vec<_>>());
    let mut changes = strings::classify_changes([&removed, &added]);
    changes.retain(|change| {
        let lengths = change.sides.iter().flatten().map(|string| string.len());
        change.cause.is_recognised()
            || lengths.clone().any(|length| length >= MIN_RELIABLE_STRING_BYTES)
            || (change.is_edit() && lengths.min() > Some(MIN_STRING_BYTES))
    });
    (changes, pairing.first_reordered)
}

/// Returns the runs of printable bytes that are terminated by a NUL or a newline.
fn extract_strings(data: &[u8]) -> Vec<&[u8]> {
    let mut strings = Vec::new();
    let mut start = 0;
    for (end, &byte) in data.iter().enumerate() {
        if matches!(byte, b' '..=b'~' | b'\t') {
            continue;
        }
        if end - start >= MIN_STRING_BYTES && matches!(byte, 0 | b'\n') {
            strings.push(&data[start..end]);
            if strings.len() == MAX_STRINGS {
                break;
            }
        }
        start = end + 1;
    }
    strings
}

/// Compares the sides with the strings in `changes` zeroed.
fn compare_outside_strings(pair: [&[u8]; 2], changes: &[StringChange]) -> Vec<Finding> {
    let [a, b] = [0, 1].map(|side| {
        let strings = changes.iter().filter_map(|change| change.sides[side]);
        zero_ranges(pair[side], strings.filter_map(|string| pair[side].subslice_range(string)).map(Range::from))
    });
    if is_equal_ignoring_padding([&a, &b]) { Vec::new() } else { bytes::compare_bytes([&a, &b], ByteKind::Data) }
}

/// Returns a copy of `data` with `ranges` zeroed, so that the other bytes keep their offsets.
pub fn zero_ranges(data: &[u8], ranges: impl Iterator<Item = Range<usize>>) -> Vec<u8> {
    let mut copy = data.to_vec();
    for range in ranges {
        copy[range].fill(0);
    }
    copy
}

/// Returns whether the sides have the same nonzero bytes, in any order.
fn is_permutation(pair: [&[u8]; 2]) -> bool {
    let [histogram_a, histogram_b] = pair.map(|side| {
        let mut histogram = [0usize; 256];
        for &byte in side {
            histogram[usize::from(byte)] += 1;
        }
        histogram
    });
    histogram_a[1..] == histogram_b[1..]
}

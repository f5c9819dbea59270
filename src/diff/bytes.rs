//! The fallback comparison, for bytes with no known structure.

use std::ops::Range;

use super::{
    escape,
    report::{Cause, Finding},
    time,
};

/// With more runs of changed bytes than this, the runs are not classified individually.
const MAX_RUNS: usize = 16;
/// Random bytes occasionally match, so a run ends only after this many equal bytes.
const MIN_RUN_GAP: usize = 4;
const MIN_RANDOM_BYTES: usize = 7;
const MORE_RUNS_SUFFIX: &str = ", and at later offsets";

#[derive(Clone, Copy, PartialEq)]
pub enum ByteKind {
    /// Machine code has enough entropy to look random, and its integers are unaligned.
    Code,
    Data,
}

/// Returns one finding per cause. The sides must differ.
pub fn compare_bytes(pair: [&[u8]; 2], kind: ByteKind) -> Vec<Finding> {
    let is_data = kind == ByteKind::Data;
    let alignment = if is_data { 4 } else { 1 };
    let Some(runs) = find_changed_runs(pair) else {
        let mut finding = report_first_difference(pair);
        if is_data && is_random_change(pair, trim_common_affixes(pair)) {
            finding.cause = Cause::RandomBytes;
        }
        return vec![finding];
    };
    let mut findings: Vec<Finding> = Vec::new();
    for run in runs {
        let changed = pair.map(|side| &side[run.clone()]);
        let (cause, values) = match time::detect_timestamps(pair, &run, alignment) {
            Some(timestamps) => (Cause::Timestamp, timestamps),
            None if is_data && is_random_change(pair, changed) => (Cause::RandomBytes, changed.map(escape::format_hex)),
            None => (Cause::Unexplained, changed.map(escape::format_hex)),
        };
        match findings.iter_mut().find(|finding| finding.cause == cause) {
            Some(existing) if existing.detail.ends_with(MORE_RUNS_SUFFIX) => {}
            Some(existing) => existing.detail += MORE_RUNS_SUFFIX,
            None => {
                let detail = format!("{} at offset {:#x}", escape::format_count(run.len(), "byte"), run.start);
                findings.push(Finding::new(cause, detail).with_values(values));
            }
        }
    }
    findings
}

/// Returns an unexplained finding with the offset at which the sides first differ.
pub fn report_first_difference(pair: [&[u8]; 2]) -> Finding {
    let offset = count_common_prefix(pair);
    let detail = format_offset(pair.map(|side| side.len() as u64), offset as u64);
    Finding::new(Cause::Unexplained, detail).with_values(pair.map(|side| escape::format_hex(&side[offset..])))
}

pub fn format_offset([size_a, size_b]: [u64; 2], offset: u64) -> String {
    if size_a == size_b {
        format!("from offset {offset:#x}")
    } else {
        format!("{size_a} and {size_b} bytes, from offset {offset:#x}")
    }
}

pub fn count_common_prefix([a, b]: [&[u8]; 2]) -> usize {
    // Compare full blocks first, which compiles to memcmp.
    const BLOCK_BYTES: usize = 256;
    let blocks = a.as_chunks::<BLOCK_BYTES>().0.iter().zip(b.as_chunks::<BLOCK_BYTES>().0);
    let start = BLOCK_BYTES * blocks.take_while(|(a, b)| a == b).count();
    start + a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count()
}

fn trim_common_affixes(pair: [&[u8]; 2]) -> [&[u8]; 2] {
    let prefix_length = count_common_prefix(pair);
    let [a, b] = pair.map(|side| &side[prefix_length..]);
    let suffix_length = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    [a, b].map(|side| &side[..side.len() - suffix_length])
}

/// Returns `None` if the lengths differ or there are more than `MAX_RUNS` runs.
fn find_changed_runs([a, b]: [&[u8]; 2]) -> Option<Vec<Range<usize>>> {
    if a.len() != b.len() {
        return None;
    }
    let mut runs = Vec::new();
    let mut start = count_common_prefix([a, b]);
    while start < a.len() {
        if runs.len() == MAX_RUNS {
            return None;
        }
        let mut end = start + 1;
        while let Some(offset) = (end..a.len().min(end + MIN_RUN_GAP)).rfind(|&offset| a[offset] != b[offset]) {
            end = offset + 1;
        }
        runs.push(start..end);
        start = end + count_common_prefix([&a[end..], &b[end..]]);
    }
    Some(runs)
}

/// Returns whether the `changed` slices of `pair` both have high entropy, and are not data that moved.
fn is_random_change(pair: [&[u8]; 2], changed: [&[u8]; 2]) -> bool {
    let occurs_in = |slice: &[u8], other_side| {
        let sample = &slice[(slice.len() - MIN_RANDOM_BYTES) / 2..][..MIN_RANDOM_BYTES];
        memchr::memmem::find(other_side, sample).is_some()
    };
    changed.into_iter().all(has_high_entropy) && !occurs_in(changed[0], pair[1]) && !occurs_in(changed[1], pair[0])
}

/// Returns whether `bytes` has about as many distinct values as uniformly random bytes would.
fn has_high_entropy(bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(256)];
    let mut seen = [false; 256];
    for &byte in sample {
        seen[usize::from(byte)] = true;
    }
    let distinct_count = seen.iter().filter(|&&seen| seen).count() as f64;
    let expected_count = 256.0 * (1.0 - (-(sample.len() as f64) / 256.0).exp());
    sample.len() >= MIN_RANDOM_BYTES && !sample.is_ascii() && distinct_count >= 0.88 * expected_count - 2.0
}

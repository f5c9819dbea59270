//! Compares text: classifies the changed lines, and formats a unified diff.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, udiff::UnifiedHunkHeader};

use super::{
    bytes, escape,
    pairing::Pairing,
    report::{Cause, Finding},
    strings,
};

/// After this timeout the diff is still correct, but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);
const MAX_DIFF_INPUT_LINES: usize = 50_000;
const MAX_DIFF_OUTPUT_LINES: usize = 40;
const CONTEXT_LINES: usize = 2;
/// Longer texts are compared as bytes, to bound the memory for the line index.
const MAX_LINES: usize = 2_000_000;

/// Returns one finding per cause, with the diff attached to the last. Returns `None` unless both sides are text.
pub fn compare_text(pair: [&[u8]; 2]) -> Option<Vec<Finding>> {
    let a = split_lines(pair[0])?;
    let b = split_lines(pair[1])?;
    let mut findings = classify_lines([&a, &b]);
    findings.last_mut()?.diff = format_unified_diff([&a, &b]);
    Some(findings)
}

fn split_lines(text: &[u8]) -> Option<Vec<&[u8]>> {
    let is_binary = |byte: &u8| matches!(byte, 0..=6 | 14..=26 | 28..=31);
    // Old source files contain a few Latin-1 characters.
    let is_mostly_ascii = || text.iter().filter(|byte| !byte.is_ascii()).count() * 8 <= text.len();
    let is_text = !text.iter().any(is_binary) && (str::from_utf8(text).is_ok() || is_mostly_ascii());
    (is_text && memchr::memchr_iter(b'\n', text).count() <= MAX_LINES)
        .then(|| text.split_inclusive(|&byte| byte == b'\n').collect())
}

fn trim_newline(line: &[u8]) -> &[u8] {
    line.trim_suffix(b"\n")
}

fn count_common_lines([a, b]: [&[&[u8]]; 2]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

fn classify_lines([a, b]: [&[&[u8]]; 2]) -> Vec<Finding> {
    let start = count_common_lines([a, b]);
    let pairing = Pairing::match_by_name([&a[start..], &b[start..]], |line| trim_newline(line));
    let [removed, added] = pairing.unmatched.map(|lines| Vec::from_iter(lines.iter().map(|line| trim_newline(line))));

    let mut changes = strings::classify_changes([&removed, &added]);
    changes.sort_by_key(|change| change.cause);
    changes.dedup_by_key(|change| change.cause);
    let mut findings: Vec<_> =
        changes.iter().filter(|change| change.cause.is_recognised()).map(|change| change.to_finding("line")).collect();

    // Ordinary edits reorder blank lines and braces, so order is reported only if every other change is explained.
    let unclassified_count = strings::count_unclassified([&removed, &added]);
    let is_explained = findings.len() == changes.len() && unclassified_count == 0;
    if is_explained && pairing.first_reordered.is_some() {
        findings.push(Finding::new(Cause::LineOrder, "an unsorted directory listing, or parallel jobs?"));
    } else if !is_explained || findings.is_empty() {
        let detail = match unclassified_count {
            0 => String::new(),
            count => format!("{} not classified", escape::format_count(count, "changed line")),
        };
        findings.push(Finding::new(Cause::Unexplained, detail));
    }
    // With a single cause, the example values would only repeat the diff.
    if let [finding] = &mut findings[..]
        && finding.a.is_some()
    {
        *finding = Finding::new(finding.cause, "");
    }
    findings
}

fn format_unified_diff([a, b]: [&[&[u8]]; 2]) -> Vec<String> {
    let first_change = count_common_lines([a, b]);
    let start = first_change.saturating_sub(CONTEXT_LINES);
    let [range_a, range_b] = [a, b].map(|lines| start..lines.len().min(first_change + MAX_DIFF_INPUT_LINES));
    let is_partial = range_a.end < a.len() || range_b.end < b.len();
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    let operations = similar::capture_diff_deadline(Algorithm::Myers, a, range_a, b, range_b, deadline);

    let mut output = Vec::new();
    let mut omitted_count = 0;
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        if output.len() >= MAX_DIFF_OUTPUT_LINES {
            let changes = hunk.iter().filter(|operation| operation.tag() != DiffTag::Equal);
            omitted_count += changes.map(|change| change.old_range().len() + change.new_range().len()).sum::<usize>();
            continue;
        }
        output.push(UnifiedHunkHeader::new(&hunk).to_string());
        for operation in &hunk {
            omitted_count += append_operation(operation, [a, b], &mut output);
        }
    }
    if omitted_count > 0 {
        output.push(format!("… {} omitted", escape::format_count(omitted_count, "changed line")));
    }
    if is_partial {
        output.push(format!("… the diff covers {MAX_DIFF_INPUT_LINES} lines from the first change"));
    }
    output
}

/// Appends the lines of `operation` to `output`, and returns the number of changed lines that were omitted.
fn append_operation(operation: &DiffOp, [a, b]: [&[&[u8]]; 2], output: &mut Vec<String>) -> usize {
    let old = &a[operation.old_range()];
    let new = &b[operation.new_range()];
    let is_context = operation.tag() == DiffTag::Equal;
    let groups = if is_context { &[(' ', old, new)][..] } else { &[('-', old, new), ('+', new, old)] };
    // The limit is divided, so that a long removal does not displace the lines that replace it.
    let max_group_lines = MAX_DIFF_OUTPUT_LINES.saturating_sub(output.len()).div_ceil(groups.len());
    let mut omitted_count = 0;
    for &(marker, lines, counterparts) in groups {
        for (index, line) in lines.iter().take(max_group_lines).enumerate() {
            let counterpart = counterparts.get(index).filter(|_| !is_context);
            let focus_offset = counterpart.map_or(0, |counterpart| bytes::count_common_prefix([line, counterpart]));
            output.push(format!("{marker}{}", escape::format_excerpt(trim_newline(line), focus_offset)));
            if !line.ends_with(b"\n") {
                output.push(r"\ No newline at end of file".into());
            }
        }
        omitted_count += lines.len().saturating_sub(max_group_lines);
    }
    if is_context { 0 } else { omitted_count }
}

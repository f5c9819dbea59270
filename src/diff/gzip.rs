//! Compares gzip files by header and by decompressed contents.

use flate2::{GzHeader, bufread::MultiGzDecoder};

use super::{
    budget::ComparisonBudget,
    escape,
    report::{Cause, Finding, Scope},
    time,
};

/// Returns `None` unless both sides can be decompressed.
pub fn compare_gzip(
    pair: [&[u8]; 2],
    budget: &mut ComparisonBudget,
    compare_contents: impl Fn([&[u8]; 2], &mut ComparisonBudget) -> Vec<Finding>,
) -> Option<Vec<Finding>> {
    let [decoder_a, decoder_b] = pair.map(MultiGzDecoder::new);
    let headers = [decoder_a.header()?.clone(), decoder_b.header()?.clone()];
    let contents_a = budget.decompress(decoder_a)?;
    let contents_b = budget.decompress(decoder_b)?;

    let mut findings = Vec::new();
    let mut compare_field = |cause, detail, format_field: fn(&GzHeader) -> String| {
        let values = headers.each_ref().map(format_field);
        if values[0] != values[1] {
            findings.push(Finding::new(cause, detail).with_values(values));
        }
    };
    compare_field(Cause::Timestamp, "in the gzip header (`gzip -n` omits it)", |header| {
        time::format_timestamp(header.mtime().into())
    });
    compare_field(Cause::ArchiveMetadata, "the file name in the gzip header", |header| {
        escape::format_excerpt(header.filename().unwrap_or(b"(none)"), 0)
    });

    let content_findings = compare_contents([&contents_a, &contents_b], budget);
    findings.extend(content_findings.into_iter().map(|finding| finding.with_scope(Scope::Gzip)));
    if findings.is_empty() {
        findings.push(Finding::new(Cause::ArchiveMetadata, "the same data, compressed differently"));
    }
    Some(findings)
}

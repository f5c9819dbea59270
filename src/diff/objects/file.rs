//! Compares the headers and section lists of two object files.

use super::{
    binary::{Binary, Section, SectionRole},
    finding_set::FindingSet,
    section::ChangedSection,
};
use crate::diff::{
    budget::ComparisonBudget,
    pairing::Pairing,
    report::{Cause, Finding},
    time,
};

/// Returns `None` unless both sides are valid object files.
pub fn compare_objects(pair: [&[u8]; 2], budget: &mut ComparisonBudget) -> Option<Vec<Finding>> {
    let a = Binary::parse(pair[0])?;
    let b = Binary::parse(pair[1])?;
    if a.machine != b.machine {
        let finding = Finding::new(Cause::Unexplained, "built for different machines");
        return Some(vec![finding.with_values([a.machine, b.machine])]);
    }
    let timestamps = a.timestamp.zip(b.timestamp).map(<[u32; 2]>::from).filter(|[a, b]| a != b);
    let sections = Pairing::match_by_name([&a.sections, &b.sections], |section| section.name);
    let is_file_shifted = !sections.is_fully_matched() || sections.matched.iter().any(|&pair| has_layout_change(pair));

    let mut finding_set = FindingSet::default();
    if let Some(timestamps) = timestamps {
        let values = timestamps.map(|timestamp| time::format_timestamp(timestamp.into()));
        finding_set.primary.push(Finding::new(Cause::Timestamp, "in the PE/COFF header").with_values(values));
    }
    if a.flags != b.flags {
        let values = [a.flags.clone(), b.flags.clone()];
        finding_set.primary.push(Finding::new(Cause::Unexplained, "the file header").with_values(values));
    }
    for (section, side) in sections.iter_unmatched() {
        let is_relocation_table = section.role == SectionRole::Table && section.name.starts_with(b".rel");
        let finding = Finding::new_unmatched(Cause::Unexplained, "", side).with_scope(section.to_scope());
        finding_set.add_findings([finding], is_relocation_table);
    }

    let mut checksums = Vec::new();
    for changed in sections.matched.iter().filter_map(|&pair| ChangedSection::new(pair, timestamps, budget)) {
        if changed.is_checksum() {
            checksums.push(changed);
        } else {
            finding_set.merge_nested(changed.compare_contents(is_file_shifted), Some(changed.sections[0].to_scope()));
        }
    }

    let mut findings = finding_set.into_findings();
    let is_only_difference = findings.is_empty();
    findings.extend(checksums.iter().map(|checksum| checksum.report_checksum(is_only_difference)));
    Some(findings)
}

fn has_layout_change([a, b]: [&Section; 2]) -> bool {
    let list_offsets = |section: &Section| Vec::from_iter(section.symbols.iter().map(|symbol| symbol.range.start));
    let is_addressed = matches!(a.role, SectionRole::Code | SectionRole::Data);
    a.address != b.address || (is_addressed && (a.size != b.size || list_offsets(a) != list_offsets(b)))
}

//! Compares two versions of a section, symbol by symbol.

use std::borrow::Cow;

use flate2::bufread::ZlibDecoder;

use super::{
    binary::{Section, SectionRole},
    finding_set::FindingSet,
};
use crate::diff::{
    budget::ComparisonBudget,
    bytes::{self, ByteKind},
    data, escape,
    pairing::Pairing,
    report::{Cause, Finding, Scope},
};

/// A hash of the compiler's own object files, which would otherwise be reported as random bytes in every `cc1`.
const GCC_CHECKSUM_SYMBOL: &[u8] = b"executable_checksum";

/// Two versions of a section, with their decompressed contents.
pub struct ChangedSection<'a> {
    pub sections: [&'a Section<'a>; 2],
    contents: [Cow<'a, [u8]>; 2],
}

impl<'a> ChangedSection<'a> {
    /// Returns `None` if the `sections` are equal apart from copies of the file headers' `timestamps`.
    pub fn new(
        sections: [&'a Section<'a>; 2],
        timestamps: Option<[u32; 2]>,
        budget: &mut ComparisonBudget,
    ) -> Option<Self> {
        let is_equal = |[a, b]: [&[u8]; 2]| a == b && sections[0].size == sections[1].size;
        if is_equal(sections.map(|section| section.data)) {
            return None;
        }
        let [a, mut b] = sections.map(|section| {
            let decompressed = section.is_zlib_compressed.then(|| budget.decompress(ZlibDecoder::new(section.data)));
            decompressed.flatten().map_or(Cow::Borrowed(section.data), Cow::Owned)
        });
        // The linker repeats the timestamp in the export, resource and debug directories.
        if let Some([timestamp_a, timestamp_b]) = timestamps.map(|timestamps| timestamps.map(u32::to_le_bytes)) {
            for (word_a, word_b) in a.as_chunks().0.iter().zip(b.to_mut().as_chunks_mut().0) {
                if *word_a == timestamp_a && *word_b == timestamp_b {
                    *word_b = timestamp_a;
                }
            }
        }
        (!is_equal([&a, &b])).then_some(Self { sections, contents: [a, b] })
    }

    fn contents(&self) -> [&[u8]; 2] {
        [&self.contents[0], &self.contents[1]]
    }

    fn is_debug_link(&self) -> bool {
        self.sections[0].name == b".gnu_debuglink"
    }

    /// A debug link starts with a file name, and counts as a checksum only if that name is unchanged.
    pub fn is_checksum(&self) -> bool {
        let [name_a, name_b] = self.contents().map(|contents| contents.split(|&byte| byte == 0).next());
        self.sections[0].role == SectionRole::Checksum && (!self.is_debug_link() || name_a == name_b)
    }

    pub fn report_checksum(&self, is_only_difference: bool) -> Finding {
        let detail = if self.is_debug_link() {
            "the checksum of the separate debug file"
        } else if is_only_difference {
            "no other section differs, so the cause was stripped or the ID is random"
        } else {
            ""
        };
        Finding::new(Cause::BuildId, detail).with_scope(self.sections[0].to_scope())
    }

    /// `is_file_shifted` is true if any section or symbol of the file has a different address.
    pub fn compare_contents(&self, is_file_shifted: bool) -> FindingSet {
        let mut finding_set = FindingSet::default();
        let pair = self.contents();
        if pair[0] == pair[1] {
            let sizes = self.sections.map(|section| format!("{} bytes", section.size));
            finding_set.primary.push(Finding::new(Cause::Unexplained, "its size").with_values(sizes));
            return finding_set;
        }
        match self.sections[0].role {
            SectionRole::Table => finding_set.secondary.push(bytes::report_first_difference(pair)),
            SectionRole::TableWithPaths => {
                finding_set.primary = data::find_paths_and_timestamps(pair);
                if finding_set.primary.is_empty() {
                    finding_set.secondary = data::compare_data(pair);
                }
            }
            SectionRole::Code | SectionRole::Data | SectionRole::Checksum => {
                finding_set = self.compare_symbols(is_file_shifted && self.sections[0].contains_addresses);
            }
        }
        finding_set
    }

    fn compare_symbols(&self, has_shifted_targets: bool) -> FindingSet {
        let [a, b] = self.sections;
        let symbols = Pairing::match_by_name([&a.symbols, &b.symbols], |symbol| symbol.name);
        let create_scope = |name| Scope::Symbol(escape::escape_name(name));
        let is_rearranged = !symbols.is_fully_matched() || symbols.matched.iter().any(|[a, b]| a.range != b.range);
        // Calls within a section need no relocation, so they change even in a relocatable object.
        let may_be_shifted = has_shifted_targets || (is_rearranged && a.role == SectionRole::Code);

        let mut finding_set = FindingSet::default();
        if let Some(names) = symbols.first_reordered.clone()
            && symbols.is_fully_matched()
        {
            let finding = Finding::new(Cause::MemberOrder, "the first symbols out of order (link order?)");
            finding_set.primary.push(finding.with_values(names));
        }
        for (symbol, side) in symbols.iter_unmatched() {
            let finding = Finding::new_unmatched(Cause::Unexplained, "", side);
            finding_set.primary.push(finding.with_scope(create_scope(symbol.name)));
        }
        for [symbol_a, symbol_b] in &symbols.matched {
            let pair = [&self.contents[0][symbol_a.range.clone()], &self.contents[1][symbol_b.range.clone()]];
            if pair[0] == pair[1] {
                continue;
            }
            let scope = create_scope(symbol_a.name);
            if symbol_a.name == GCC_CHECKSUM_SYMBOL {
                finding_set.primary.push(Finding::new(Cause::BuildId, "GCC's checksum of itself").with_scope(scope));
            } else {
                let nested = self.compare_slices(pair, may_be_shifted && pair[0].len() == pair[1].len());
                finding_set.merge_nested(nested, Some(scope));
            }
        }

        let [remainder_a, remainder_b] = [0, 1].map(|side| {
            let ranges = self.sections[side].symbols.iter().map(|symbol| symbol.range.clone());
            data::zero_ranges(&self.contents[side], ranges)
        });
        let remainders = [&remainder_a[..], &remainder_b[..]];
        let has_primary = !finding_set.primary.is_empty();
        if remainder_a != remainder_b && !(has_primary && is_rearranged && data::is_equal_ignoring_padding(remainders))
        {
            // A size change causes a shift, so it is secondary only if a changed symbol explains it.
            let is_size_explained = remainder_a.len() == remainder_b.len() || has_primary;
            let nested = self.compare_slices(remainders, is_size_explained && (may_be_shifted || is_rearranged));
            finding_set.merge_nested(nested, None);
        }
        finding_set
    }

    /// Compares the bytes of one symbol, or the bytes that belong to no symbol.
    fn compare_slices(&self, pair: [&[u8]; 2], may_be_shifted: bool) -> FindingSet {
        let mut finding_set = FindingSet::default();
        match self.sections[0].role {
            // Some of the many changed addresses would be misclassified as timestamps.
            SectionRole::Code if may_be_shifted => finding_set.secondary.push(bytes::report_first_difference(pair)),
            SectionRole::Code => finding_set.primary = bytes::compare_bytes(pair, ByteKind::Code),
            _ => {
                let (string_findings, byte_findings) = data::compare_strings_and_bytes(pair);
                let is_shifted_by_strings = !string_findings.is_empty()
                    && self.sections[0].contains_addresses
                    && pair[0].len() != pair[1].len();
                finding_set.primary = string_findings;
                finding_set.add_findings(byte_findings, may_be_shifted || is_shifted_by_strings);
            }
        }
        finding_set
    }
}

//! Compares ar and tar archives member by member.

use object::read::archive::ArchiveFile;
use tar::EntryType;

use super::{
    budget::ComparisonBudget,
    bytes,
    entry::{self, EntryKind},
    escape,
    pairing::Pairing,
    report::{Cause, Finding, Scope},
    time,
};

struct Member<'a> {
    name: Vec<u8>,
    kind: EntryKind,
    timestamp: String,
    owner: String,
    mode: u64,
    data: &'a [u8],
}

impl Member<'_> {
    fn to_scope(&self) -> Scope {
        Scope::Member(escape::escape_name(&self.name))
    }
}

/// Returns `None` unless both sides are archives of the same format.
pub fn compare_archives(
    pair: [&[u8]; 2],
    budget: &mut ComparisonBudget,
    compare_contents: impl Fn([&[u8]; 2], &mut ComparisonBudget) -> Vec<Finding>,
) -> Option<Vec<Finding>> {
    let [a, b] = [parse_ar, parse_tar].into_iter().find_map(|parse| Some([parse(pair[0])?, parse(pair[1])?]))?;
    let members = Pairing::match_by_name([&a, &b], |member| &member.name);

    let mut findings = compare_headers(&members.matched);
    if let Some(names) = members.first_reordered.clone() {
        let detail = "the first members out of order (an unsorted directory listing?)";
        findings.push(Finding::new(Cause::MemberOrder, detail).with_values(names));
    }
    for (member, side) in members.iter_unmatched() {
        findings.push(member.kind.report_unmatched(side).with_scope(member.to_scope()));
    }
    for [a, b] in &members.matched {
        let mut member_findings = Vec::from_iter(entry::compare_kinds([&a.kind, &b.kind]));
        if a.kind.is_file() == b.kind.is_file() {
            member_findings.extend(compare_contents([a.data, b.data], budget));
        }
        findings.extend(member_findings.into_iter().map(|finding| finding.with_scope(a.to_scope())));
    }

    // The symbol index is derived from the members, so it is reported only if they are all equal.
    if findings.is_empty() {
        findings.push(compare_framing(pair));
    }
    Some(findings)
}

/// Returns one finding per header field, because a nondeterministic field usually differs in every member.
fn compare_headers(members: &[[&Member; 2]]) -> Vec<Finding> {
    let compare_field = |cause, field_name, format_field: fn(&Member) -> String| {
        let mut differences = members.iter().map(|pair| (pair[0], pair.map(format_field))).filter(|(_, [a, b])| a != b);
        let (first_member, values) = differences.next()?;
        let detail = match differences.count() {
            0 => format!("the {field_name} in the member header"),
            other_count => format!("the {field_name} in the member header, and in {other_count} more"),
        };
        Some(Finding::new(cause, detail).with_values(values).with_scope(first_member.to_scope()))
    };
    let findings = [
        compare_field(Cause::Timestamp, "time", |member| member.timestamp.clone()),
        compare_field(Cause::ArchiveMetadata, "owner", |member| member.owner.clone()),
        compare_field(Cause::ArchiveMetadata, "permissions", |member| {
            // A file's executable bit is reported separately, as `Cause::Mode`.
            let mask = if member.kind.is_file() { 0o7666 } else { 0o7777 };
            format!("{:04o}", member.mode & mask)
        }),
    ];
    findings.into_iter().flatten().collect()
}

fn compare_framing(pair: [&[u8]; 2]) -> Finding {
    if let [Some(a), Some(b)] = pair.map(parse_index_timestamp)
        && a != b
    {
        let timestamps = [a, b].map(time::format_timestamp);
        return Finding::new(Cause::Timestamp, "the time of the archive index").with_values(timestamps);
    }
    let mut finding = bytes::report_first_difference(pair);
    finding.cause = Cause::ArchiveMetadata;
    finding.detail.insert_str(0, "index, headers or padding; ");
    finding
}

fn parse_index_timestamp(archive: &[u8]) -> Option<u64> {
    let field = archive.strip_prefix(b"!<arch>\n/               ")?.get(..12)?;
    str::from_utf8(field).ok()?.trim().parse().ok()
}

fn parse_ar(archive: &[u8]) -> Option<Vec<Member<'_>>> {
    let members = ArchiveFile::parse(archive).ok()?.members().map(|member| {
        let member = member.ok()?;
        let mode = member.mode().unwrap_or(0);
        Some(Member {
            name: member.name().to_vec(),
            kind: EntryKind::from_file_mode(mode as u32),
            timestamp: time::format_timestamp(member.date().unwrap_or(0)),
            owner: format!("{}:{}", member.uid().unwrap_or(0), member.gid().unwrap_or(0)),
            mode,
            data: member.data(archive).ok()?,
        })
    });
    members.collect()
}

fn parse_tar(archive: &[u8]) -> Option<Vec<Member<'_>>> {
    if archive.get(257..262)? != b"ustar" {
        return None;
    }
    let mut reader = tar::Archive::new(archive);
    let entries = reader.entries().ok()?;
    entries.map(|entry| parse_tar_member(archive, entry.ok()?)).collect()
}

fn parse_tar_member<'a>(archive: &'a [u8], mut entry: tar::Entry<&[u8]>) -> Option<Member<'a>> {
    let header = entry.header().clone();
    let mode = header.mode().unwrap_or(0);
    let get_link_target = || entry.link_name_bytes().unwrap_or_default().into_owned();
    let kind = match header.entry_type() {
        EntryType::Regular | EntryType::Continuous => EntryKind::from_file_mode(mode),
        EntryType::Directory => EntryKind::Directory,
        EntryType::Symlink => EntryKind::Symlink(get_link_target()),
        EntryType::Link => EntryKind::HardLink(get_link_target()),
        // The contents of a sparse member are not a contiguous slice of `archive`.
        EntryType::GNUSparse => return None,
        _ => EntryKind::Special("special entry"),
    };

    let mut timestamp = time::format_timestamp(header.mtime().unwrap_or(0));
    // For a global header, `pax_extensions` would copy the entire body into memory.
    if !matches!(kind, EntryKind::Special(_)) {
        for extension in entry.pax_extensions().ok()?.into_iter().flatten().flatten() {
            if let Ok(key @ ("mtime" | "atime" | "ctime")) = extension.key() {
                timestamp += &format!(", {key} {}", escape::format_excerpt(extension.value_bytes(), 0));
            }
        }
    }

    let user = escape::escape_name(header.username_bytes().unwrap_or_default());
    let group = escape::escape_name(header.groupname_bytes().unwrap_or_default());
    let data_offset = usize::try_from(entry.raw_file_position()).ok()?;
    Some(Member {
        name: entry.path_bytes().into_owned(),
        kind,
        timestamp,
        owner: format!("{}:{} ({user}:{group})", header.uid().unwrap_or(0), header.gid().unwrap_or(0)),
        mode: mode.into(),
        data: archive.get(data_offset..)?.get(..usize::try_from(entry.size()).ok()?)?,
    })
}

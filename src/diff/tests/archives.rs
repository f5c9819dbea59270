use std::io::Write;

use super::support::*;
use crate::diff::Cause;
use crate::diff::budget::ComparisonBudget;

const TWO_OBJECTS: &str = "for n in one two; do echo \"int $n = 1;\" > $n.c; cc -c $n.c; done";

#[test]
fn random_bytes_are_located_in_their_member_and_symbol() {
    let [a, b] = [1, 2].map(|seed| format!("{:?}", generate_random_bytes(seed, 32)).replace(['[', ']'], ""));
    let script = format!(
        r#"{TWO_OBJECTS}; echo "unsigned char key[] = {{$v}};" > key.c; cc -c key.c
           ar rcsD $out/l.a one.o key.o two.o"#
    );
    let location = "l.a > member key.o > section .data > symbol key";
    assert_findings(&compare_script_outputs([&a, &b], &script), &[(location, Cause::RandomBytes)]);
}

#[test]
fn reordered_and_removed_members_are_reported_without_the_index() {
    let script = format!("{TWO_OBJECTS}; ar rcsD $out/l.a $v");
    assert_findings(&compare_script_outputs(["one.o two.o", "two.o one.o"], &script), &[("l.a", Cause::MemberOrder)]);
    assert_findings(
        &compare_script_outputs(["one.o two.o", "two.o"], &script),
        &[("l.a > member one.o", Cause::AddedOrRemoved)],
    );
}

#[test]
fn header_differences_are_aggregated_per_field() {
    let script = format!("{TWO_OBJECTS}; touch -d @1700000$v *.o; chmod $v *.o; ar rcsU $out/l.a *.o");
    let report = compare_script_outputs(["644", "664"], &script);
    assert_findings(
        &report,
        &[("l.a > member one.o", Cause::Timestamp), ("l.a > member one.o", Cause::ArchiveMetadata)],
    );
    assert_text_contains(&report, "and in 1 more");
}

#[test]
fn duplicate_member_names_are_matched_in_order() {
    let script = "echo same > m; ar qcD $out/l.a m; echo $v > m; ar qcD $out/l.a m";
    assert_findings(&compare_script_outputs(["/a/b", "/c/d"], script), &[("l.a > member m", Cause::EmbeddedPath)]);
}

#[test]
fn descends_into_a_compressed_tar() {
    let report = compare_script_outputs(
        ["644", "755"],
        "echo same > same; echo /build/$v > text; touch mode; chmod $v mode; ln -s $v link
         tar --mtime=@0 --owner=u:$v -cf x.tar same text mode link
         touch -d @1700000$v x.tar; gzip -c x.tar > $out/x.tgz",
    );
    assert_findings(
        &report,
        &[
            ("x.tgz", Cause::Timestamp),
            ("x.tgz > gzip contents > member same", Cause::ArchiveMetadata),
            ("x.tgz > gzip contents > member text", Cause::EmbeddedPath),
            ("x.tgz > gzip contents > member mode", Cause::Mode),
            ("x.tgz > gzip contents > member link", Cause::LinkTarget),
        ],
    );
}

#[test]
fn subsecond_pax_times_are_timestamps() {
    let script = "touch -d @1700000000.$v f; tar --format=pax -cf $out/x.tar f";
    assert_findings(&compare_script_outputs(["1", "2"], script), &[("x.tar > member f", Cause::Timestamp)]);
}

#[test]
fn compression_level_is_archive_metadata() {
    let report = compare_script_outputs(["-1", "-9"], "seq 1000 | gzip -n $v > $out/f.gz");
    assert_findings(&report, &[("f.gz", Cause::ArchiveMetadata)]);
}

pub fn compress_gzip(data: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn nesting_is_limited() {
    let report = compare_file_contents(
        [b"a", b"b"].map(|payload| (0..20).fold(payload.to_vec(), |data, _| compress_gzip(&data))),
    );
    assert_eq!(report.files[0].findings[0].scopes.len(), 8);
    assert_text_contains(&report, "could not be read as gzip");
}

#[test]
fn decompressed_size_is_limited() {
    assert!(ComparisonBudget::default().decompress(std::io::repeat(0)).is_none());
}

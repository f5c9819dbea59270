use std::{
    ffi::OsStr,
    os::unix::{ffi::OsStrExt, fs::FileExt},
    path::PathBuf,
};

use super::support::*;
use crate::diff::{Cause, compare_paths};

#[test]
fn modification_times_and_write_permission_are_ignored() {
    let script = "echo x > $out/f; chmod $v $out/f; touch -d @$v $out/f; mkfifo $out/pipe";
    assert!(compare_script_outputs(["444", "664"], script).is_empty());
}

#[test]
fn reports_modes_links_types_and_added_or_removed_files() {
    let report = compare_script_outputs(
        ["644", "755"],
        "cd $out; echo x > same; echo x > mode; chmod $v mode; ln -s $v link
         if [ $v = 644 ]; then mkdir -p deleted/deep type; touch deleted/deep/f type/f
         else touch new type; fi",
    );
    assert_findings(
        &report,
        &[
            ("deleted", Cause::AddedOrRemoved),
            ("link", Cause::LinkTarget),
            ("mode", Cause::Mode),
            ("new", Cause::AddedOrRemoved),
            ("type", Cause::FileType),
        ],
    );
    assert_text_contains(&report, "  removed: directory, only in A");
    assert_text_contains(&report, "  added: plain file, only in B");
    assert_text_contains(&report, "added or removed (2 files)");
}

#[test]
fn symlinks_are_followed_only_at_the_roots() {
    let fixture = Fixture::new().run_script(["1", "2"], "echo $v > f; ln -s ../a.work/../$v $out/dangling");
    let fixture = fixture.run_script(["1", "2"], "mkdir $out/d; echo $v > $out/d/f; ln -s d $out/l; ln -s $out root");
    let report = compare_paths(&fixture.path("a.work/root"), &fixture.path("b.work/root")).unwrap();
    assert_findings(&report, &[("d/f", Cause::Unexplained), ("dangling", Cause::LinkTarget)]);
}

#[test]
fn compares_two_files_and_rejects_a_missing_root() {
    let fixture = Fixture::new().write_file("f", ["1\n", "2\n"]);
    let compare_with = |other| compare_paths(&fixture.path("a/f"), &fixture.path(other));
    assert_findings(&compare_with("b/f").unwrap(), &[("f", Cause::Unexplained)]);
    assert_findings(&compare_with("b").unwrap(), &[("f", Cause::FileType)]);
    assert!(compare_with("absent").unwrap_err().to_string().contains("absent"));
}

#[test]
fn non_utf8_names_are_escaped_unambiguously() {
    let report = Fixture::new()
        .write_file(OsStr::from_bytes(b"\xff"), ["1", "2"])
        .write_file(r"\xff", ["1", "2"])
        .compare_sides();
    assert_findings(&report, &[(r"\\xff", Cause::Unexplained), (r"\xff", Cause::Unexplained)]);
}

fn create_sparse_file(path: PathBuf, size: u64) -> std::fs::File {
    let file = std::fs::File::create(path).unwrap();
    file.set_len(size).unwrap();
    file
}

#[test]
fn hard_linked_files_are_not_read() {
    // Far more than the tests that run concurrently in this process read.
    const FILE_BYTES: u64 = 16 << 30;
    let fixture = Fixture::new();
    create_sparse_file(fixture.path("a/f"), FILE_BYTES);
    fs_err::hard_link(fixture.path("a/f"), fixture.path("b/f")).unwrap();
    // The first field is `rchar`, the number of bytes that this process has read.
    let count_read_bytes = || -> u64 {
        fs_err::read_to_string("/proc/self/io").unwrap().split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    let initial_count = count_read_bytes();
    assert!(fixture.compare_sides().is_empty());
    assert!(count_read_bytes() - initial_count < FILE_BYTES);
}

#[test]
fn huge_files_are_streamed() {
    let fixture = Fixture::new();
    create_sparse_file(fixture.path("a/f"), 4 << 30);
    create_sparse_file(fixture.path("b/f"), 4 << 30).write_all_at(b"x", 0x12_3456).unwrap();
    assert_text_contains(&fixture.compare_sides(), "too large to parse; from offset 0x123456");
}

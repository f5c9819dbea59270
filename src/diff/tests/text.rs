use super::support::*;
use crate::diff::Cause;
use crate::diff::Cause::{EmbeddedPath, LineOrder, RandomBytes, Timestamp, Unexplained};

#[test]
fn recognises_causes_in_text() {
    let cases: &[(&str, &str, &[Cause])] = &[
        ("on Mon Jan  1 09:00:00 UTC 2024", "on Tue Feb 11 10:01:02 CET 2025", &[Timestamp]),
        ("Mon, 01 Jan 2024 09:00:00 +0000", "Tue, 11 Feb 2025 10:01:02 +0100", &[Timestamp]),
        ("2024-01-01T09:00:00Z", "2025-02-11T10:01:02Z", &[Timestamp]),
        ("2024-01-01 09:00:00.123 +0000", "2025-02-11 10:01:02.456 +0100", &[Timestamp]),
        (".TH LD 1 \"May 2024\"", ".TH LD 1 \"June 2024\"", &[Timestamp]),
        ("t=1700000000", "t=1700000007", &[Timestamp]),
        ("1700000000123456789", "1700000000987654321", &[Timestamp]),
        ("version 20240101", "version 20240102", &[Timestamp]),
        ("cc -I/tmp/x/include", "cc -I/home/me/include", &[EmbeddedPath]),
        ("/a/b at 10:00:00", "/c at 11:00:00", &[Timestamp, EmbeddedPath]),
        ("/a/b with 1 job", "/c with 2 jobs", &[EmbeddedPath, Unexplained]),
        ("id 9f86d081884c7d659a2feaa0", "id 60303ae22b998861bce3b28f", &[RandomBytes]),
        (" 9f 86 d0 81 88 4c 7d 65", " 60 30 3a e2 2b 99 88 61", &[RandomBytes]),
        ("from ccX3k9Qa.s", "from cc7bZp2M.s", &[RandomBytes]),
        ("a.c\nb.c\nc.c\n", "c.c\na.c\nb.c\n", &[LineOrder]),
        ("OBJS = a.o b.o", "OBJS = b.o a.o", &[LineOrder]),
        ("10:00:00\nx\ny\n", "11:00:00\ny\nx\n", &[Timestamp, LineOrder]),
        ("jobs=2", "jobs=16", &[Unexplained]),
        ("10:00:00 in /a: 2", "10:00:00 in /a: 3", &[Unexplained]),
        ("https://example.org/a", "https://example.org/b", &[Unexplained]),
        ("and/or", "and/not", &[Unexplained]),
        ("internationalization", "counterrevolutionary", &[Unexplained]),
        ("991700000000", "991700000007", &[Unexplained]),
        ("x\n", "x", &[Unexplained]),
        ("", "x", &[Unexplained]),
    ];
    for (a, b, causes) in cases {
        let expected: Vec<_> = causes.iter().map(|&cause| ("f", cause)).collect();
        assert_findings(&compare_file_contents([a, b]), &expected);
    }
}

#[test]
fn shows_a_unified_diff() {
    let report = compare_file_contents(["1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\nfour\n5\n6\n7\n"]);
    let expected = ["@@ -2,5 +2,5 @@", " 2", " 3", "-4", "+four", " 5", " 6"];
    assert_eq!(report.files[0].findings[0].diff, expected);
}

#[test]
fn long_diff_shows_both_sides_and_counts_omitted_lines() {
    let generate_lines = |word| (0..1000).map(|n| format!("{word} {n}\n")).collect::<String>();
    let report = compare_file_contents([generate_lines("old"), generate_lines("new")]);
    for expected in ["-old 0", "+new 0", "1960 changed lines omitted"] {
        assert_text_contains(&report, expected);
    }
}

#[test]
fn long_line_is_truncated_around_its_change() {
    let report = compare_file_contents(["old", "new"].map(|word| format!("{0} {word} {0}\n", "x".repeat(5000))));
    assert_text_contains(&report, "x new x");
    assert!(report.to_text(false).len() < 1000);
}

#[test]
fn distinguishes_random_bytes_from_other_binary_changes() {
    for length in [8, 16, 100, 100_000] {
        assert_findings(
            &compare_file_contents([generate_random_bytes(1, length), generate_random_bytes(2, length)]),
            &[("f", RandomBytes)],
        );
    }
    let data = generate_random_bytes(1, 1000);
    assert_findings(&compare_file_contents([&data[1..], &data[..999]]), &[("f", Unexplained)]);
    assert_findings(&compare_file_contents([[0, 1, 0, 0], [0, 2, 0, 0]]), &[("f", Unexplained)]);
    let compressed = [1, 2].map(|seed| [b"\xfd7zXZ", &generate_random_bytes(seed, 100)[..]].concat());
    assert_findings(&compare_file_contents(compressed), &[("f", Unexplained)]);
}

use serde_json::json;

use super::support::*;
use crate::diff::Report;

fn create_report_with_special_characters() -> Report {
    Fixture::new()
        .write_file("<img src=x>\x1b[2J\n", ["plain\n", "<script>&\x1b]0;\x07\u{9b}\u{202e}\n"])
        .compare_sides()
}

#[test]
fn control_characters_are_escaped() {
    let report = create_report_with_special_characters();
    assert_text_contains(&report, r"<img src=x>\x1b[2J\n");
    assert_text_contains(&report, r"+<script>&\x1b]0;\x07\u{9b}\u{202e}");
    assert!(!report.to_text(false).contains('\x1b'));
    assert!(report.to_text(true).contains("\x1b[32m+<script>"));
}

#[test]
fn html_escapes_names_contents_and_title() {
    let page = create_report_with_special_characters().to_html("</title><b>");
    for escaped in ["&lt;img src=x&gt;", "&lt;script&gt;&amp;", "&lt;/title&gt;&lt;b&gt;"] {
        assert!(page.contains(escaped), "{escaped}");
    }
    for markup in ["<img", "<script", "<b>", "\x1b"] {
        assert!(!page.contains(markup), "{markup}");
    }
}

#[test]
fn json_has_a_stable_shape() {
    let report = compare_script_outputs(["/a/b", "/c/d"], r"printf '%s\0' $v > m; ar rcD $out/l.a m");
    let finding = json!({
        "cause": "embedded-path",
        "within": [{"kind": "member", "name": "m"}],
        "detail": "in a string",
        "a": "/a/b",
        "b": "/c/d",
    });
    let expected = json!({
        "causes": {"embedded-path": 1},
        "files": [{"path": "l.a", "findings": [finding], "omitted": 0}],
    });
    assert_eq!(serde_json::to_value(report).unwrap(), expected);
}

#[test]
fn added_and_removed_files_have_the_json_cause_missing() {
    let report = serde_json::to_value(compare_script_outputs(["old", "new"], "touch $out/$v")).unwrap();
    assert_eq!(report["causes"], json!({"missing": 2}));
    let expected = json!([{"cause": "missing", "within": [], "detail": "plain file, only in B"}]);
    assert_eq!(report["files"][0]["findings"], expected);
}

#[test]
fn truncation_keeps_rare_causes() {
    let report = compare_script_outputs(
        ["1", "2"],
        "cd $out; for n in $(seq 60); do echo $v > f$n; done; echo 10:00:0$v > rare; ar rcD all.a f* rare",
    );
    assert_eq!(report.files.len(), 62);
    for expected in ["member rare: a timestamp", "\nrare\n", "49 more findings omitted", "12 more files omitted"] {
        assert_text_contains(&report, expected);
    }
}

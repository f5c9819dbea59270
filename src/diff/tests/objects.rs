use super::support::*;
use crate::diff::Cause;

#[test]
fn date_and_time_macros_are_timestamps() {
    let report = compare_script_outputs(
        ["1700000000", "1710000001"],
        r#"echo 'const char *when(void) { return __DATE__ " " __TIME__; } int same(void) { return 1; }' > x.c
           SOURCE_DATE_EPOCH=$v cc -c x.c -o $out/x.o"#,
    );
    assert_findings(&report, &[("x.o > section .rodata", Cause::Timestamp)]);
    assert_text_contains(&report, "Nov 14 2023 22:13:20");
}

#[test]
fn integer_variables_are_timestamps() {
    let report = compare_script_outputs(
        ["1700000000", "1700000300"],
        r#"echo "long long seconds = $v, same = 7, nanos = ${v}123456789;" > x.c; cc -O0 -c x.c -o $out/x.o"#,
    );
    assert_findings(
        &report,
        &[
            ("x.o > section .data > symbol seconds", Cause::Timestamp),
            ("x.o > section .data > symbol nanos", Cause::Timestamp),
        ],
    );
    assert_text_contains(&report, "1700000000 (2023-11-14 22:13:20 UTC)");
}

#[test]
fn recent_integer_inside_an_array_is_a_timestamp() {
    let report = compare_script_outputs(
        ["0", "100"],
        r#"echo "unsigned table[] = {1, $(($(date +%s) + v)), 3};" > x.c; cc -c x.c -o $out/x.o"#,
    );
    assert_findings(&report, &[("x.o > section .data > symbol table", Cause::Timestamp)]);
}

#[test]
fn shifts_after_a_longer_path_are_consequences() {
    for strip in ["", "-s"] {
        let script = format!(
            r#"echo '#include <stdio.h>
               int main(void) {{ puts(DIR); puts("follows the path"); }}' > x.c
               cc -DDIR="\"$v\"" x.c {strip} -Wl,--build-id -o $out/x"#
        );
        let report = compare_script_outputs(["/build/x", "/home/someone/a/much/longer/way/to/the/build"], &script);
        assert_findings(
            &report,
            &[("x > section .rodata", Cause::EmbeddedPath), ("x > section .note.gnu.build-id", Cause::BuildId)],
        );
        assert_text_contains(&report, "probably only a consequence: changes in ");
    }
}

#[test]
fn build_directory_in_debug_info_is_an_embedded_path() {
    for flags in ["-g", "-gdwarf-4", "-g -gz=zlib"] {
        let script = format!("mkdir $v; cd $v; echo 'int x;' > x.c; cc {flags} -c x.c -o $out/x.o");
        let report = compare_script_outputs(["short", &"long".repeat(30)], &script);
        assert_eq!(report.list_causes(), [Cause::EmbeddedPath], "{}", report.to_text(false));
        assert!(!report.to_text(false).contains("different content"));
    }
}

#[test]
fn checksums_of_stripped_sections_are_build_ids() {
    let report = compare_script_outputs(
        ["", ""],
        "echo 'int main(void) {}' > x.c; cc -g x.c -Wl,--build-id -o x
         objcopy --only-keep-debug x x.debug; objcopy -S --add-gnu-debuglink=x.debug x $out/x",
    );
    assert_findings(
        &report,
        &[("x > section .note.gnu.build-id", Cause::BuildId), ("x > section .gnu_debuglink", Cause::BuildId)],
    );
    assert_text_contains(&report, "was stripped");
}

#[test]
fn reports_the_changed_function_but_not_shifted_ones() {
    for (values, flags) in [(["n + 2", "n + 3"], "-c"), (["n", "n * n * n + n / 7"], "")] {
        let script = format!(
            r#"echo "int before(void) {{ return 1; }} int changed(int n) {{ return $v; }}
                     int main(void) {{ return before(); }}" > x.c
               cc -O0 {flags} -Wl,--build-id=none x.c -o $out/x"#
        );
        assert_findings(
            &compare_script_outputs(values, &script),
            &[("x > section .text > symbol changed", Cause::Unexplained)],
        );
    }
}

#[test]
fn the_checksum_in_a_compiler_is_a_build_id() {
    let script = r#"echo "int executable_checksum = $v;" > x.c; cc -c x.c -o $out/x.o"#;
    let location = "x.o > section .data > symbol executable_checksum";
    assert_findings(&compare_script_outputs(["1", "2"], script), &[(location, Cause::BuildId)]);
}

#[test]
fn unaligned_integer_in_data_is_not_a_timestamp() {
    let script = r#"echo "struct __attribute__((packed)) { char c; int n; } s = {0, $(($(date +%s) + v))};" > x.c
                    cc -c x.c -o $out/x.o"#;
    assert_findings(
        &compare_script_outputs(["0", "100"], script),
        &[("x.o > section .data > symbol s", Cause::Unexplained)],
    );
}

#[test]
fn link_order_is_member_order() {
    let report = compare_script_outputs(
        ["f.c main.c", "main.c f.c"],
        "echo 'int f(void) { return 1; }' > f.c; echo 'int f(void); int main(void) { return f(); }' > main.c
         cc $v -Wl,--build-id=none -o $out/x",
    );
    assert_findings(&report, &[("x > section .text", Cause::MemberOrder)]);
}

#[test]
fn a_table_is_reported_when_nothing_else_differs() {
    let script = r#"echo "void $v(void); void f(void) { $v(); }" > x.c; cc -c x.c -o $out/x.o"#;
    let report = compare_script_outputs(["first_name", "other_name"], script);
    assert_findings(&report, &[("x.o > section .strtab", Cause::Unexplained)]);
    assert_text_contains(&report, "other_name");
}

/// Encodes an x86-64 COFF object with one section, because few host linkers can write COFF.
pub fn encode_coff(time: u32, text: &str) -> Vec<u8> {
    let data = [&time.to_le_bytes()[..], b"\0", text.as_bytes(), b"\0"].concat();
    let encode_words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let header = encode_words(&[0x0001_8664, time, 0, 0, 0]);
    let section = encode_words(&[0, 0, data.len() as u32, 60, 0, 0, 0, 0x4000_0040]);
    [&header[..], b".rdata\0\0", &section, &data].concat()
}

#[test]
fn coff_header_time_and_its_copies_are_one_finding() {
    let report =
        compare_file_contents([encode_coff(1_700_000_000, "/build/one"), encode_coff(951_782_400, "/build/two")]);
    assert_findings(&report, &[("f", Cause::Timestamp), ("f > section .rdata", Cause::EmbeddedPath)]);
    assert_text_contains(&report, "2000-02-29 00:00:00 UTC");
}

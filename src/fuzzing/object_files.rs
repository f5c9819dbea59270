//! Fuzzes the ELF, PE and ar readers of `fixup` and `diff`. The selector chooses the baseline of the comparison.

use super::support::{assert_printable, encode_seeds, replace_file, run_script, split_input};
use crate::{
    diff::compare_paths,
    fixup::{audit::check_sandbox_paths, scan_files},
    store::scan::{Origin, list_entries},
};
use std::fs;
use tempfile::TempDir;

const BASELINES: [&str; 7] = ["program", "object.o", "object32.o", "program.exe", "library.a", "nested.tar", "script"];

thread_local! {
    static FIXTURE: TempDir = run_script(
        r#"
        mkdir output
        echo 'char text[] = "/some/path"; int main(void) { return 0; }' > main.c
        cc -Wl,-rpath,/a,-z,noseparate-code,-z,norelro -s main.c -o program
        cc -g -c main.c -o object.o
        printf '.globl _start; _start: ret\n.data\n.long _start\n' > start.s
        as --32 start.s -o object32.o
        sed s/long/quad/ start.s | as -g -o start.o
        ld -mi386pep -e _start start.o -o program.exe
        ar rcsD library.a object.o
        gzip -k main.c
        tar -b1 -cf nested.tar library.a main.c.gz
        printf '#!/bin/sh -e\n# 2020-01-02 03:04:05\necho /some/path\n' > script"#,
    );
}

/// A payload counts as accepted if it equals the baseline, or if `fixup` recognises it and the audit passes.
pub fn check_input(input: &[u8]) -> bool {
    let (baseline_index, payload) = split_input(input, BASELINES.len());
    FIXTURE.with(|fixture| {
        let baseline = fixture.path().join(BASELINES[baseline_index]);
        let output = fixture.path().join("output");
        let path = output.join("file");
        replace_file(&path, payload);
        fs::set_permissions(&path, baseline.metadata().unwrap().permissions()).unwrap();

        let is_identical = fs::read(&baseline).unwrap() == payload;
        let report = compare_paths(&baseline, &path).unwrap();
        assert_eq!(report.is_empty(), is_identical);
        assert_printable(&report.to_text(false));
        assert!(!report.to_html("title").contains("<script"));

        let entries = list_entries(&output, Origin::Stored).unwrap();
        let passes_audit = scan_files(&output, &entries)
            .is_ok_and(|files| !files.is_empty() && check_sandbox_paths("out", &entries, &files).is_ok());
        is_identical || passes_audit
    })
}

pub fn create_seeds() -> Vec<Vec<u8>> {
    FIXTURE.with(|fixture| encode_seeds(BASELINES.map(|name| fs::read(fixture.path().join(name)).unwrap())))
}

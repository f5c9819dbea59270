//! Fuzzes `ldd` on a sysroot whose program finds its library through `ld.so.cache`. The payload replaces one file.

use super::support::{encode_seeds, replace_file, run_script, split_input};
use crate::ldd::resolve_dependencies;
use std::fs;
use tempfile::TempDir;

const FUZZED_FILES: [&str; 4] = ["program", "etc/ld.so.cache", "opt/libf.so.1", "lib/ld.so"];

thread_local! {
    static SYSROOT: TempDir = run_script(
        r#"
        mkdir etc lib opt
        link() { cc -xc - -xnone -s -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro "$@"; }
        echo 'GLIBC_2.5 { f; };' > map
        echo 'void f(void) {}' | link -shared -Wl,-soname,libf.so.1,--version-script=map -o opt/libf.so.1
        echo 'char directories[] = "/lib/";' | link -shared -o lib/ld.so
        echo 'void f(void); void _start(void) { f(); }' |
            link opt/libf.so.1 -Wl,-rpath,'$ORIGIN/x',-I/lib/ld.so -o program
        echo /opt > etc/ld.so.conf
        /sbin/ldconfig -r . -X -i"#,
    );
}

pub fn check_input(input: &[u8]) -> bool {
    let (file_index, payload) = split_input(input, FUZZED_FILES.len());
    SYSROOT.with(|sysroot| {
        let root = sysroot.path();
        let path = root.join(FUZZED_FILES[file_index]);
        let original = fs::read(&path).unwrap();
        replace_file(&path, payload);
        let result = resolve_dependencies(&root.join("program"), root, "".as_ref());
        replace_file(&path, &original);

        let Ok(report) = result else { return false };
        serde_json::to_vec(&report).expect("`ldd --json` must be able to print every report");
        let mut resolutions = report.libraries.iter().filter_map(|library| library.resolution.as_ref());
        assert!(resolutions.all(|resolution| resolution.location.in_sysroot), "a library resolved outside the sysroot");
        let has_missing_library = report.libraries.iter().any(|library| library.resolution.is_none());
        assert!(!has_missing_library || report.missing_symbols.is_empty(), "a missing library could define any symbol");
        report.is_complete()
    })
}

pub fn create_seeds() -> Vec<Vec<u8>> {
    SYSROOT.with(|sysroot| encode_seeds(FUZZED_FILES.map(|name| fs::read(sysroot.path().join(name)).unwrap())))
}

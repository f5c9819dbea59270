//! Failures of the seed's compiler. `tests/run diagnosis` has those of a cross compiler and of Autoconf.

use crate::support::{Project, Run};

/// A copy of the driver looks for its files beside itself, as one does that has no runtime yet.
const PRELUDE: &str = r#"
    echo 'int atexit(); int main() { char text[99]; return atexit(text); }' > x.c; gcc -c x.c
    mkdir bin; cp /usr/bin/gcc bin; bare() { bin/gcc -fno-use-linker-plugin --sysroot=/target "$@"; }
"#;

fn assert_build_fails(project: &Project, script: &str, arguments: &str, texts: &[&str]) -> Run {
    project.write_stage(&format!("{PRELUDE}{script}"), arguments).run("realise t/x").assert_exit(1, texts)
}

#[test]
fn each_classic_failure_gets_its_cause_and_owner() {
    let project = Project::with_seed();
    for (script, cause, owner) in [
        ("bare -no-pie x.o", "lacks crt1.o", "libc"),
        ("bare -shared x.o", "lacks crti.o", "libc"),
        ("bare -B/usr/lib/x86_64-linux-gnu x.o", "lacks crtbeginS.o", "gcc-runtime"),
        ("bare -nostartfiles x.o", "lacks libgcc.a", "gcc-runtime"),
        ("bare -nostdlib x.o -lgcc_s", "lacks the shared libgcc", "gcc-runtime"),
        ("gcc -nostartfiles -emain x.o", "__dso_handle", "gcc-runtime"),
        ("gcc -fstack-protector-all -mstack-protector-guard=global x.c", "defines __stack_chk_guard", "libc"),
        ("echo '#include <linux/errno.h>' | gcc --sysroot=/target -E -", "lacks linux/errno.h", "linux-headers"),
    ] {
        let run = assert_build_fails(
            &project,
            script,
            "",
            &[&format!("\nowner: a toolchain's stage {owner}\n"), "\nremedy: "],
        );
        assert!(
            run.stderr.lines().any(|line| line.starts_with("likely cause: ") && line.contains(cause)),
            "{}",
            run.stderr
        );
    }
    for script in ["false", "gcc none.c", "gcc -c x.c -include none.h"] {
        assert!(!assert_build_fails(&project, script, "", &[]).stderr.contains("cause"));
    }
}

#[test]
fn the_diagnosis_reports_whether_an_input_has_the_missing_file() {
    let project = Project::with_seed();
    assert_build_fails(&project, "bare x.o", "", &["there is no Scrt1.o in /tools, /host or /target"]);
    assert_build_fails(
        &project,
        "bare x.o",
        "target = [files('c', {'odd/Scrt1.o': ''})]",
        &["is at /target/odd/Scrt1.o"],
    );
}

#[test]
fn an_archive_without_an_index_is_attributed_to_its_producer() {
    let project = Project::with_seed();
    assert_build_fails(
        &project,
        "ar rcS libx.a x.o; gcc -L. -lx",
        "",
        &["./libx.a has no symbol index", "owner: t/x\n"],
    );
    project.write_recipe(
        "producer = derivation(name = 'producer', script = 'echo \"int a;\" | gcc -xc -c - -o a.o; ar rcS $out/liba.a a.o', strip = False)
_root = merge('root', [files('other', {'lib/libb.a': ''}), ('lib', producer)])
x = derivation(name = 'x', target = [_root, files('more', {'bin/f': ''})], script = 'gcc -L/target/bin/../lib -la')",
    );
    project.run("realise t/x").assert_exit(1, &["owner: t/producer\n"]);
}

#[test]
fn a_toolchain_names_its_own_stages_and_profile() {
    let project = Project::with_seed();
    project.write("defs/x.sh", format!("{PRELUDE}bare -nostartfiles x.o")).write(
        "defs/toolchain/cross.star",
        "def find_stage(name, stage_name):
    s = {'libgcc-static': files('a'), 'gcc-runtime': files('b')}
    s['early'] = derivation(name = 'early', script = read('//x.sh'))
    s['late'] = derivation(name = 'late', tools = [s['gcc-runtime']], script = read('//x.sh'))
    s['tuned'] = derivation(name = 'tuned', script = 'gcc -march=cortex-a53 -xc -c /dev/null')
    set_attributes('pkgs/cross/' + name, s)
    return s[stage_name]",
    );
    for (stage, text) in [
        ("early", "owner: pkgs/cross/aarch64/libgcc-static\n"),
        ("late", "owner: pkgs/cross/aarch64/gcc-runtime\n"),
        ("tuned", "`cortex-a53` for its target\nowner: the profile aarch64"),
    ] {
        project.run(&format!("realise pkgs/cross/aarch64/{stage}")).assert_exit(1, &[text]);
    }
    assert!(!assert_build_fails(&project, "gcc -mtune=z80 -c x.c", "", &["`z80`"]).stderr.contains("owner"));
}

/// Logs its checks as Autoconf's does.
const CONFIGURE: &str = r#"
    configure() {
      try() { echo "configure:$1: checking $2"; echo "configure:$1: $3 >&5"; $3 2>&1 && s=0 || s=$?; echo "configure:$1: \$? = $s"; }
      { try 10 'for C compiler version' 'gcc -qversion'; try 20 'for suffix of object files' "gcc -c $1 /build/x.c"; } > config.log
      echo "configure: error: in \`$PWD':" >&2
      echo 'configure:30: error: cannot compute suffix of object files: cannot compile' >> config.log
      echo 'configure: error: cannot compute suffix of object files: cannot compile' >&2; false
    }
"#;

#[test]
fn config_log_gives_the_command_even_from_a_directory_in_memory() {
    let project = Project::with_seed();
    let script = "mkdir a b c d; (cd a; configure -fno-such) 2> /dev/null || true
        mkfifo c/config.log; ln -s ../a/config.log d; cd b; configure -march=z80";
    project.write_stage(&format!("{PRELUDE}{CONFIGURE}{script}"), "");
    for medium in ["memory", "disk"] {
        let command = "\n/build/b/config.log has the command that failed:\n  | $ gcc -c -march=z80 /build/x.c\n  | cc1: error: bad";
        let run =
            project.run(&format!("realise --build-dir {medium} t/x")).assert_exit(1, &[command, "architecture `z80`"]);
        assert!(!run.stderr.contains("-qversion"), "{}", run.stderr);
    }
    // The failure of another check, and a configure whose failure the script ignores.
    for script in ["configure -O2", "(configure -march=z80) 2> /dev/null || true; false"] {
        assert!(
            !assert_build_fails(&project, &format!("{CONFIGURE}{script}"), "", &[])
                .stderr
                .contains("the command that failed")
        );
    }
}

#[test]
fn users_can_explain_failures_of_their_own() {
    let project = Project::with_seed();
    let entry = "[[failure]]\r\npatterns = ['out of (\\w+)']\r\ncause = 'no ${1} left'\r\nremedy = 'buy some'\r\n";
    project.write("defs/failures.toml", entry);
    assert_build_fails(&project, "echo out of tea; false", "", &["likely cause: no tea left\nremedy: buy some\n"]);
    for (broken, text) in
        [(entry.replace("(", "(("), "invalid pattern"), (entry.replace("cause", "why"), "failures.toml:3")]
    {
        project.write("defs/failures.toml", broken);
        assert_build_fails(&project, "echo out of tea; false", "", &["warning:", text, "| out of tea"]);
    }
}

use crate::support::Project;

const BUILD_SCRIPT: &str = r#"
echo 'static int hidden(void) { return 7; } int seven(void) { return hidden(); }' > lib.c
echo 'int seven(void); int main(void) { return seven() - 7; }' > main.c
cc -g -c lib.c main.c
echo 'not an object' > notes.txt
ar rcs $out/lib.a lib.o notes.txt
cp main.o notes.txt $out
cc -g main.o lib.o -o "$out/it's \$(a) program"
ln "$out/it's \$(a) program" $out/program
cc -g -shared lib.c -o $out/loader.so
cc -g -flto -c lib.c -o lto.o && gcc-ar rcs $out/lto.a lto.o
chmod 555 $out/program
"#;

/// Builds `BUILD_SCRIPT` with `arguments`, then runs `check_script` with the output mounted at `/src/a`.
fn build_and_check(arguments: &str, srcs: &str, check_script: &str) -> Project {
    let project = Project::with_seed();
    let helpers = "has_section() { [[ $(readelf -SW \"$1\" 2>&1) == *$2* ]]; }; lacks_section() { ! has_section \"$@\"; }; cd /src/a\n";
    project.write("defs/make.sh", BUILD_SCRIPT).write("defs/check.sh", [helpers, check_script].concat()).write_recipe(
        &format!(
            "a = derivation(name = 'a', script = read('make.sh'), {arguments})\n\
         check = derivation(name = 'check', srcs = {{'a': a, {srcs}}}, script = read('check.sh'))"
        ),
    );
    project.run("realise t/check").assert_success();
    project
}

#[test]
fn each_file_kind_is_stripped_and_still_usable() {
    let project = build_and_check(
        "keep_symbols = ['*.so']",
        "",
        r#"
        lacks_section program .symtab; lacks_section program .debug_info; ./program; cmp program it*
        has_section loader.so .symtab; lacks_section loader.so .debug_info
        lacks_section lib.a .debug_info; lacks_section main.o .debug_info
        [[ $(nm -s lib.a 2>&1) == *'seven in lib.o'* ]]; ar p lib.a notes.txt | cmp - notes.txt
        cc main.o lib.a -o /tmp/a; /tmp/a
        cc -flto main.o lto.a -o /tmp/b; /tmp/b"#,
    );
    let sizes = &project.run("closure --json t/a").assert_success().parse_json()["outputs"][0];
    assert!(sizes["size"].as_u64().unwrap() < sizes["unstripped_size"].as_u64().unwrap());
}

#[test]
fn stripping_can_be_disabled() {
    build_and_check("strip = False", "", "has_section program .debug_info; has_section lib.a .debug_info");
}

#[test]
fn split_debug_info_is_not_in_the_closure() {
    let project = build_and_check(
        "strip = 'split'",
        "'debug': a.debug",
        "lacks_section loader.so .debug_info; has_section loader.so .gnu_debuglink; has_section /src/debug/loader.so.debug .debug_info; ./program",
    );
    assert_eq!(project.run("closure --json t/a").assert_success().parse_json()["outputs"].as_array().unwrap().len(), 1);
}

#[test]
fn host_strip_is_not_run_on_a_foreign_archive() {
    // An x86-64 object with its machine field patched to AArch64.
    let script = "echo 'int f;' | cc -g -c -xc - -o f.o; printf '\\xb7' | dd of=f.o bs=1 seek=18 conv=notrunc\n\
                  ar rcS $out/foreign.a f.o; cksum < $out/foreign.a > $out/before";
    let project = Project::with_seed();
    project.write_stage(script, "").run("realise t/x").assert_success();
    assert_eq!(project.run_shell("cksum < result/foreign.a").assert_success().stdout, project.read("result/before"));
    project
        .run("log t/x")
        .assert_success()
        .assert_stdout(&["foreign.a is not stripped: `tools` has no strip for its architecture"]);
}

use crate::support::Project;

#[test]
fn a_path_into_the_sandbox_fails_the_build() {
    let project = Project::with_seed();
    let compile = "echo 'int main() {}' | cc -xc - -o $out/bad";
    let zero_bytes = "dd if=/dev/zero of=$out/bad bs=1 conv=notrunc";
    for (script, expected_error) in [
        (format!("{compile} -Wl,-rpath,/usr/lib:/host/lib"), "RPATH or RUNPATH \"/host/lib\""),
        (format!("{compile} -Wl,-dynamic-linker,/target/ld.so"), "interpreter \"/target/ld.so\""),
        // Zeroing `e_shoff`, `e_shnum` and `e_shstrndx` removes the section headers, as sstrip does.
        (
            format!("{compile} -Wl,-rpath,/host/lib; {zero_bytes} seek=40 count=8; {zero_bytes} seek=60 count=4"),
            "RPATH or RUNPATH \"/host/lib\"",
        ),
        ("echo '#!/tools/bin/python -u' > $out/bad".into(), "#! line \"/tools/bin/python\""),
        ("ln -s $out/other $out/bad".into(), "link target \"/out/other\""),
        ("ln -s ../src/a $out/bad".into(), "link target \"/src/a\""),
        ("ln -s /usr/../build $out/bad".into(), "link target \"/usr/../build\""),
    ] {
        project.write_stage(&script, "").run("realise t/x").assert_exit(1, &["$out/bad", expected_error]);
    }
    let valid_script =
        format!("{compile} '-Wl,-rpath,$ORIGIN/../build'; mkdir $out/d; ln -s ../src $out/d/a; ln -s /outside $out/b");
    project.write_stage(&valid_script, "").run("realise t/x").assert_success();
}

#[test]
fn a_fifo_fails_the_build() {
    Project::with_seed().write_stage("mkfifo $out/pipe", "").run("realise t/x").assert_exit(1, &["`pipe` is a FIFO"]);
}

#[test]
fn a_self_contained_merge_needs_nothing_outside() {
    let project = Project::with_seed();
    project.write_recipe(
        r#"
_both = derivation(name = 'both', outputs = ['out', 'lib'], script = '''
echo 'int f() { return 0; }' | cc -xc - -shared -o $lib/libf.so.1.0 -Wl,-soname,libf.so.1
ln -s libf.so.1.0 $lib/libf.so.1
echo 'int f(); int main() { return f(); }' | cc -xc - -xnone $lib/libf.so.1 -o $out/program''')
_LIBC = ['libc.so.6', '/lib64/ld-linux-x86-64.so.2']
complete = merge('complete', [_both, ('lib', _both.lib)], needs_only = _LIBC)
no_library = merge('m', [_both], needs_only = _LIBC)
no_loader = merge('m', [_both, _both.lib], needs_only = ['libc.so.6'])
links = merge('m', [files('l', links = {'dangling': 'x', 'loop': 'loop', 'up': '..', 'absolute': '/usr', 'valid': '.'})], needs_only = [])"#,
    );
    project.run("realise t/complete").assert_success();
    project.run("realise t/no_library").assert_exit(1, &["program: needs \"libf.so.1\""]);
    project.run("realise t/no_loader").assert_exit(1, &["program: needs \"/lib64/ld-linux-x86-64.so.2\""]);
    let run = project
        .run("realise t/links")
        .assert_exit(1, &["dangling: the link", "loop: the link", "up: the link", "absolute: the link"]);
    assert!(!run.stderr.contains("valid"));
}

//! Tests the output of `ldd`. The cases in `tests/toolchain/ldd` compare its search rules with real loaders.

use crate::support::Project;

/// Runs `script` to populate the sysroot `root`, which has the seed's glibc, and the directory `app` outside it.
fn create_project(script: &str) -> Project {
    let prelude = r#"
        cd $out; system=lib/x86_64-linux-gnu; mkdir -p app/lib root/{$system,lib64,opt}
        cp /$system/{libc.so.6,ld-linux-x86-64.so.2} root/$system
        ln -s /$system/ld-linux-x86-64.so.2 root/lib64
        build_library() { echo "$2" | gcc -xc - -xnone -shared -fPIC -o $1 -Wl,--no-as-needed,-soname,${1##*/} "${@:3}"; }
        build_program() { echo "$2" | gcc -xc - -xnone -o $1 -Wl,--no-as-needed,-rpath-link,app/lib "${@:3}"; }
    "#;
    let project = Project::with_seed();
    project.write_stage(&format!("{prelude}{script}"), "strip = False").run("realise t/x").assert_success();
    project.run_shell("cp -a result/. .; chmod -R u+w .").assert_success();
    project
}

#[test]
fn reports_the_location_or_failed_lookups_of_each_library() {
    let project = create_project(
        r#"build_library app/lib/libb.so ''; build_library app/lib/liba.so '' app/lib/libb.so
           build_program app/old 'int main() {}' app/lib/liba.so -Wl,--disable-new-dtags,-rpath,'$ORIGIN/lib'
           build_program app/new 'int main() {}' app/lib/liba.so -Wl,--enable-new-dtags,-rpath,'$ORIGIN/lib'
           cp app/lib/libb.so root/opt"#,
    );
    project.run("ldd app/old --sysroot root").assert_success().assert_stdout(&[
        &format!("libb.so => {} (RPATH of old)\n", project.path("app/lib/libb.so").display()),
        "libc.so.6 => $SYSROOT/lib/x86_64-linux-gnu/libc.so.6 (default directory)\n",
    ]);
    project
        .run_shell("LD_LIBRARY_PATH=/opt:app/lib $TCSTORE ldd app/new --sysroot root")
        .assert_exit(1, &[])
        .assert_stdout(&[
            "liba.so (RUNPATH of new)\n",
            "libb.so => not found, needed by liba.so\n    RUNPATH of new: not inherited",
            "    cache: /etc/ld.so.cache: no such file",
            "    default directory: $SYSROOT/usr/lib/libb.so: no such file",
        ]);
    for (directory, in_sysroot) in [("/opt", true), ("root/opt", true), ("app/lib", false), ("$ORIGIN/lib", false)] {
        let report = project
            .run(&format!("ldd --json app/new --sysroot root --library-path {directory}"))
            .assert_success()
            .parse_json();
        let libb = report["libraries"].as_array().unwrap().iter().find(|library| library["name"] == "libb.so").unwrap();
        assert_eq!(
            (&libb["found"]["rule"], &libb["found"]["in_sysroot"]),
            (&"library-path".into(), &in_sysroot.into())
        );
    }
    // A library specifies no interpreter. Debian's is found in the sysroot, and supplies the multiarch directories.
    project
        .run("ldd app/lib/libb.so --sysroot root")
        .assert_success()
        .assert_stdout(&["$SYSROOT/lib/x86_64-linux-gnu/libc.so.6"]);
}

#[test]
fn symlinks_resolve_inside_the_sysroot() {
    let project = create_project("build_program root/opt/real 'int main() {}'; ln -s /opt/real root/link");
    project.run("ldd root/link --sysroot root").assert_success();
    // The symlink resolves on the host, but not inside the sysroot.
    for parent_prefix in ["", "../../../../../../../../../../../.."] {
        let link =
            format!("ln -sf {parent_prefix}$(realpath /lib64/ld-linux-x86-64.so.2) root/lib64/ld-linux-x86-64.so.2");
        project.run_shell(&format!("rm -f root/lib/*/ld-*; {link}; test -e root/lib64/ld-*")).assert_success();
        project
            .run("ldd root/link --sysroot root")
            .assert_exit(1, &[])
            .assert_stdout(&["ld-linux-x86-64.so.2 => not found"]);
    }
}

#[test]
fn debian_loader_aborts_on_a_library_with_a_corrupt_byte_order() {
    let project = create_project(
        r#"build_library app/lib/liba.so ''; build_program app/app 'int main() {}' app/lib/liba.so
           cp app/lib/liba.so root/lib; cp app/lib/liba.so root/opt
           printf '\2' | dd of=root/opt/liba.so bs=1 seek=5 conv=notrunc status=none"#,
    );
    let run = project.run("ldd app/app --sysroot root --library-path /opt");
    run.assert_exit(1, &[]).assert_stdout(&["it is big-endian, so the loader aborts"]);
}

#[test]
fn reports_missing_versions_and_symbols() {
    let project = create_project(
        r#"echo 'V_1.9 { f; g; }; V_1.10 { h; };' > new.map; echo 'V_1.2 { x; }; V_1.9 { f; };' > old.map
           build_library app/lib/libv.so 'void f() {} void g() {} void h() {}' -Wl,--version-script=new.map
           build_library root/lib/libv.so 'void f() {}' -Wl,--version-script=old.map
           for name in g h; do build_program app/$name "void $name(); int main() { $name(); }" app/lib/libv.so; done"#,
    );
    let version = "missing version: V_1.10 of libv.so, needed by h for h; the library has up to V_1.9\n";
    project.run("ldd app/h --sysroot root").assert_exit(1, &[]).assert_stdout(&[version]);
    project
        .run("ldd app/g --sysroot root")
        .assert_exit(1, &[])
        .assert_stdout(&["missing symbol: g@V_1.9, needed by g\n"]);
}

#[test]
fn the_oldest_glibc_counts_the_libraries_that_come_with_the_build_program() {
    let project = create_project(
        r#"build_library app/lib/librandom.so 'int arc4random(); int f() { return arc4random(); }'; cp app/lib/* root/lib
           build_program app/app 'int main() {}' app/lib/librandom.so
           build_program app/packed 'int main() {}' -Wl,-z,pack-relative-relocs
           # Remove the section headers, as sstrip does.
           head -c 8 /dev/zero | dd of=app/app bs=1 seek=40 conv=notrunc status=none
           head -c 4 /dev/zero | dd of=app/app bs=1 seek=60 conv=notrunc status=none"#,
    );
    for (arguments, expected) in [
        ("app/app", "2.34\n    app needs __libc_start_main\n"),
        ("app/app --library-path app/lib", "2.36\n    librandom.so needs arc4random\n"),
        ("app/packed", "2.36\n    packed needs GLIBC_ABI_DT_RELR\n"),
    ] {
        project
            .run(&format!("ldd --sysroot root {arguments}"))
            .assert_success()
            .assert_stdout(&[&format!("oldest glibc: {expected}")]);
    }
}

#[test]
fn static_programs_succeed_and_invalid_inputs_are_rejected() {
    let project = create_project(
        "build_program static 'int main() {}' -static; echo | gcc -xc -c - -o x.o; head -c 99 static > truncated",
    );
    project.run("ldd static --sysroot root").assert_success().assert_stdout(&["statically linked"]);
    project.run_shell("mkfifo fifo").assert_success();
    for (arguments, expected_error) in [
        ("x.o --sysroot root", "not linked"),
        ("truncated --sysroot root", "corrupt ELF"),
        ("defs/t.star --sysroot root", "not an ELF file"),
        ("fifo --sysroot root", "not a regular file"),
        ("none --toolchain t/x", "No such file"),
        ("static --sysroot static", "as a sysroot"),
        ("static --toolchain t/x", "toolchain"),
        ("static", "--sysroot"),
    ] {
        project.run(&format!("ldd {arguments}")).assert_exit(2, &[expected_error]);
    }
}

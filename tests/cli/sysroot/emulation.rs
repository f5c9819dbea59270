//! `run --emulate --sysroot`. The target is x86-64, so this machine has libraries that a leak would expose.

use crate::support::Project;

/// `t/root` has Debian's libc, and its loader is an absolute symlink. `t/programs` need libc, and `power` also libm.
const RECIPE: &str = r#"
load("//toolchain/metadata.star", "profile_file")
kit = profile_file(struct(**profile("x86_64")), "gcc")
firmware = profile_file(struct(**profile("cortex-m4")), "gcc")
root = derivation(name = "root", strip = False, script = """
    mkdir -p $out/{bin,etc,lib64,lib/x86_64-linux-gnu}
    cp /lib/x86_64-linux-gnu/{ld-linux-x86-64.so.2,libc.so.6} $out/lib/x86_64-linux-gnu
    ln -s /lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 $out/lib64
    cp /bin/cat $out/etc/cat
    ln -s /etc/cat $out/bin/show
    echo device > $out/etc/hostname""")
programs = derivation(name = "programs", script = """
    cp /bin/{cat,touch} /lib/x86_64-linux-gnu/libm.so.6 $out
    echo 'double pow(double, double); int main(int count) { return pow(count + 2, 2); }' | gcc -w -xc - -lm -o $out/power""")
"#;

#[test]
fn a_program_sees_only_the_root_at_absolute_paths() {
    let project = Project::with_seed();
    project.link_download("pkgs/cross/x86_64/emulator").write_recipe(RECIPE).write("input", "relative\n");
    project.run_shell("$TCSTORE export t/root -o root; $TCSTORE realise t/programs").assert_success();
    let run_program = |command: &str| project.run(&format!("run t/kit --sysroot root --emulate {command}"));
    assert_eq!(run_program("result/cat /etc/hostname input").assert_success().stdout, "device\nrelative\n");
    assert_eq!(run_program("root/bin/show /etc/hostname").assert_success().stdout, "device\n");
    project.run_shell("install -D result/cat root/tmp/cat").assert_success();
    assert_eq!(run_program("root/tmp/cat /etc/hostname").assert_success().stdout, "device\n");
    run_program("result/cat /etc/passwd").assert_exit(1, &["result/cat: /etc/passwd: No such file"]);
    run_program("result/touch output /tmp/a /etc/a").assert_exit(1, &["'/etc/a': Read-only file system"]);
    assert!(project.path("output").exists());

    run_program("result/power").assert_exit(127, &["libm.so.6: cannot open shared object file"]);
    project.run_shell("cp result/libm.so.6 root/etc; ln -s /etc/libm.so.6 root/lib/x86_64-linux-gnu").assert_success();
    run_program("result/power").assert_exit(9, &[]);

    run_program("missing").assert_exit(2, &["cannot open missing"]);
    project
        .run("run t/kit --sysroot missing --emulate result/cat")
        .assert_exit(2, &["cannot use missing as a sysroot"]);
    project.run("run t/kit --sysroot root result/cat").assert_exit(2, &["--emulate"]);
    project.run("run t/firmware --sysroot root --emulate result/cat").assert_exit(2, &["applies only to Linux"]);
}

//! `init --from-sysroot`.

use super::fixture::{
    AARCH64, ARM_HARD_FLOAT, ARM_SOFT_FLOAT, ElfAbi, create_arm_library, create_library, write_glibc,
};
use crate::support::Project;
use serde_json::{Value, json};

const DEBIAN_12: &str = "PRETTY_NAME=\"Debian GNU/Linux 12 (bookworm)\"\nVERSION_ID=\"12\"\nID=debian\n";

/// Derives the profile `name` from `root`, checks that it resolves, and returns the keys of its file.
fn derive_profile(project: &Project, name: &str, root: &str) -> Value {
    project.run(&format!("init {name} --from-sysroot {root}")).assert_success();
    project.run(&format!("target show {name}")).assert_success();
    toml::from_str(&project.read(&format!("defs/targets/{name}.toml"))).unwrap()
}

#[test]
fn a_known_distribution_is_recognised() {
    let project = Project::new();
    write_glibc(&project, "root", "lib/aarch64-linux-gnu", AARCH64);
    write_glibc(&project, "root", "lib/arm-linux-gnueabihf", ARM_HARD_FLOAT);
    project
        .run_shell("rm -r root/usr/include; mkdir root/etc; ln -s /usr/share/release root/etc/os-release")
        .assert_success();
    let expected = json!({ "based_on": "aarch64-debian12", "distribution": "debian-12" });
    for (name, text) in [("plain", DEBIAN_12), ("windows", "\u{feff}id='Debian'\r\n\r\nVERSION_ID=12\r\n")] {
        project.write("root/usr/share/release", text);
        assert_eq!(derive_profile(&project, name, "root"), expected);
    }
    project.run("init other --from-sysroot root").assert_exit(0, &["`packages`", "tcstore lock other"]);
    project.run("list pkgs/cross/plain/").assert_success().assert_stdout(&["pkgs/cross/plain/gcc\n"]);

    // The root's own programs select between the architectures.
    project.write("root/bin/sh", create_library(ARM_HARD_FLOAT, ""));
    project.write("root/lib/arm-linux-gnueabihf/libm.so.6", create_arm_library(ARM_HARD_FLOAT, &[6, 10, 10, 4]));
    assert_eq!(derive_profile(&project, "armhf", "root")["based_on"], "armv7hf-debian12");
}

#[test]
fn without_os_release_only_a_runtime_root_is_identified_by_its_libc() {
    let project = Project::new();
    write_glibc(&project, "root", "lib/aarch64-linux-gnu", AARCH64);
    let banner = "GNU C Library (Debian GLIBC 2.36-9) stable release version 2.36.";
    project.write("root/lib/aarch64-linux-gnu/libc.so.6", create_library(AARCH64, banner));
    assert_eq!(derive_profile(&project, "sdk", "root")["sysroot"], "../../root");
    project.run_shell("rm -r root/usr/include").assert_success();
    assert_eq!(derive_profile(&project, "runtime", "root")["distribution"], "debian-12");
}

#[test]
fn a_distribution_without_a_built_in_profile_needs_a_lock() {
    let project = Project::new();
    write_glibc(&project, "root", "lib/x86_64-linux-gnu", ElfAbi { machine: 62, ..AARCH64 });
    project.write("root/etc/os-release", DEBIAN_12);
    assert_eq!(derive_profile(&project, "pc", "root"), json!({ "arch": "x86_64", "distribution": "debian-12" }));
}

#[test]
fn arm_attributes_select_the_instructions() {
    let project = Project::new();
    // Tag 5 is the CPU's name, 6 its architecture, 10 the FPU and 12 NEON.
    let cases: [(_, _, &[u8], _); 4] = [
        ("raspbian", ARM_HARD_FLOAT, &[5, b'6', 0, 6, 6, 10, 2], ["armv6", "vfp", "hard"]),
        ("neon", ARM_HARD_FLOAT, &[6, 10, 10, 5, 12, 2], ["armv7-a", "neon-vfpv4", "hard"]),
        ("softfp", ARM_SOFT_FLOAT, &[6, 10, 10, 4], ["armv7-a", "vfpv3-d16", "softfp"]),
        ("soft", ARM_SOFT_FLOAT, &[6, 4], ["armv5te", "", "soft"]),
    ];
    for (name, abi, attributes, expected) in cases {
        let directory = if name == "raspbian" { "lib/arm-linux-gnueabihf" } else { "lib" };
        write_glibc(&project, name, directory, abi);
        project.write(&format!("{name}/{directory}/libm.so.6"), create_arm_library(abi, attributes));
        project.write(&format!("{name}/etc/os-release"), DEBIAN_12);
        let profile = derive_profile(&project, name, name);
        assert_eq!(["isa", "fpu", "float_abi"].map(|key| profile[key].as_str().unwrap_or_default()), expected);
        assert_eq!(profile["sysroot"], format!("../../{name}"));
    }
}

#[test]
fn another_system_gets_its_own_files_as_the_sysroot() {
    let project = Project::new();
    let root = "a\"b'$c";
    write_glibc(&project, root, "usr/lib", AARCH64);
    project.write(&format!("{root}/usr/lib/libstdc++.so.6"), create_library(AARCH64, "GLIBCXX_3.4.9\0GLIBCXX_3.4.32"));
    let expected = json!({
        "arch": "aarch64", "libc": "glibc", "libc_version": "2.36", "gcc_version": "13", "sysroot": format!("../../{root}"),
    });
    assert_eq!(derive_profile(&project, "yocto", root), expected);

    project.write("alpine/lib/ld-musl-aarch64.so.1", create_library(AARCH64, "1.2.4"));
    let root = project.path("alpine");
    let expected = json!({ "arch": "aarch64", "libc": "musl", "libc_version": "1.2.4", "sysroot": root });
    assert_eq!(derive_profile(&project, "alpine", root.to_str().unwrap()), expected);
    project.run("init bare --from-sysroot alpine").assert_exit(0, &["lacks libc's headers"]);
}

#[test]
fn an_unidentified_root_writes_nothing() {
    let project = Project::new();
    project.write("text/lib/libc.so.6", "text").write("uclibc/lib/ld-uClibc.so.0", "");
    write_glibc(&project, "s390", "lib", ElfAbi { machine: 22, ..AARCH64 });
    // This machine has the link's target, but the root does not.
    project.run_shell("mkdir link; ln -s /usr/lib link/lib").assert_success();
    for (root, cause) in [
        ("missing", "No such file"),
        ("text/lib/libc.so.6", "Not a directory"),
        ("text", "in /lib/libc.so.6"),
        ("uclibc", "uClibc"),
        ("s390", "S/390"),
        ("link", "no readable libc.so.6"),
    ] {
        project.run(&format!("init --from-sysroot {root}")).assert_exit(2, &[cause, "hint:"]);
    }
    assert!(!project.path("defs").exists() && !project.path("tcstore.toml").exists());
}

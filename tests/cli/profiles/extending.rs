//! Packages, libcs and architectures that a user's `defs/` adds or changes.

use super::fixtures::{create_documented_project, create_project, read_settings};

const PAGE: &str = include_str!("../../../docs/extending.md");

#[test]
fn a_user_can_add_an_architecture_and_a_libc() {
    let project = create_documented_project(PAGE);
    project.run("realise --dry-run pkgs/cross/tiny/gcc").assert_success().assert_stdout(&[
        "tinyc-1.0.tar.gz",
        "build pkgs/cross/tiny/libc-headers\n",
        "build pkgs/cross/tiny/libgcc-static\n",
        "build pkgs/cross/tiny/libc\n",
        "build pkgs/cross/tiny/gcc-runtime\n",
    ]);
    project
        .run("show pkgs/cross/tiny/libc")
        .assert_success()
        .assert_stdout(&["/src/tinyc/configure", "TARGET: s390x-linux-musl"]);
    project.run("show pkgs/cross/tiny/defaults").assert_success().assert_stdout(&["--with-arch=z13"]);
    project.run("show pkgs/cross/tiny/linux-headers").assert_success().assert_stdout(&["ARCH: s390\n"]);
    project.run("realise --dry-run pkgs/cross/mainframe/gcc pkgs/cross/aarch64/gcc").assert_success();
}

#[test]
fn a_user_can_add_a_package_that_profiles_configure() {
    let project = create_documented_project(PAGE);
    project.write("defs/targets/fix.patch", "").write(
        "defs/targets/tiny.toml",
        "based_on = 'mainframe'\nmonitor_version = 2\npatches.monitor = ['fix.patch']\nconfigure.monitor = '--with-ui'",
    );
    project
        .run("realise --dry-run tools/monitor")
        .assert_success()
        .assert_stdout(&["build pkgs/cross/tiny/monitor-source\n"]);
    project.run("show tools/monitor").assert_success().assert_stdout(&["FLAGS: --with-ui"]);
    assert_eq!(read_settings(&project, "tiny")["monitor_version"]["value"], "2.1");
    project.run("show pkgs/cross/cortex-m4/monitor-source").assert_exit(2, &["no attribute"]);
}

#[test]
fn a_copy_of_the_released_architectures_changes_no_stage() {
    let project = create_project("arch = 'i486'");
    let describe_stages = || {
        let attributes = ["armv7hf/tcc-compiler", "powerpc64le/libc-headers", "board/defaults", "x86_64-uefi/firmware"];
        attributes
            .map(|attribute| project.run(&format!("show --json pkgs/cross/{attribute}")).assert_success().parse_json())
    };
    let expected = describe_stages();
    project.write("defs/toolchain/architectures.toml", include_str!("released-architectures.toml"));
    assert_eq!(describe_stages(), expected);
    assert_eq!(read_settings(&project, "board")["bits"]["files"][0], "defs/toolchain/architectures.toml");
}

#[test]
fn an_invalid_catalog_entry_is_reported_with_its_file() {
    for (file, text, expected) in [
        ("architectures.toml", "[arm]\nfact = {}", "architectures.toml:2:1"),
        ("architectures.toml", "[arm]\nfacts.bitz = 32", "did you mean `bits`"),
        ("architectures.toml", "[arm]\nfacts.bits = 'many'", "\"many\""),
        ("architectures.toml", "[thumb]\nbased_on = 'thumb'", "invalid `based_on`"),
        ("systems.toml", "[linux]\ndefault_libc = 'new'\nlibcs.new.triple = '{arch}-linux'", "add [new]"),
    ] {
        let project = create_project("arch = 'arm'");
        project.write(&format!("defs/toolchain/{file}"), text).run("target show board").assert_exit(2, &[expected]);
    }
}

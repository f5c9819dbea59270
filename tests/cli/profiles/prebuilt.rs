//! The keys that select a device's own sysroot, or an older libc.

use super::fixtures::{create_documented_project, create_project, read_settings};
use crate::support::Project;
use serde_json::{Value, json};

/// The result of `profile("board")`.
fn read_recipe_dict(project: &Project) -> Value {
    project.write_recipe("x = files('x', {'profile.json': json.encode(profile('board'))})");
    project.run("realise t/x").assert_success();
    serde_json::from_str(&project.read("result/profile.json")).unwrap()
}

/// Lists only GCC 13.3.0 and 14.2.0, and glibc 2.31 and 2.41.
fn write_versions(project: &Project) {
    let entries = [
        ("gcc", "14.2.0", ""),
        ("gcc", "13.3.0", ""),
        ("glibc", "2.41", "also_for = ['2.37']"),
        ("glibc", "2.31", "also_for = ['2.17', '2.33']"),
    ];
    let text = entries.map(|(name, version, line)| format!("[[{name}]]\nversion = '{version}'\n{line}\n")).concat();
    project.write("defs/toolchain/versions.toml", text);
}

#[test]
fn a_distribution_provides_the_libc_the_abi_and_the_default_gcc() {
    let project = create_project("based_on = 'armv7hf'\ndistribution = 'Debian-13'\ncflags = '-Os'\npackages = ['a']");
    let profile = read_recipe_dict(&project);
    assert_eq!(profile["cflags"], json!(["-D_FILE_OFFSET_BITS=64", "-D_TIME_BITS=64", "-Os"]));
    assert_eq!(profile["libc_version"], "2.41");
    assert!(profile["sources"].get("libc").is_none() && profile["sources"].get("linux").is_none());
    let expected =
        json!({"architecture": "armhf", "gcc_version": "14", "multiarch": "arm-linux-gnueabihf", "vendor": "debian"});
    assert_eq!(profile["recipe_data"]["distribution"], expected);

    write_versions(&project);
    for (text, expected) in [
        ("distribution = 'debian-11'", "13.3.0"),
        ("distribution = 'debian-13'", "14.2.0"),
        ("distribution = 'debian-12'\ngcc_version = 14\nlibc_version = '2.36'", "14.2.0"),
    ] {
        project.write("defs/targets/board.toml", format!("arch = 'aarch64'\n{text}"));
        assert_eq!(read_settings(&project, "board")["gcc_version"]["value"], expected, "{text}");
    }
}

#[test]
fn inherited_keys_extend_or_are_dropped() {
    let project = create_project("based_on = 'aarch64-glibc231'\noldest_kernel = '5.10'\nconfigure.libc = '--a'");
    project.write("defs/targets/debian.toml", "based_on = 'board'\ndistribution = 'debian-12'\npackages = ['a']");
    project.write("defs/targets/newer.toml", "based_on = 'debian'\ndistribution = 'debian-13'\npackages = ['b']");
    project.write("defs/targets/musl.toml", "based_on = 'debian'\nlibc = 'musl'");
    project.write("defs/targets/local.toml", "based_on = 'debian'\nsysroot = '.'\nlibc_version = '2.28'");
    let list_values = |name: &str| {
        let settings = read_settings(&project, name);
        json!(["distribution", "packages", "libc_version", "configure.libc"].map(|key| &settings[key]["value"]))
    };
    assert_eq!(list_values("debian"), json!(["debian-12", ["a"], "2.36", null]));
    assert_eq!(list_values("newer"), json!(["debian-13", ["a", "b"], "2.41", null]));
    assert_eq!(list_values("local"), json!([null, null, "2.28", null]));
    assert!(read_settings(&project, "musl")["distribution"].is_null());
}

#[test]
fn a_sysroot_is_relative_to_defs_in_recipes_and_absent_from_outputs() {
    let project = create_project("");
    project.write("device/lib/libc.so.6", "").write("defs/targets/root.tar", "");
    let absolute_path = project.path("device").display().to_string();
    for (path, expected) in
        [("./root.tar", "targets/root.tar"), ("../../device/", "../device"), (&absolute_path, &absolute_path)]
    {
        project.write(
            "defs/targets/board.toml",
            format!("based_on = 'aarch64-musl'\nsysroot = '{path}'\nlibc_version = '1.2.3'"),
        );
        let profile = read_recipe_dict(&project);
        assert_eq!(profile["sysroot"], expected);
        assert!(profile["sources"].get("libc").is_none() && profile["recipe_data"]["distribution"].is_null());
    }
    project.write_recipe(
        "load('//toolchain/metadata.star', 'profile_file')\nx = profile_file(struct(**profile('board')), 'gcc')",
    );
    project.run("realise t/x").assert_success();
    assert!(!project.read("result/share/tcstore/profile.json").contains(&absolute_path));
}

#[test]
fn an_unlisted_glibc_uses_the_source_whose_range_contains_it() {
    let project = create_project("");
    write_versions(&project);
    for (version, expected) in
        [("2.17", "2.31"), ("2.31", "2.31"), ("2.33", "2.31"), ("2.37", "2.41"), ("2.50", "2.41")]
    {
        project.write("defs/targets/board.toml", format!("arch = 'aarch64'\nlibc_version = '{version}'"));
        let settings = read_settings(&project, "board");
        assert_eq!(settings["libc_version"]["value"], version);
        assert_eq!(settings["sources.libc"]["value"]["version"], expected);
    }
    for version in ["2.16", "2.34", "2.4", "3.0", "2.28.1", "2.028"] {
        project.write("defs/targets/board.toml", format!("arch = 'aarch64'\nlibc_version = '{version}'"));
        project.run("target show board").assert_exit(2, &["unknown version of glibc", "2.17 to 2.33, 2.37 and later"]);
    }
    for (arch, version, expected) in
        [("riscv64", "2.26", "2.27"), ("riscv32", "2.31", "2.34"), ("microblaze", "2.17", "2.18")]
    {
        project.write("defs/targets/board.toml", format!("arch = '{arch}'\nlibc_version = '{version}'"));
        project.run("target show board").assert_exit(2, &[&format!("glibc supports {arch} from version {expected}")]);
    }
}

#[test]
fn the_documented_examples_resolve() {
    let project = create_documented_project(include_str!("../../../docs/packages.md"));
    project.write("defs/targets/acme.asc", "");
    project.write("defs/targets/ubuntu.toml", "arch = 'aarch64'\ndistribution = 'ubuntu-24.04'");
    project.write("defs/targets/pi.toml", "arch = 'aarch64'\ndistribution = 'raspios-12'");
    project.run("target list").assert_success().assert_stdout(&["board", "camera", "patched"]);
    assert_eq!(read_settings(&project, "ubuntu")["gcc_version"]["value"], "13.3.0");
    assert_eq!(read_settings(&project, "pi")["libc_version"]["value"], "2.36");
}

#[test]
fn contradictory_or_ineffective_keys_are_rejected() {
    let project = create_project("");
    project.write("defs/targets/key.asc", "");
    for (base, text, expected) in [
        ("aarch64", "distribution = 'debian12'", "did you mean `debian-12`"),
        ("aarch64", "packages = ['a']", "`packages` needs a `distribution`"),
        ("aarch64", "sysroot = '.'", "`sysroot` needs a `libc_version`"),
        ("aarch64", "sysroot = ''", "`sysroot` is empty"),
        ("aarch64", "sysroot = 'absent'", "cannot access the sysroot defs/targets/absent"),
        ("aarch64", "sysroot = '.'\ndistribution = 'debian-12'", "both provide the sysroot"),
        ("aarch64", "sysroot = '.'\nlibc_version = '2.28'\nlinux_version = 6", "`linux_version` has no effect"),
        ("aarch64-musl", "distribution = 'debian-12'", "the libc of debian-12 is glibc"),
        ("cortex-m4", "sysroot = '.'", "only for Linux"),
        ("riscv64", "distribution = 'debian-12'", "no packages for this `arch`"),
        ("aarch64-debian12", "libc_version = '2.31'", "debian-12 has glibc 2.36"),
        ("aarch64-debian12", "oldest_kernel = '5.10'", "`oldest_kernel` has no effect with `distribution`"),
        ("aarch64-debian12", "bootstrap = 'three-pass'", "`bootstrap` has no effect"),
        ("aarch64-debian12", "patches.libc = ['key.asc']", "`patches.libc` has no effect"),
        ("aarch64-debian13", "gcc_version = 13", "need GCC 14 or later"),
        ("aarch64-debian12", "packages = ['a:arm64']", "use \"a\""),
        ("aarch64-debian12", "packages = ['a b']", "is not one package"),
        ("aarch64-debian12", "repositories = [{ url = 'file:///a', suite = 'b' }]", "missing field `key`"),
        (
            "aarch64-debian12",
            "repositories = [{ url = 'a', suite = 'b', key = 'key.asc' }]",
            "not an https, http or file URL",
        ),
        (
            "aarch64-debian12",
            "repositories = [{ url = 'file:///a', suite = 'b main', key = 'key.asc' }]",
            "not valid in `suite`",
        ),
        ("aarch64-debian12", "repositories = [{ url = 'file:///a', suite = 'b', key = 'c' }]", "`c` does not exist"),
    ] {
        project.write("defs/targets/board.toml", format!("based_on = '{base}'\n{text}"));
        project.run("target show board").assert_exit(2, &["board.toml", expected]);
    }
}

use super::fixtures::{create_project, read_settings};
use crate::support::Project;
use serde_json::{Value, json};

#[test]
fn a_profile_defines_its_stages() {
    let project = create_project("based_on = 'aarch64'\noldest_kernel = '5.10'\npatches.libc = ['fix.patch']");
    project.run("list pkgs/cross/board").assert_exit(2, &["defs/targets/board.toml", "`fix.patch`"]);
    project
        .write("defs/targets/fix.patch", "")
        .run("list pkgs/cross/board")
        .assert_success()
        .assert_stdout(&["pkgs/cross/board/gcc\n"]);
    project.run("show pkgs/cross/board/libc").assert_success().assert_stdout(&[
        "OLDEST_KERNEL: 5.10",
        "TARGET: aarch64-linux-gnu",
        "/src/glibc: pkgs/cross/board/libc-source",
    ]);
    project.run("show pkgs/cross/board/libc-source").assert_success().assert_stdout(&["/src/patch-0: fix.patch"]);
}

#[test]
fn an_invalid_profile_is_reported_and_the_others_are_listed() {
    let project = create_project("based_on = 'aarch64'\ncpuu = 'cortex-a53'");
    project.write("defs/targets/child.toml", "based_on = 'board'");
    for (command, valid_entry) in [("list", "pkgs/cross/x86_64/gcc\n"), ("target list", "x86_64-linux-musl")] {
        // The second run may use the evaluation cache.
        for _ in 0..2 {
            let run =
                project.run(command).assert_exit(2, &["defs/targets/board.toml", "cpuu"]).assert_stdout(&[valid_entry]);
            assert_eq!(run.stderr.matches("error:").count(), 1, "{}", run.stderr);
            assert!(!run.stdout.contains("child"), "{}", run.stdout);
        }
    }
    project.run("doctor").assert_exit(1, &[]).assert_stdout(&["FAIL  definitions"]);
}

#[test]
fn every_stage_of_every_profile_evaluates() {
    let project = create_project("based_on = 'aarch64'\nbootstrap = 'three-pass'\nlanguages = ['c']\ngcc_version = 13");
    project.write("defs/targets/bare.toml", "based_on = 'cortex-m4'\nlibc = 'none'");
    project.write("defs/targets/canadian.toml", "based_on = 'armv7hf'\nhost = 'aarch64'");
    let profiles = project.run("target list --json").assert_success().parse_json();
    let names: Vec<_> = profiles.as_array().unwrap().iter().map(|profile| &profile["name"]).collect();
    project.write_recipe(&format!(
        "load('//toolchain/cross.star', 'define_stages')\n\
         x = merge('x', [(name + '/' + key, stage) for name in {} for key, stage in define_stages(name).items()])",
        json!(names)
    ));
    project.run("realise --dry-run t/x").assert_success().assert_stdout(&[
        "build pkgs/cross/board/compiler-stage1\n",
        "build pkgs/cross/canadian/host-compiler\n",
        "build pkgs/cross/mingw64/libpng\n",
        "build pkgs/cross/x86_64-musl/clang-runtime\n",
        "build pkgs/cross/x86_64-uefi/tcc-compiler\n",
    ]);
}

#[test]
fn show_names_the_file_that_set_each_value() {
    let project = create_project("based_on = 'armv7hf'\ncpu = 'cortex-a7'\nfpu = 'neon-vfpv4'\ncflags = ['-Os']");
    project.write("defs/targets/child.toml", "based_on = 'board'\ncflags = '-g  -Wall'");
    let settings = read_settings(&project, "child");
    assert_eq!(settings["cpu"], json!({"value": "cortex-a7", "files": ["defs/targets/board.toml"]}));
    assert_eq!(settings["float_abi"], json!({"value": "hard", "files": ["@tcstore//targets/armv7hf.toml"]}));
    assert_eq!(settings["triple"], json!({"value": "arm-linux-gnueabihf", "files": ["default"]}));
    let files = ["defs/targets/board.toml", "defs/targets/child.toml"];
    assert_eq!(settings["cflags"], json!({"value": ["-Os", "-g", "-Wall"], "files": files}));
    assert_eq!(settings["isa"], Value::Null, "`cpu` replaces an inherited `isa`");
    project
        .run("target show child")
        .assert_success()
        .assert_stdout(&["cpu = \"cortex-a7\"", "# defs/targets/board.toml\n"]);
    project.run("target list").assert_success().assert_stdout(&[
        "child ",
        "cortex-a7 neon-vfpv4 hard\n",
        "arm-none-eabi",
    ]);
}

#[test]
fn the_triple_and_versions_are_derived_from_other_keys() {
    for (text, key, expected) in [
        ("based_on = 'armv7hf'\nfloat_abi = 'softfp'", "triple", "arm-linux-gnueabi"),
        ("based_on = 'armv7hf'\nlibc = 'musl'", "triple", "arm-linux-musleabihf"),
        ("based_on = 'cortex-m4'\ncpu = 'cortex-m0'\nfloat_abi = 'soft'", "triple", "arm-none-eabi"),
        ("arch = 'ARM64 '", "triple", "aarch64-linux-gnu"),
        ("triple = 'x86_64-linux-musl'", "libc_version", "1.2.5"),
        ("triple = 's390x-linux-gnu'\nkernel_arch = 's390'", "arch", "s390x"),
        ("based_on = 'aarch64-glibc231'\nlibc = 'musl'", "libc_version", "1.2.5"),
        ("based_on = 'aarch64-glibc231'\ntriple = 'aarch64-acme-linux-gnu'", "libc_version", "2.31"),
        ("based_on = 'aarch64'\ngcc_version = 13", "gcc_version", "13.3.0"),
        ("based_on = 'armv7hf'\narch = 'riscv64'", "kernel_arch", "riscv"),
        ("triple = 'arm-linux-gnueabihf'\nisa = 'armv7-a'\nfpu = 'neon'", "float_abi", "hard"),
        ("based_on = 'mips-musl'\narch = 'mipsel'\ncpu = '24kc'", "triple", "mipsel-linux-musl"),
        ("triple = 'aarch64_be-linux-gnu'", "endian", "big"),
        ("triple = 'armeb-linux-gnueabihf'\nfpu = 'vfp'", "float_abi", "hard"),
        ("arch = 'riscv32'", "oldest_kernel", "5.4"),
    ] {
        assert_eq!(read_settings(&create_project(text), "board")[key]["value"], expected, "{text}");
    }
}

#[test]
fn a_source_can_be_any_url_and_its_secrets_stay_out_of_the_toolchain() {
    let source =
        format!("{{ url = 'https://me:secret@example.org/gcc.tar.xz?token=secret', sha256 = '{}' }}", "0".repeat(64));
    let project = create_project(&format!("based_on = 'aarch64'\ngcc_version = '15.1.0'\nsources.gcc = {source}"));
    project.write_recipe(
        "load('//toolchain/sources.star', 'source')\nx = source(struct(**profile('board')), 'gcc').notice",
    );
    let run = project.run("show t/x").assert_success().assert_stdout(&["\"https://example.org/gcc.tar.xz\"", "15.1.0"]);
    assert!(!run.stdout.contains("secret"));
    assert_eq!(read_settings(&project, "board")["sources.gcc"]["value"]["url"], "https://example.org/gcc.tar.xz");
}

#[test]
fn a_variant_of_cpu_or_flags_shares_its_parents_compiler() {
    let project =
        create_project("based_on = 'armv7hf'\ncpu = 'cortex-a7'\nfpu = 'neon-vfpv4'\ncflags = '-Os'\nstatic = true");
    project.write("defs/targets/softfp.toml", "based_on = 'armv7hf'\nfloat_abi = 'softfp'").write_recipe(
        "load('@tcstore//lib.star', 'cross')\n\
         is_shared = lambda name, stage: getattr(cross(name), stage) == getattr(cross('armv7hf'), stage)\n\
         x = files('x', {'f': str([is_shared('board', 'compiler'), is_shared('board', 'libc'), is_shared('softfp', 'compiler')])})",
    );
    project.run("realise t/x").assert_success();
    assert_eq!(project.read("result/f"), "[True, False, False]");
}

#[test]
fn only_a_toolchain_can_be_tested() {
    Project::new().write_recipe("x = files('x', {'f': ''})").run("test t/x").assert_exit(2, &["is not a toolchain"]);
}

#[test]
fn an_alias_selects_its_instruction_set() {
    for (text, isa, triple) in [
        ("arch = 'i486'", "i486", "i486-linux-gnu"),
        ("arch = 'i586'\nlibc = 'musl'", "i586", "i686-linux-musl"),
        ("arch = 'i686'\nisa = 'pentium-mmx'", "pentium-mmx", "i586-linux-gnu"),
        ("based_on = 'i686-musl'\ntriple = 'i486-linux-musl'", "i486", "i486-linux-musl"),
        ("triple = 'i386-linux-gnu'\nisa = 'i686'", "i686", "i386-linux-gnu"),
        ("based_on = 'armv7hf'\narch = 'armv6'\nfpu = 'vfp'", "armv6", "arm-linux-gnueabihf"),
        ("triple = 'armv7l-unknown-linux-gnueabi'", "armv7-a", "armv7l-unknown-linux-gnueabi"),
        ("based_on = 'armv5-musl'\narch = 'armv5'", "armv5t", "arm-linux-musleabi"),
        ("arch = 'armv7'\nisa = 'armv7ve'", "armv7ve", "arm-linux-gnueabi"),
    ] {
        let project = create_project(text);
        let expected = [format!("--with-arch={isa}\n"), format!("TARGET: {triple}\n")];
        project.run("show pkgs/cross/board/defaults").assert_success().assert_stdout(&[&expected[0], &expected[1]]);
    }
}

#[test]
fn a_new_system_drops_only_the_inherited_keys_that_it_does_not_use() {
    let project = create_project("based_on = 'aarch64'\noldest_kernel = '5.10'\nlinux_version = '6.1'\ncflags = '-Os'");
    project.write("defs/targets/bare.toml", "based_on = 'board'\nos = 'none'\nlibc = 'none'");
    project.write("defs/targets/vendor.toml", "based_on = 'bare'\ntriple = 'aarch64-acme-elf'");
    let settings = read_settings(&project, "vendor");
    assert_eq!(settings["oldest_kernel"], Value::Null);
    assert_eq!(settings["linux_version"], Value::Null);
    assert_eq!(settings["cflags"]["value"], json!(["-Os"]));
    assert_eq!(settings["libc"]["value"], "none");
}

#[test]
fn tcc_exists_only_for_the_riscv_abi_that_it_generates() {
    create_project("arch = 'riscv64'\nisa = 'rv64imafdc'").run("show pkgs/cross/board/tcc").assert_success();
    create_project("arch = 'riscv64'\nisa = 'rv64imac'")
        .run("show pkgs/cross/board/tcc")
        .assert_exit(2, &["no attribute"]);
}

#[test]
fn gcc_does_not_evaluate_other_families_or_libcs() {
    let project = Project::new();
    for path in ["clang/recipe.star", "tcc/linux.star", "musl/recipe.star", "host/recipe.star"] {
        project.write(&format!("defs/toolchain/{path}"), "fail('evaluated')");
    }
    project.run("show pkgs/cross/aarch64/gcc").assert_success();
    project.run("show pkgs/cross/aarch64/tcc").assert_exit(2, &["evaluated"]);
}

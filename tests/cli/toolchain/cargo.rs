//! The Rust target of each kind of profile, and the variables for Cargo and the `cc` crate.

use super::fixture::{change_toolchain, create_project, create_stubs, read_variables};
use crate::support::Project;

/// Each line has an architecture, overrides of the aarch64 profile, and the expected target or `none`.
const TARGETS: &str = "
aarch64 | cpu='cortex-a53' | aarch64-unknown-linux-gnu
aarch64 | libc='musl' | aarch64-unknown-linux-musl
aarch64_be | endian='big' | aarch64_be-unknown-linux-gnu
aarch64_be | endian='big', os='none' | none
armeb | endian='big', isa='armv7-a' | none
aarch64 | isa='armv8-a+nosimd' | none
aarch64 | cflags=['-mabi=ilp32'] | none
aarch64 | os='none' | aarch64-unknown-none
aarch64 | os='none', cflags=['-mgeneral-regs-only'] | aarch64-unknown-none-softfloat
aarch64 | os='uefi' | aarch64-unknown-uefi
arm | float_abi='soft' | armv5te-unknown-linux-gnueabi
arm | float_abi='hard' | none
arm | cpu='strongarm' | none
arm | cpu='arm920t' | armv4t-unknown-linux-gnueabi
arm | cpu='arm920t', libc='musl' | none
arm | isa='armv5t' | armv4t-unknown-linux-gnueabi
arm | cpu='arm926ej-s', libc='musl' | armv5te-unknown-linux-musleabi
arm | cpu='arm926ej-s', fpu='vfp', float_abi='hard' | none
arm | cpu='arm1176jzf-s', float_abi='hard' | arm-unknown-linux-gnueabihf
arm | isa='armv7-a', fpu='vfpv2', float_abi='hard' | arm-unknown-linux-gnueabihf
arm | isa='armv7-a', fpu='vfpv3xd', float_abi='hard' | none
arm | isa='armv7-a+simd', float_abi='softfp' | armv7-unknown-linux-gnueabi
arm | cpu='cortex-a7', fpu='neon-vfpv4', float_abi='hard' | armv7-unknown-linux-gnueabihf
arm | isa='armv7-a', cflags=['-march=armv5te'] | armv5te-unknown-linux-gnueabi
arm | isa='armv7-r' | none
arm | cpu='cortex-m4' | none
arm | os='none', cpu='cortex-m0plus' | thumbv6m-none-eabi
arm | os='none', cpu='cortex-m3', float_abi='hard' | none
arm | os='none', cpu='cortex-m4', fpu='fpv4-sp-d16', float_abi='hard' | thumbv7em-none-eabihf
arm | os='none', cpu='cortex-m33', float_abi='hard' | thumbv8m.main-none-eabihf
arm | os='none', cpu='cortex-m33', fpu='fpv4-sp-d16', float_abi='hard' | none
i686 | triple='i686-linux-gnu' | i586-unknown-linux-gnu
i686 | isa='i686', libc='musl' | i586-unknown-linux-musl
i686 | isa='i486' | none
i686 | cpu='pentium4' | i686-unknown-linux-gnu
i686 | cpu='pentium4', cflags=['-mno-sse2'] | i586-unknown-linux-gnu
i686 | isa='i686', os='windows' | none
microblaze | endian='big' | none
mips | endian='big', isa='mips32r2', libc='musl', float_abi='hard' | none
mips | endian='big', isa='mips32r2', libc='musl', float_abi='soft' | mips-unknown-linux-musl
mips | endian='big', isa='mips32r2', float_abi='soft' | none
mips | endian='big', isa='mips32' | none
mips | endian='big', isa='mips32r6' | mipsisa32r6-unknown-linux-gnu
mipsel | cpu='24kc' | mipsel-unknown-linux-gnu
mipsel | cpu='24kc', cflags=['-msoft-float'] | none
powerpc64le | cpu='power9' | powerpc64le-unknown-linux-gnu
powerpc64le | cpu='power7' | none
riscv32 | isa='rv32gc' | riscv32gc-unknown-linux-gnu
riscv32 | os='none', isa='rv32imac_zicsr' | riscv32imac-unknown-none-elf
riscv32 | os='none', isa='rv32ic' | riscv32i-unknown-none-elf
riscv32 | os='none', isa='rv32imafc', abi='ilp32f' | riscv32imafc-unknown-none-elf
riscv32 | os='none', isa='rv32gc' | none
riscv64 | isa='rv64gc_zba' | riscv64gc-unknown-linux-gnu
riscv64 | isa='rv64imafd_zicsr' | none
riscv64 | isa='rv64gc', abi='lp64' | none
riscv64 | os='none', isa='rv64imac' | riscv64imac-unknown-none-elf
riscv64 | os='none', isa='rv64im_zicsr' | riscv64im-unknown-none-elf
riscv64 | os='none', isa='rv64imafc', abi='lp64f' | none
x86_64 | isa='x86-64-v3' | x86_64-unknown-linux-gnu
x86_64 | cflags=['-mx32'] | none
x86_64 | os='windows' | x86_64-pc-windows-gnu
";

#[test]
fn rust_target_has_the_profiles_float_abi_and_no_newer_cpu() {
    let mut recipe = String::from("load('@tcstore//toolchain/integration/rust.star', 'select_rust_target')\n");
    let mut results = Vec::new();
    for line in TARGETS.trim().lines() {
        let fields: Vec<_> = line.split(" | ").collect();
        let target = format!("struct(**(profile('aarch64') | dict(arch='{}', {})))", fields[0], fields[1]);
        results.push(format!("\"{} | {} | \" + (select_rust_target({target}) or 'none')", fields[0], fields[1]));
    }
    recipe += &format!("x = files('x', {{'targets': '\\n'.join([{}])}})", results.join(",\n"));
    let project = Project::new();
    project.write_recipe(&recipe).run("realise t/x").assert_success();
    let actual = project.read("result/targets");
    assert_eq!(actual.lines().collect::<Vec<_>>(), TARGETS.trim().lines().collect::<Vec<_>>());
}

#[test]
fn cargo_gets_an_invalid_target_if_none_is_compatible() {
    let variables = read_variables("gcc", "name='board', arch='microblaze'");
    assert_eq!(variables["CARGO_BUILD_TARGET"], "no-rust-target-matches-profile-board");
}

#[test]
fn cc_crate_flags_do_not_override_the_profile() {
    let overrides = "arch='arm', triple='arm-linux-gnueabihf', cpu='cortex-a7', fpu='neon-vfpv4', float_abi='hard'";
    let project = create_project("gcc", overrides);
    create_stubs(&project, "arm-linux-gnueabihf-gcc");
    project.write(
        "compile.sh",
        "$CC_armv7_unknown_linux_gnueabihf -march=armv7-a -mfpu=vfpv3-d16 -O2 'a b' '' '*' -mfpu=vfpv3-d16",
    );
    let run = project.run_shell("PATH=$PWD/stubs:$PATH $TCSTORE run t/kit sh compile.sh").assert_success();
    let (_, arguments) = run.stdout.split_once(']').unwrap();
    assert_eq!(arguments, "[-O2][a b][][*][-mfpu=vfpv3-d16]");
}

#[test]
fn build_scripts_are_linked_for_the_build_machine() {
    let project = create_project("gcc", "arch='x86_64', triple='x86_64-linux-gnu'");
    project.write("response", "a.o\n-o\ntarget/x86_64-unknown-linux-gnu/debug/b\n");
    project.write(
        "link.sh",
        r#"
        export PATH=$PWD/stubs:$PATH HOST_CC=echo
        linker=$CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER
        "$linker" -L /x86_64-unknown-linux-gnu/lib -o target/debug/build/script
        "$linker" -o target/x86_64-unknown-linux-gnu/debug/a
        "$linker" @response"#,
    );
    create_stubs(&project, "x86_64-linux-gnu-gcc");
    let expected = "-L /x86_64-unknown-linux-gnu/lib -o target/debug/build/script\n\
        [-o][target/x86_64-unknown-linux-gnu/debug/a][@response]";
    assert_eq!(project.run("run t/kit sh link.sh").assert_success().stdout, expected);
}

#[test]
fn variables_that_cargo_fingerprints_change_with_the_toolchain() {
    let cases = [
        ("", ["CC_aarch64_unknown_linux_gnu", "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER"]),
        ("arch='x86_64'", ["CXX_x86_64_unknown_linux_gnu", "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER"]),
    ];
    for (overrides, names) in cases {
        let project = create_project("gcc", overrides);
        let before = project.run("env --json t/kit").assert_success().parse_json();
        change_toolchain(&project);
        let after = project.run("env --json t/kit").assert_success().parse_json();
        for name in names {
            assert_ne!(before["variables"][name], after["variables"][name], "{name}");
        }
    }
}

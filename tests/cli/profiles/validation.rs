//! A profile is built as written, or rejected with the reason.

use super::fixtures::create_project;

/// Each case is the text of a profile, and substrings of the expected error.
fn assert_rejected(cases: &[(&str, &[&str])]) {
    for (text, expected) in cases {
        let project = create_project(text);
        let run = project
            .run("realise --dry-run pkgs/cross/board/gcc")
            .assert_exit(2, expected)
            .assert_exit(2, &["board.toml"]);
        assert!(!run.stderr.contains(".star"), "{}", run.stderr);
    }
}

#[test]
fn a_malformed_or_inconsistent_profile_is_rejected() {
    let sha256 = "0".repeat(64);
    assert_rejected(&[
        ("\n  tripel = 'x'", &["board.toml:2:3", "`tripel`"]),
        ("arch =\u{a0}'arm'", &["board.toml:1:", "U+00A0"]),
        ("cpu = 'cortex-a7'", &["set `arch`"]),
        ("arch = 'arch64'", &["did you mean `aarch64`"]),
        ("triple = 'x'", &["not a triple"]),
        ("triple = 's390x-linux-gnu'", &["`kernel_arch`"]),
        ("based_on = 'board'", &["cycle: board -> board"]),
        ("based_on = 'armv7h'", &["did you mean `armv7hf`"]),
        ("based_on = 'armv5-musl'\nfloat_abi = 'hard'", &["needs an FPU", "fpu is not set"]),
        ("based_on = 'armv5-musl'\nfpu = 'vfp'", &["soft float uses no FPU", "armv5-musl.toml"]),
        ("based_on = 'cortex-m4'\ncpu = 'cortex-m3'", &["this processor has none"]),
        ("based_on = 'cortex-m4'\ncpu = 'cortex-m4+nofp'", &["this processor has none"]),
        ("based_on = 'cortex-m4'\nlibc = 'glibc'", &["os = \"none\"  (@tcstore//targets/cortex-m4.toml)", "newlib"]),
        ("based_on = 'aarch64'\nfpu = 'neon'", &["has no `fpu`", "`cpu`, `isa`, `tune`"]),
        ("based_on = 'armv7hf'\nfloat_abi = 'hardfp'", &["did you mean `hard`"]),
        ("based_on = 'armv7hf'\ntriple = 'arm-linux-gnueabi'", &["another `float_abi`"]),
        ("triple = 'aarch64-linux-gnu'\nlibc = 'musl'", &["another `libc`", "aarch64-linux-musl"]),
        ("arch = 'arm'\ncpu = 'cortex-a7'\nisa = 'armv7-a'", &["both select"]),
        ("arch = 'arm'\noldest_kernel = 5.10", &["board.toml:2:17", "in quotes"]),
        ("arch = 'arm'\ngcc_version = '1'", &["14.2.0, 13.3.0", "sources.gcc"]),
        (&format!("arch = 'arm'\nsources.gcc = {{ url = 'file:///x', sha256 = '{sha256}' }}"), &["set `gcc_version`"]),
        ("arch = 'arm'\ncflags = ['-Os -g']", &["not one flag"]),
        ("arch = 'arm'\nlanguages = ['fortran']", &["`fortran`", "`c++`"]),
        ("arch = 'arm'\nlanguages = ['c++']", &["always build C"]),
        ("arch = 'arm'\ngc_version = '14'", &["`gc_version`", "did you mean `gcc`"]),
        ("arch = 'arm'\npatches.glibc = []", &["`patches.glibc`", "did you mean `libc`"]),
        ("arch = 'arm'\nos = 'windows'", &["set `arch` to x86_64"]),
        ("arch = 'arm'\nhost = 'aarch64-musl'", &["cannot build a compiler"]),
    ]);
}

#[test]
fn a_triple_without_a_recipe_is_rejected() {
    let no_recipe: &[&str] = &["no recipe for the system or libc"];
    assert_rejected(&[
        ("triple = 'arm-unknown-linux-uclibcgnueabi'", no_recipe),
        ("triple = 'aarch64-linux-android'", no_recipe),
        ("triple = 'arm-linux-androideabi'", no_recipe),
        ("triple = 'x86_64-unknown-freebsd14'", no_recipe),
        ("triple = 'x86_64-pc-windows-msvc'", no_recipe),
        ("triple = 'aarch64-apple-darwin'", no_recipe),
        ("triple = 'sparc-rtems6'", no_recipe),
        ("triple = 'x86_64-linux-gnux32'", &["do not build this ABI", "\"x86_64-linux-gnu\""]),
        ("triple = 'aarch64-linux-gnu_ilp32'", &["do not build this ABI"]),
        ("triple = 'arm-linux-gnu'", &["do not build this ABI", "arm-linux-gnueabi"]),
        ("triple = 'arm-linux-gnueabihf'", &["needs an FPU"]),
        ("triple = 'armv8l-linux-gnueabihf'\nkernel_arch = 'arm'", &["names a float ABI"]),
        ("triple = 'i686-linux-gnu'\nisa = 'i486'", &["another `isa`", "i486-linux-gnu"]),
    ]);
}

#[test]
fn a_value_that_contradicts_the_architecture_is_rejected() {
    assert_rejected(&[
        ("based_on = 'mips-musl'\nendian = 'little'", &["mips has `endian = \"big\"`", "`arch = \"mipsel\"`"]),
        ("triple = 'aarch64_be-linux-gnu'\nendian = 'little'", &["`arch = \"aarch64\"`"]),
        ("based_on = 'x86_64'\nbits = 32", &["x86_64 has `bits = 64`"]),
        ("based_on = 'aarch64'\nkernel_arch = 'arm'", &["has `kernel_arch = \"arm64\"`"]),
        ("based_on = 'riscv64'\nisa = 'rv32imac'\nabi = 'ilp32'", &["rv32imac", "needs `bits` to be 32"]),
        ("arch = 'riscv64'\nabi = 'ilp32d'", &["needs `bits` to be 32"]),
        ("arch = 'armv6'\nisa = 'armv7-a'", &["contradicts"]),
        ("based_on = 'x86_64'\ncpu = 'native'", &["whichever machine"]),
        ("based_on = 'aarch64'\noldest_kernel = '3.2'", &["needs Linux 3.7 or later"]),
    ]);
}

#[test]
fn a_flag_that_contradicts_the_profile_is_rejected() {
    assert_rejected(&[
        ("based_on = 'x86_64'\ncflags = '-m32'", &["`-m32` needs `bits` to be 32"]),
        ("based_on = 'i686-musl'\ncflags = '-mx32'", &["`-mx32`"]),
        ("based_on = 'aarch64'\ncflags = '-mabi=ilp32'", &["needs `bits`"]),
        ("based_on = 'aarch64'\ncflags = '-mbig-endian'", &["needs `endian` to be big"]),
        ("based_on = 'mips-musl'\nldflags = '-Wl,-z,now,-EL'", &["`-EL` needs `endian` to be little"]),
        ("based_on = 'mips-musl'\ncflags = '-msoft-float'", &["needs `float_abi` to be soft"]),
        ("arch = 'arm'\ncflags = '-mfloat-abi=hard'", &["needs `float_abi` to be hard"]),
        ("based_on = 'aarch64'\ncflags = '-mmusl'", &["needs `libc` to be musl"]),
        ("based_on = 'armv7hf'\ncflags = '-march=armv6'", &["overrides `isa`", "`isa = \"armv6\"`"]),
        ("based_on = 'armv7hf'\ncflags = '-mcpu=arm1176jzf-s'", &["overrides `isa`", "`cpu = \"arm1176jzf-s\"`"]),
        ("based_on = 'x86_64'\ncflags = '-march=native'", &["whichever machine"]),
    ]);
}

#[test]
fn a_key_without_effect_is_rejected() {
    assert_rejected(&[
        ("based_on = 'cortex-m4'\noldest_kernel = '5.10'", &["`oldest_kernel` has no effect"]),
        ("based_on = 'cortex-m4'\nlinux_version = '6.1'", &["`linux_version` has no effect"]),
        ("based_on = 'cortex-m4'\nlibc = 'none'\nconfigure.libc = '--x'", &["`configure.libc` has no effect"]),
        ("based_on = 'cortex-m4'\nlibc = 'none'\nlanguages = ['c', 'c++']", &["has no C++"]),
        ("based_on = 'aarch64'\nboard = 'virt'", &["`board` has no effect"]),
        ("based_on = 'mingw64'\nemulator_cpu = 'max'", &["`emulator_cpu` has no effect"]),
        ("based_on = 'x86_64-uefi'\ncflags = '-Os'", &["`cflags` has no effect"]),
        ("based_on = 'x86_64-uefi'\nhost = 'aarch64'", &["`host` has no effect"]),
    ]);
}

#[test]
fn a_configure_flag_that_the_recipe_cannot_honour_is_rejected() {
    assert_rejected(&[
        ("arch = 'arm'\nconfigure.gcc = '--enable-languages=c,fortran'", &["cannot honour", "`languages`"]),
        ("arch = 'arm'\nconfigure.gcc = '--enable-multilib'", &["one ABI"]),
        ("arch = 'arm'\nconfigure.gcc = '--enable-libsanitizer'", &["runtime libraries"]),
        ("arch = 'arm'\nconfigure.gcc = '--enable-libstdcxx=no'", &["runtime libraries"]),
        ("arch = 'arm'\nconfigure.gcc = 'CFLAGS_FOR_TARGET=-Os'", &["top-level configure"]),
        ("arch = 'arm'\nconfigure.gcc = '--with-float=hard'", &["the key `float_abi`"]),
        ("arch = 'x86_64'\nconfigure.gcc = '--with-abi=mx32'", &["--with-abi=mx32"]),
        ("arch = 'arm'\nconfigure.gcc = 'enable-default-pie'", &["system type"]),
        ("arch = 'arm'\nconfigure.binutils = '--enable-gold'", &["fixed set of components"]),
        ("arch = 'arm'\nconfigure.binutils = '--prefix=/opt'", &["layout are fixed"]),
        ("arch = 'arm'\nconfigure.libc = '--enable-kernel=5.4'", &["`oldest_kernel`"]),
        ("based_on = 'cortex-m4'\nconfigure.libc = 'CFLAGS_FOR_TARGET=-O3'", &["sets this variable itself"]),
        ("arch = 'arm'\nconfigure.linux = '--x'", &["no configure script"]),
    ]);
}

#[test]
fn flags_and_facts_that_agree_with_the_profile_are_accepted() {
    for text in [
        "based_on = 'x86_64'\nbits = 64\nendian = 'little'\nkernel_arch = 'x86_64'\ncflags = '-m64 -march=x86-64-v2'",
        "based_on = 'armv7hf'\ncflags = '-mfloat-abi=hard -march=armv7-a -mtune=cortex-a7 -mthumb -DMODE=native'",
        "based_on = 'armv7hf'\nconfigure.gcc = '--with-mode=thumb --enable-default-pie --enable-libsanitizer=no'",
        "based_on = 'aarch64'\noldest_kernel = '3.10'\ntriple = 'aarch64-redhat-linux'",
        "triple = 's390x-linux-gnu'\nkernel_arch = 's390'\ncflags = '-m64'\nconfigure.gcc = '--with-arch=z13'",
        "triple = 'msp430-elf'",
    ] {
        create_project(text).run("show pkgs/cross/board/gcc").assert_success();
    }
}

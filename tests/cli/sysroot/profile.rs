//! The profile key `sysroot`.

use super::fixture::{AARCH64, ARM_HARD_FLOAT, write_glibc};
use crate::support::{Project, Run};

const RECIPE: &str = "
load('//toolchain/device/recipe.star', 'device_sysroot')
x = merge('x', {'triple/sysroot': device_sysroot(struct(**profile('board'))).full}, needs_only = [])";
const LIBRARY_DIRECTORY: &str = "usr/lib/aarch64-linux-gnu";
const AARCH64_KEYS: &str = "arch = 'aarch64'\nlibc_version = '2.36'";

fn create_project() -> Project {
    let project = Project::with_seed();
    write_glibc(&project, "root", LIBRARY_DIRECTORY, AARCH64);
    project.write_recipe(RECIPE);
    project
}

fn realise_profile(project: &Project, sysroot: &str, keys: &str) -> Run {
    project.write("defs/targets/board.toml", format!("sysroot = '{sysroot}'\n{keys}")).run("realise t/x")
}

#[test]
fn text_files_are_relocated_and_libraries_are_unchanged() {
    let project = create_project();
    project.write("root/usr/lib/cmake/a/a.cmake", "set(A \"/usr/lib/liba.so;/usr/include\" \"${B}/usr/lib\")\n");
    project.write("defs/vendor.star", "x = derivation(name = 'x', script = 'echo \"int a;\" | gcc -g -shared -xc - -o /tmp/a -Wl,--no-as-needed,-rpath,/build/lib -lm; xz < /tmp/a > $out/a')");
    project.run_shell("$TCSTORE realise vendor/x; xz -d < result/a > root/usr/lib/libvendor.so").assert_success();
    realise_profile(&project, "../../root", AARCH64_KEYS).assert_success();
    project.run_shell("cmp {root,result/triple/sysroot}/usr/lib/libvendor.so").assert_success();
    assert_eq!(project.read(&format!("result/triple/sysroot/{LIBRARY_DIRECTORY}/libc.so")), "GROUP ( libc.so.6 )\n");
    assert_eq!(
        project.read("result/triple/sysroot/lib/cmake/a/a.cmake"),
        "set(A \"${CMAKE_SYSROOT}/usr/lib/liba.so;${CMAKE_SYSROOT}/usr/include\" \"${B}/usr/lib\")\n"
    );
}

#[test]
fn an_edit_is_noticed_despite_the_evaluation_cache() {
    let project = create_project();
    for (sysroot, update) in [("../../root", "true"), ("../../root.tar", "tar -cf root.tar root")] {
        project.write("defs/targets/board.toml", format!("sysroot = '{sysroot}'\n{AARCH64_KEYS}"));
        for text in ["first", "other"] {
            project
                .write("root/usr/include/stdio.h", text)
                .run_shell(&format!("{update}; $TCSTORE realise t/x"))
                .assert_success();
            assert_eq!(project.read("result/triple/sysroot/usr/include/stdio.h"), text);
        }
    }
    assert_eq!(project.list_names(".cache/tcstore/evaluations").len(), 1);
}

#[test]
fn a_mismatch_with_the_profile_is_explained() {
    let project = create_project();
    write_glibc(&project, "armhf", "usr/lib", ARM_HARD_FLOAT);
    for (root, keys, cause) in [
        ("root", "arch = 'x86_64'\nlibc_version = '2.36'", "is for 64-bit little-endian AArch64"),
        ("root", "arch = 'aarch64_be'\nlibc_version = '2.36'", "is for 64-bit little-endian AArch64"),
        ("root", "arch = 'aarch64'\nlibc_version = '2.41'", "set `libc_version = \"2.36\"`"),
        ("root", "arch = 'aarch64'\nlibc = 'musl'\nlibc_version = '1.2'", "the sysroot's libc is glibc"),
        ("armhf", "arch = 'arm'\nfloat_abi = 'soft'\nlibc_version = '2.36'", "is for the hard-float ABI"),
    ] {
        realise_profile(&project, &format!("../../{root}"), keys).assert_exit(1, &[cause, "hint:"]);
    }
    for file in ["usr/include/linux/errno.h", "usr/lib/*/crti.o", "usr/lib/*/crt1.o", "usr/include/stdio.h"] {
        project.run_shell(&format!("rm root/{file}")).assert_success();
        realise_profile(&project, "../../root", AARCH64_KEYS)
            .assert_exit(1, &["the sysroot has no", "development package"]);
    }
}

#[test]
fn a_source_bundle_has_the_sysroot_without_its_secrets() {
    let project = Project::new();
    write_glibc(&project, "root", LIBRARY_DIRECTORY, AARCH64);
    project.write("root/etc/shadow", "hashed-password").run_shell("tar -cf root.tar root; rm -r root").assert_success();
    let archive = project.path("root.tar");
    project.write("defs/targets/board.toml", format!("sysroot = {archive:?}\n{AARCH64_KEYS}"));
    project.write_recipe("x = sysroot_tree('x', profile('board')['sysroot'])");
    let expected = project.run("realise t/x").assert_success().stdout;
    let script = "$TCSTORE export t/x --sources -o bundle.tar > /dev/null; rm root.tar; $TCSTORE import bundle.tar > /dev/null\n\
                  cd x-recipes; $TCSTORE realise --offline t/x";
    assert_eq!(project.run_shell(script).assert_success().stdout, expected);
    project.run_shell("! grep -q hashed-password bundle.tar").assert_success();
}

//! CMake and pkg-config with multiarch sysroots. They run from the seed, and its compiler stands in for the toolchain's.

use crate::support::Project;

const RECIPE: &str = r#"
load("//seed.star", "layer")
load("//toolchain/integration/recipe.star", "integration")
cmake = merge("build-systems", [layer("cmake"), layer("pkg-config")])
_compiler = files("compiler", programs = {"bin/x86_64-linux-gnu-gcc": '#!/bin/sh\nexec /usr/bin/gcc "$@"'})
_libraries = files("libraries", {
    "usr/lib/x86_64-linux-gnu/pkgconfig/a.pc": "Name: a\nDescription: a\nVersion: 1\nRequires: b\nCflags: -I/usr/include/a",
    "usr/lib64/pkgconfig/b.pc": "Name: b\nDescription: b\nVersion: 1",
    "usr/lib/x86_64-linux-gnu/cmake/a/a-config.cmake": "",
    "usr/lib/x86_64-linux-gnu/liba.so": "",
    "usr/include/a/a.h": "",
})
_kit = merge("kit", [integration(struct(**profile("x86_64")), "gcc"), _compiler, ("x86_64-linux-gnu/sysroot", _libraries)])
x = derivation(
    name = "x",
    seed = [cmake],
    tools = [_kit],
    srcs = {"project": local("project"), "libraries": _libraries},
    script = """
        cp -R --no-preserve=mode /src/libraries custom
        touch custom/usr/include/custom.h
        configure() { cmake -S /src/project --toolchain /tools/share/tcstore/toolchain.cmake -B "$@"; cp $1/found $out/$1; }
        configure default
        configure overridden -DCMAKE_SYSROOT=/build/custom""",
)"#;

const CMAKE_PROJECT: &str = r#"
cmake_minimum_required(VERSION 3.21)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(a C)
include(CheckIncludeFile)
check_include_file(custom.h has_header)
find_package(a REQUIRED)
find_library(library a REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(module REQUIRED a)
file(WRITE ${CMAKE_BINARY_DIR}/found "${a_DIR} ${library} ${module_INCLUDE_DIRS} [${has_header}]")
"#;

#[test]
fn cmake_finds_multiarch_libraries_in_the_selected_sysroot() {
    let project = Project::with_seed();
    project.write_recipe(RECIPE).write("defs/project/CMakeLists.txt", CMAKE_PROJECT);
    project.link_download("t/cmake").run("realise t/x").assert_success();
    for (build, sysroot, has_header) in
        [("default", "/tools/x86_64-linux-gnu/sysroot", ""), ("overridden", "/build/custom", "1")]
    {
        let libraries = format!("{sysroot}/usr/lib/x86_64-linux-gnu");
        let expected = format!("{libraries}/cmake/a {libraries}/liba.so {sysroot}/usr/include/a [{has_header}]");
        assert_eq!(project.read(&format!("result/{build}")), expected);
    }
}

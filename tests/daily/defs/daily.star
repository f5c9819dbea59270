# A small real project for each build system, and a toolchain that includes all of them as libraries.

load("@tcstore//lib.star", "autotools_library", "cmake_library", "cross", "extend", "meson_library")
load("@tcstore//toolchain/sources.star", "debian_source")

ogg_source = unpack(debian_source("bookworm", "libogg", "libogg_1.3.5.orig.tar.xz", "c4d91be36fc8e54deae7575241e03f4211eb102afb3fc0775fbbc1b740016705").file)
cjson_source = unpack(debian_source("bookworm", "cjson", "cjson_1.7.15.orig.tar.gz", "5308fd4bd90cef7aa060558514de6a1a4a0819974a26e6ed13973c5f624c24b2").file)
inih_source = unpack(debian_source("bookworm", "libinih", "libinih_55.orig.tar.gz", "ba55f8ae2a8caf0653f30f48567241e14ea916acfc13481f502d8a9c8f507f68").file)
_linux = profile("aarch64")["sources"]["linux"]
linux_archive = debian_source(*[_linux[key] for key in ["suite", "package", "file", "sha256"]]).file

_arm = cross("aarch64")
ogg = autotools_library(_arm, name = "ogg", version = "1.3.5", license = "BSD-3-Clause", texts = ["COPYING"], source = ogg_source)
cjson = cmake_library(
    _arm,
    name = "cjson",
    version = "1.7.15",
    license = "MIT",
    texts = ["LICENSE"],
    source = cjson_source,
    flags = ["-DENABLE_CJSON_TEST=no"],
)
inih = meson_library(
    _arm,
    name = "inih",
    version = "55",
    license = "BSD-3-Clause",
    texts = ["LICENSE.txt"],
    source = inih_source,
    flags = ["-Dwith_INIReader=false"],
)
toolchain = extend(_arm.gcc, [_arm.libpng, ogg, cjson, inih])

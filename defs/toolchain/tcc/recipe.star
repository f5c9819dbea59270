# The Tiny C Compiler. docs/tcc.md describes its features.

load("../integration/recipe.star", "integration")
load("../metadata.star", "HOST_LIBC_NOTICE", "notice", "profile_file")
load("../sources.star", "debian_source", "patched_source")

_VERSION = "0.9.27+git20200814.62c30a4a"
_FILE = "tcc_0.9.27+git20200814.62c30a4a.orig.tar.bz2"
_SHA256 = "d63c113bcdd657f51c8ee197a0b0a24203603313e19a52b5f678d40ab7f5df35"
_ARCHIVE = debian_source("trixie", "tcc", _FILE, _SHA256)
_PRISTINE = unpack(_ARCHIVE.file, name = "tcc-source", drop = "", exclude = ["tests", "examples", "win32/{examples,include}"])
_PATCHES = ["relocatable", "fixes", "uefi", "arm64-pe"]

source = patched_source("tcc", _PRISTINE, ["tcc/patches/%s.patch" % name for name in _PATCHES])

# Static, so that it runs on any x86-64 Linux.
_DEFAULT_CC = "gcc -O2 -fno-strict-aliasing -fno-pie -static"

def tcc_compiler(
        program: str,
        defines: list[str],
        paths: dict[str, str],
        runtime: list[str],
        cc: str = _DEFAULT_CC,
        srcs: dict[str, Stage] = {},
        **arguments) -> Stage:
    """bin/PROGRAM, with its headers and libtcc1.a in lib/PROGRAM.

    `paths` are TCC's settings CONFIG_*, in which {R} is the toolchain's root and {B} is lib/PROGRAM.
    `runtime` lists the sources of libtcc1.a, relative to the root of TCC's source.
    """
    config = ["#define %s 1" % name for name in defines + ["CONFIG_TCC_RELOCATABLE"]]
    config += ['#define CONFIG_%s "%s"' % setting for setting in (paths | {"TCCDIR": "lib/" + program}).items()]
    return derivation(
        name = "tcc",
        srcs = srcs | {"tcc": source},
        env = {"CC": cc, "PROGRAM": program, "CONFIG": "\n".join(config), "RUNTIME": " ".join(runtime)},
        script = read("build.sh"),
        **arguments
    )

def tcc_toolchain(profile: struct, parts: list) -> Stage:
    """`parts` contain bin/TRIPLE-tcc and its sysroot."""
    links = {"bin/%s-tcc" % profile.name: profile.triple + "-tcc"} if profile.name != profile.triple else {}
    license = "LGPL-2.1-or-later AND GPL-2.0-or-later WITH GCC-exception-2.0"
    metadata = [
        profile_file(profile, "tcc"),
        integration(profile, "tcc"),
        # The runtime's licence is in the header of its source file.
        notice("tcc", _VERSION, license, _ARCHIVE.url, _SHA256, _PRISTINE, ["COPYING", "RELICENSING", "lib/libtcc1.c"], applied_patches = source.patches),
        HOST_LIBC_NOTICE,
    ]
    return merge(profile.name + "-tcc", parts + [files("tcc-links", links = links)] + metadata, needs_only = [])

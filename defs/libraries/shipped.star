# The libraries under pkgs/cross/NAME/.

load("//toolchain/sources.star", "debian_fixes", "debian_source", "patched_source")
load("build.star", "AUTOTOOLS", "build", "package")

def _debian_package(name: str, version: str, license: str, source_package: str, file: str, sha256: str, fixes: dict) -> struct:
    """`fixes` is as in toolchain/versions.toml."""
    archive = debian_source("trixie", source_package, file, sha256)
    published_fixes = debian_fixes(name, {"suite": "trixie", "package": source_package, "fixes": fixes})
    source = patched_source(name, unpack(archive.file, name = name + "-source"), [], published_fixes)
    return package(name, version, license, archive.url, sha256, source, ["LICENSE"], applied_patches = source.patches)

_ZLIB = _debian_package(
    name = "zlib",
    version = "1.3.1",
    license = "Zlib",
    source_package = "zlib",
    file = "zlib_1.3.dfsg+really1.3.1.orig.tar.gz",
    sha256 = "60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb",
    fixes = {
        "file": "zlib_1.3.dfsg+really1.3.1-1+deb13u1.debian.tar.xz",
        "sha256": "4e99de80447700cf16ecf8ed3e77fabb39f085a5fffc66713466ccf07397cc04",
        "only": "patches/*.patch",
    },
)

_LIBPNG = _debian_package(
    name = "libpng",
    version = "1.6.48",
    license = "libpng-2.0",
    source_package = "libpng1.6",
    file = "libpng1.6_1.6.48.orig.tar.gz",
    sha256 = "b17e99026055727e8cba99160c3a9a7f9af788e9f786daeadded5a42243f1dd0",
    fixes = {
        "file": "libpng1.6_1.6.48-1+deb13u6.debian.tar.xz",
        "sha256": "26a8f1c2bed971ad68d3549b7cd9b517e8f2ed2f23f75a7ac348452e25c87133",
        "only": "patches/CVE-*",
    },
)

_ZLIB_BUILD_SYSTEM = struct(script = read("zlib.sh"), layers = [])

def define_stages(profile: struct, gcc: struct) -> struct:
    if profile.libc == "none":
        return struct()
    toolchain = gcc.build_gcc if profile.host else gcc.gcc
    zlib = build(profile, toolchain, _ZLIB, _ZLIB_BUILD_SYSTEM)
    libpng = build(profile, toolchain, _LIBPNG, AUTOTOOLS, deps = [zlib], flags = ["--disable-tests", "--disable-tools"])
    return struct(zlib = zlib, libpng = libpng)

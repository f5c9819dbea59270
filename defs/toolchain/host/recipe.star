# The host of a Canadian cross: a machine other than the build machine.

load("//seed.star", "parsers")
load("../common.star", "get_base_env", "load_profile")
load("../metadata.star", "notice")
load("../sources.star", "debian_source")

def _library_source(name: str, version: str, license: str, package: str, file: str, sha256: str, license_file: str) -> struct:
    archive = debian_source("trixie", package, file, sha256)
    source = unpack(archive.file, name = name + "-source")
    return struct(name = name, source = source, notice = notice(name, version, license, archive.url, sha256, source, [license_file]))

_LIBRARIES = [
    _library_source("gmp", "6.3.0", "LGPL-3.0-or-later OR GPL-2.0-or-later", "gmp", "gmp_6.3.0+dfsg.orig.tar.xz", "bd2966e6d277f79328e894a5a9f3ba3fbf2ed2be81def5f48623e30c23fb1572", "COPYING.LESSERv3"),
    _library_source("mpfr", "4.2.2", "LGPL-3.0-or-later", "mpfr4", "mpfr4_4.2.2.orig.tar.xz", "b67ba0383ef7e8a8563734e2e889ef5ec3c3b898a01d00fa0a6869ad81c6ce01", "COPYING.LESSER"),
    _library_source("mpc", "1.3.1", "LGPL-3.0-or-later", "mpclib3", "mpclib3_1.3.1.orig.tar.gz", "ab642492f5cf882b74aa0cb730cd410a81edcdbec895183ce930e706c1c759b8", "COPYING.LESSER"),
    _library_source("zstd", "1.5.7", "BSD-3-Clause OR GPL-2.0-only", "libzstd", "libzstd_1.5.7+dfsg.orig.tar.xz", "0c092ef267edce57ba7f3f2645c861f72eaf5e76273c6c3632869423464b90a5", "LICENSE"),
]

def foreign_host(profile_name: str, toolchain: struct) -> struct:
    """The equivalent of DEFAULT_HOST in common.star for a profile. `toolchain` is its `gcc_toolchain`."""
    profile = load_profile(profile_name)
    if "libc" not in toolchain.sources:
        fail("the `host` profile `%s` has `distribution` or `sysroot`; name a profile that builds glibc from source" % profile_name)
    prefix = profile.triple + "-"
    triple_components = profile.triple.split("-")
    env = {
        # The vendor is unique, so that a native compiler has the layout of a cross compiler.
        "HOST": "%s-host-linux-%s" % (triple_components[0], triple_components[-1]),
        "HOST_PREFIX": prefix,
        "HOST_CLANG": "clang++ --target=%s --gcc-toolchain=/tools --sysroot=/tools/%s/sysroot" % (profile.triple, profile.triple),
        # The build directory of the ordinary cross compiler has the libraries for the build machine.
        "BUILD_LIBRARIES": "../src/native",
        "CC_FOR_BUILD": "gcc",
        "CXX_FOR_BUILD": "g++",
        "CC": prefix + "gcc",
        "CXX": prefix + "g++",
        "AR": prefix + "ar",
        "NM": prefix + "nm",
        "RANLIB": prefix + "ranlib",
    }
    numerics = derivation(
        name = "numerics",
        srcs = {library.name: library.source for library in _LIBRARIES},
        seed = [parsers],
        tools = [toolchain.gcc],
        env = get_base_env(profile) | env,
        script = read("numerics.sh"),
    )
    notices = [toolchain.sources["libc"].notice_as("host-" + profile.libc), toolchain.sources["gcc"].notice_as("host-libstdcxx")]
    notices += [library.notice for library in _LIBRARIES]
    return struct(env = env, tools = [toolchain.gcc], libraries = [numerics], notices = notices)

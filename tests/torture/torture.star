# GCC's test suite, which the recipes do not unpack, in the version of the profile named in profile.txt.

load("@tcstore//toolchain/sources.star", "debian_source")

_pin = profile(read("profile.txt").strip())["sources"]["gcc"]

suite = unpack(
    debian_source(_pin["suite"], _pin["package"], _pin["file"], _pin["sha256"]).file,
    name = "gcc-tests",
    member = _pin.get("member"),
    only = ["config.sub", "gcc/testsuite/{lib,config,gcc.c-torture,gcc.dg,g++.dg,c-c++-common}"],
)

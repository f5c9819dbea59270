# Toolchains with deliberate defects that `tcstore test` must report. profile.txt names their profile.

load("@tcstore//lib.star", "cross")

_original = cross(read("profile.txt").strip())

def _define_broken_toolchain(name: str, script: str) -> Stage:
    return derivation(
        name = name,
        srcs = {"original": _original.gcc},
        env = {"TARGET": _original.triple},
        script = "cp -R /src/original/. $out; chmod -R u+w $out; cd $out; lib=$(dirname $(find . -name libc.a))\n" + script,
        strip = False,
    )

no_crt1 = _define_broken_toolchain("no-crt1", "rm $lib/crt1.o")

host_include = _define_broken_toolchain("host-include", "echo -idirafter/usr/include >> $(echo lib/gcc/*/*/defaults)")

_LIBRARY_SCRIPT = "echo 'double half(double x) { return x / 2; }' | bin/$TARGET-gcc %s -c -xc - -o /build/half.o\nbin/$TARGET-ar rcs $lib/libhalf.a /build/half.o\n"

# For 32-bit Arm with hard float.
soft_library = _define_broken_toolchain("soft-library", _LIBRARY_SCRIPT % "-mfloat-abi=soft")

host_stripped = _define_broken_toolchain("host-stripped", _LIBRARY_SCRIPT % "-g" + "strip $lib/libhalf.a || true")

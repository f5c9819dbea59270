# Stages that fail with common cross-compilation errors, for tests/integration/diagnosis.sh.

load("@tcstore//lib.star", "cross")
load("//seed.star", "layer")
load("//toolchain/sources.star", "source")

_arm = cross("aarch64")
_profile = struct(**profile("aarch64"))
_early_tools = [_arm.binutils, _arm.compiler_core]
_gcc = {"gcc": source(_profile, "gcc").patched}
_TRIPLE_FLAGS = " --build=x86_64-build-linux-gnu --host=" + _arm.triple

def _define_stage(script: str, **inputs) -> Stage:
    preamble = "echo 'int main() {}' > x.c\n"
    return derivation(name = "broken", env = {"CC": _arm.triple + "-gcc"}, script = preamble + script, **inputs)

no_libc = _define_stage("/src/gcc/libatomic/configure" + _TRIPLE_FLAGS, srcs = _gcc, tools = _early_tools)
no_libgcc = _define_stage("$CC --sysroot=/target x.c", tools = _early_tools, target = [_arm.sysroot])
no_sysroot = _define_stage("$CC x.c", tools = _early_tools + [_arm.libgcc_static], target = [_arm.sysroot])
no_kernel_headers = _define_stage("$CC --sysroot=/target -include errno.h -c x.c", tools = _early_tools, target = [_arm.libc])
glibc_without_headers = _define_stage(
    "/src/glibc/configure --prefix=/usr CXX=false" + _TRIPLE_FLAGS,
    srcs = {"glibc": source(_profile, "libc").patched},
    seed = [layer("parsers"), layer("python")],
    tools = _early_tools,
)
unknown_cpu = _define_stage(
    "mkdir -p a/b; cd a/b; /src/gcc/libgcc/configure --disable-multilib CFLAGS=-mcpu=cortex-z9" + _TRIPLE_FLAGS,
    srcs = _gcc,
    tools = _early_tools,
)

# The part of GCC's configure that reads a profile's `cpu`.
unknown_default_cpu = _define_stage(
    "target=%s srcdir=/src/gcc/gcc with_cpu=cortex-z9 sh /src/gcc/gcc/config.gcc" % _arm.triple,
    srcs = _gcc,
)
no_guard = _define_stage("$CC -fstack-protector-all -nostdlib -emain x.c", tools = [_arm.gcc])
no_dso_handle = _define_stage(
    "echo 'struct A { ~A() {} } a; int main() {}' | ${CC%cc}++ -xc++ - -nostartfiles -emain",
    tools = [_arm.gcc],
)
mixed_floats = _define_stage("cat /src/log; false", srcs = {"log": local("arm.log")})

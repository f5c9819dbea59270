# LLVM's runtime libraries, built from source.

load("//seed.star", "layer", "python")
load("../metadata.star", "notice")
load("../sources.star", "debian_source")

_VERSION = "19.1.7"
_FILE = "llvm-toolchain-19_19.1.7.orig.tar.xz"
_SHA256 = "ae498f3bc58ae2d9f64ef5f0c035c4240152bf015a5b7738b15c22e93bdc97ce"
_ARCHIVE = debian_source("bookworm", "llvm-toolchain-19", _FILE, _SHA256)
_SOURCE = unpack(
    _ARCHIVE.file,
    name = "llvm-source",
    only = ["{cmake,runtimes,libcxx,libcxxabi,libunwind,llvm/cmake}", "compiler-rt/{cmake,lib/builtins}"],
    exclude = ["*/{test,docs,benchmarks}"],
)

NOTICE = notice("llvm-runtimes", _VERSION, "Apache-2.0 WITH LLVM-exception", _ARCHIVE.url, _SHA256, _SOURCE, ["libcxx/LICENSE.TXT"])

def llvm_runtime(profile: struct, name: str, tools: list[Stage], sysroot: list[Stage]) -> Stage:
    """`name` is "builtins" for compiler-rt, or "libraries" for libunwind, libc++abi and libc++."""
    return derivation(
        name = "clang-" + name,
        srcs = {"llvm": _SOURCE},
        seed = [layer("cmake"), python],
        tools = tools,
        target = sysroot,
        env = {"TARGET": profile.triple, "ARCH": profile.arch},
        script = read("cmake.sh") + read(name + ".sh"),
    )

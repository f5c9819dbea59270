# Debian's Clang and LLD, made relocatable. Every profile uses the same programs.

load("//seed.star", "clang", "layer", "packages")
load("../metadata.star", "HOST_LIBC_NOTICE", "debian_notice")

programs = derivation(
    name = "clang",
    seed = [clang, layer("llvm", only = ["lib/llvm-19/bin/llvm-{ar,nm,objcopy,readobj,size,strings}"])],
    script = read("programs.sh"),
    # Debian has stripped them, and kept the loader's symbols that debuggers need.
    strip = False,
)

launcher = derivation(
    name = "clang-launcher",
    srcs = {"launcher.c": local("launcher.c")},
    script = "gcc -Os -static -Wl,--gc-sections /src/launcher.c -o $out/launcher",
)

_PACKAGES = packages("default") | packages("clang")

# Clang, and the shared libraries that ship with it. Each row has the component's name, its licence, its package,
# and the package that contains its copyright file, if that differs.
NOTICES = [HOST_LIBC_NOTICE] + [
    debian_notice(name, license, _PACKAGES[package], _PACKAGES[copyright_package or package])
    for name, license, package, copyright_package in [
        ("llvm", "Apache-2.0 WITH LLVM-exception", "libllvm19", ""),
        ("host-libstdcxx", "GPL-3.0-or-later WITH GCC-exception-3.1", "libstdc++6", "gcc-12-base"),
        ("host-icu", "Unicode-DFS-2016", "libicu72", ""),
        ("host-libbsd", "BSD-3-Clause", "libbsd0", ""),
        ("host-libedit", "BSD-3-Clause", "libedit2", ""),
        ("host-libffi", "MIT", "libffi8", ""),
        ("host-libmd", "BSD-3-Clause", "libmd0", ""),
        ("host-libxml2", "MIT", "libxml2", ""),
        ("host-ncurses", "X11", "libtinfo6", ""),
        ("host-xz", "NOASSERTION", "liblzma5", ""),
        ("host-z3", "MIT", "libz3-4", ""),
        ("host-zlib", "Zlib", "zlib1g", ""),
        ("host-zstd", "BSD-3-Clause", "libzstd1", ""),
    ]
]

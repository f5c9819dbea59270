# The libraries that `tcstore check` preloads into a rebuild, to vary the date and the order of directory entries.
variations = derivation(
    name = "variations",
    srcs = {"check": local("check")},
    script = "for name in clock order; do cc -O2 -shared -fPIC /src/check/$name.c -o $out/$name.so; done",
)

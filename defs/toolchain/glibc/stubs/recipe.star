# Restricts a built glibc (the base) to the interfaces of an older release (the floor). See docs/old-glibc.md.

load("//seed.star", "python")

def restrict_glibc(profile: struct, source: Stage, tools: list[Stage], system_headers: list[Stage], libc: Stage) -> Stage:
    """Returns `libc` with stub libraries and headers for `profile.libc_version`.

    `source` is the source of `libc`, and `tools` must have TARGET-gcc and binutils.
    """

    # Only these keys are inputs, so that profiles with the same base and floor share the stage.
    settings = {key: getattr(profile, key) for key in ["libc_version", "triple", "kernel_arch", "bits"]}
    return derivation(
        name = "libc-stubs",
        srcs = {"generator": local("generator"), "glibc": source, "libc": libc},
        seed = [python],
        tools = tools,
        target = system_headers,
        env = {"PROFILE": json.encode(settings), "TARGET": profile.triple},
        script = read("restrict.sh"),
        # The base is already stripped, except for symbols that it must keep.
        strip = False,
    )

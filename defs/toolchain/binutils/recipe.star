load("../common.star", "get_base_env", "get_configure_env", "get_multiarch")

def binutils(profile: struct, host: struct, source: Stage, gcc_source: Stage) -> Stage:
    """`gcc_source` provides the LTO plugin, which is linked into the programs."""
    return derivation(
        name = "binutils",
        srcs = {"binutils": source, "gcc": gcc_source, "support": local("support")},
        tools = host.tools,
        host = host.libraries,
        env = get_base_env(profile) | host.env | get_configure_env(profile, "binutils") | {"MULTIARCH": get_multiarch(profile)},
        script = read("build.sh"),
    )

load("../common.star", "get_base_env", "get_configure_env")

def musl_headers(profile: struct, source: Stage, _system_headers: list[Stage] = []) -> Stage:
    return derivation(
        name = "libc-headers",
        srcs = {"musl": source},
        env = get_base_env(profile),
        script = read("copy.sh") + read("libc-headers.sh"),
    )

def musl_library(profile: struct, source: Stage, tools: list[Stage], compiler: str) -> Stage:
    """`compiler` is "gcc" or "clang"."""
    env = get_base_env(profile) | get_configure_env(profile, "libc") | {"CC": profile.triple + "-" + compiler}
    ldflags = profile.recipe_data["architecture"].get("musl_ldflags")
    if ldflags:
        env["LDFLAGS"] = ldflags
    return derivation(name = "libc", srcs = {"musl": source}, tools = tools, env = env, script = read("copy.sh") + read("libc.sh"))

def _libraries(profile: struct, source: Stage, tools: list[Stage], _system_headers: list[Stage]) -> dict[str, Stage]:
    return {"libc": musl_library(profile, source, tools, "gcc")}

LIBC = struct(headers = musl_headers, libraries = _libraries, extras = None, links_libgcc = True)

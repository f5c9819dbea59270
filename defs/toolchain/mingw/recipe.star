load("../common.star", "get_base_env", "get_configure_env")

def _mingw_stage(name: str, profile: struct, source: Stage, tools: list[Stage], script: str) -> Stage:
    return derivation(
        name = name,
        srcs = {"mingw": source},
        tools = tools,
        env = get_base_env(profile) | get_configure_env(profile, "libc"),
        script = script,
    )

def _headers(profile: struct, source: Stage, _system_headers: list[Stage]) -> Stage:
    return _mingw_stage("libc-headers", profile, source, [], read("libc-headers.sh"))

def _libraries(profile: struct, source: Stage, tools: list[Stage], _system_headers: list[Stage]) -> dict[str, Stage]:
    return {"libc": _mingw_stage("libc", profile, source, tools, read("libc-headers.sh") + read("libc.sh"))}

LIBC = struct(headers = _headers, libraries = _libraries, extras = None, links_libgcc = True)

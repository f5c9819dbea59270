load("//seed.star", "parsers", "python")
load("../common.star", "get_base_env", "get_configure_env", "parse_version")

def _glibc_stage(
        name: str,
        profile: struct,
        srcs: dict[str, Stage],
        tools: list[Stage],
        system_headers: list[Stage],
        env: dict[str, str] = {},
        extra_script: str = "") -> Stage:
    return derivation(
        name = name,
        srcs = srcs | {"support": local("support"), "linker-scripts.sh": local("../linker-scripts.sh")},
        seed = [parsers, python],
        tools = tools,
        target = system_headers,
        env = get_base_env(profile) | get_configure_env(profile, "libc") | {"OLDEST_KERNEL": profile.oldest_kernel} | env,
        script = read(name + ".sh") + extra_script,
        # gdb and Valgrind look up internal symbols of the loader and the thread library.
        keep_symbols = ["**/ld-*.so*", "**/ld{,64}.so*", "**/libpthread*.so*"],
    )

def _headers(profile: struct, source: Stage, system_headers: list[Stage]) -> Stage:
    # The headers are installed with the seed's compiler, which must pass configure's tests of the target compiler.
    # They are the same for all ABIs of an architecture, so the macros may describe any ABI.
    overrides = profile.recipe_data["architecture"].get("glibc_headers", {})
    env = get_configure_env(profile, "libc", overrides.get("cache_variables", []))
    env["TARGET_PREDEFINED_MACROS"] = overrides.get("macros", "")
    return _glibc_stage("libc-headers", profile, {"glibc": source}, [], system_headers, env)

def _libraries(profile: struct, source: Stage, tools: list[Stage], system_headers: list[Stage]) -> dict[str, Stage]:
    extra_script = read("merge-libpthread.sh") if parse_version(profile.libc_version) < [2, 34] else ""
    return {"libc": _glibc_stage("libc", profile, {"glibc": source}, tools, system_headers, extra_script = extra_script)}

def _extras(profile: struct, source: Stage, tools: list[Stage], system_headers: list[Stage], libc: Stage) -> Stage:
    return _glibc_stage("libc-extras", profile, {"glibc": source, "libc": libc}, tools, system_headers)

LIBC = struct(headers = _headers, libraries = _libraries, extras = _extras, links_libgcc = True)

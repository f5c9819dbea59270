load("//seed.star", "clang")
load("../common.star", "DEFAULT_HOST", "get_abi_flags", "get_base_env", "get_configure_env", "get_machine_options", "get_multiarch", "parse_version")

# The configure flags of a compiler that needs no libc.
WITHOUT_LIBC_FLAGS = ["--without-headers", "--with-newlib", "--disable-shared", "--disable-threads"]

def _get_env(profile: struct, flags: list[str] = []) -> dict[str, str]:
    system_flags = profile.recipe_data["system"]["gcc"]["configure_flags"]
    architecture_flags = profile.recipe_data["architecture"].get("gcc_configure_flags", [])
    return get_base_env(profile) | get_configure_env(profile, "gcc", system_flags + architecture_flags + flags)

def _read_script(stage_name: str, extra_script: str | None) -> str:
    return read(stage_name + ".sh") + (read(extra_script) if extra_script else "")

def _has_cxx(profile: struct) -> bool:
    return "c++" in profile.languages

def defaults(profile: struct, source: Stage) -> Stage:
    """The file from which the driver reads the profile's defaults. `dev` has those for building libraries."""
    options = ["--with-%s=%s" % option for option in get_machine_options(profile)]
    flags = profile.cflags + profile.ldflags + (["-static"] if profile.static else [])
    rule = profile.recipe_data["architecture"].get("library_flags", {}).get(profile.libc)
    library_flags = rule["flags"] if rule and parse_version(profile.libc_version) >= parse_version(rule["from_version"]) else []
    return derivation(
        name = "defaults",
        srcs = {"gcc": source},
        env = _get_env(profile) | {
            "OPTIONS": "\n".join(options),
            "FLAGS": "\n".join(flags),
            "ABI_FLAGS": "\n".join(library_flags + get_abi_flags(profile)),
        },
        outputs = ["out", "dev"],
        script = read("defaults.sh"),
    )

def configure_gcc(
        profile: struct,
        source: Stage,
        binutils: Stage,
        headers: list[Stage],
        flags: list[str] = [],
        host: struct = DEFAULT_HOST,
        build_libraries: Stage | None = None) -> struct:
    """A configuration: the inputs of the compiler's stages. Only its stage `results` reads the target's `headers`.

    In a Canadian cross, the generators link `build_libraries`: the `libraries` of the build machine's configuration.
    """
    libraries = derivation(
        name = "compiler-libraries",
        srcs = {"gcc": source, "host-libraries.mk": local("host-libraries.mk")},
        seed = [clang],
        tools = host.tools,
        env = get_base_env(profile) | host.env,
        script = read("compiler-libraries.sh"),
    )
    results = derivation(
        name = "compiler-configuration",
        srcs = {"gcc": source},
        tools = host.tools + [binutils],
        host = host.libraries,
        target = headers,
        env = _get_env(profile, flags) | host.env,
        outputs = ["out", "dev"],
        script = read("compiler-configuration.sh"),
    )
    return struct(
        profile = profile,
        host = host,
        srcs = {"gcc": source, "support": local("host")} | ({"native": build_libraries} if build_libraries else {}),
        binutils = binutils,
        headers = headers,
        flags = flags,
        libraries = libraries,
        results = results,
    )

def configure_for_host(configuration: struct, host: struct) -> struct:
    """`configuration` for a Canadian cross."""
    c = configuration
    return configure_gcc(c.profile, c.srcs["gcc"], c.binutils, c.headers, c.flags, host, c.libraries)

def _compiler_stage(
        name: str,
        configuration: struct,
        srcs: dict[str, Stage],
        env: dict[str, str] = {},
        extra_script: str | None = None,
        outputs: list[str] = ["out"],
        is_final: bool = False) -> Stage:
    """A stage that runs in GCC's build directory. If `is_final`, it also splits `out` into `drivers` and the other `programs`."""
    profile = configuration.profile
    return derivation(
        name = name,
        srcs = srcs | configuration.srcs,
        seed = [clang],
        tools = configuration.host.tools + [configuration.binutils],
        host = configuration.host.libraries,
        env = get_base_env(profile) | configuration.host.env | {"MULTIARCH": get_multiarch(profile)} | env,
        outputs = outputs + (["drivers", "programs"] if is_final else []),
        script = _read_script(name, extra_script) + (read("compiler-parts.sh") if is_final else ""),
    )

def compiler_core(configuration: struct, is_final: bool = False) -> Stage:
    """`out` is a C compiler, `dev` has the generated files that libgcc needs, and `tree` is the build directory."""
    has_windows_headers = configuration.profile.os == "windows" and configuration.headers
    return _compiler_stage(
        "compiler-core",
        configuration,
        srcs = {"libraries": configuration.libraries, "configuration": configuration.results},
        extra_script = "compiler-windows.sh" if has_windows_headers else None,
        outputs = ["out", "dev", "tree"],
        is_final = is_final,
    )

def compiler(configuration: struct, core: Stage) -> Stage:
    env = {"WITH_CXX": str(_has_cxx(configuration.profile))}
    return _compiler_stage("compiler", configuration, srcs = {"core": core, "tree": core.tree}, env = env, is_final = True)

def compiler_extras(configuration: struct, core: Stage) -> Stage:
    return _compiler_stage("compiler-extras", configuration, srcs = {"tree": core.tree})

def embed_defaults(profile: struct, compiler: Stage, driver_defaults: Stage) -> Stage:
    """The drivers of `compiler`, with the profile's defaults inside."""
    has_compile_defaults = profile.cflags or get_machine_options(profile)
    return derivation(
        name = "drivers",
        srcs = {"drivers": compiler.drivers, "defaults": driver_defaults},
        env = {"DISTCC_PREFIX": profile.name + "-" if has_compile_defaults and profile.name != profile.triple else ""},
        script = read("drivers.sh"),
        strip = False,
    )

def _library_stage(
        name: str,
        configuration: struct,
        core: Stage,
        tools: list[Stage],
        sysroot: list[Stage],
        env: dict[str, str] = {},
        extra_script: str | None = None) -> Stage:
    """A stage that builds GCC's libraries for the target, with an installed compiler."""
    return derivation(
        name = name,
        srcs = {
            "gcc": configuration.srcs["gcc"],
            "compiler": core.dev,
            "configuration": configuration.results.dev,
            "libraries.mk": local("libraries.mk"),
        },
        tools = tools,
        target = sysroot,
        env = _get_env(configuration.profile, configuration.flags) | env,
        script = _read_script(name, extra_script),
    )

def libgcc_static(configuration: struct, core: Stage, tools: list[Stage]) -> Stage:
    return _library_stage("libgcc-static", configuration, core, tools + [core], configuration.headers)

def gcc_runtime(configuration: struct, core: Stage, tools: list[Stage], sysroot: Stage) -> Stage:
    profile = configuration.profile
    libraries = []
    if _has_cxx(profile):
        libraries.append("libstdc++-v3")
        if profile.libc == "newlib":
            libraries.append("libstdc++-v3.nano")
    libraries += profile.recipe_data["system"]["gcc"]["libraries"]
    env = {"LIBRARIES": " ".join(libraries)}

    architecture = profile.recipe_data["architecture"]
    make_flags = architecture.get("runtime_make_flags", {}).get(profile.gcc_version)
    if make_flags:
        env["GNUMAKEFLAGS"] = make_flags
    extra_script = architecture.get("runtime_script", {}).get(profile.libc)
    return _library_stage("gcc-runtime", configuration, core, tools, [sysroot], env, extra_script)

def distribution_runtime(profile: struct, core: Stage, sysroot: Stage) -> Stage:
    """GCC's libraries from the packages in `sysroot`, which are of the compiler's major version."""
    return derivation(
        name = "gcc-runtime",
        srcs = {"compiler": core},
        target = [sysroot],
        env = {"TARGET": profile.triple, "GCC_VERSION": profile.gcc_version, "MULTIARCH": get_multiarch(profile)},
        script = read("distribution-runtime.sh"),
        strip = False,
    )

def device_runtime(profile: struct, runtime: Stage, sysroot: Stage, is_device_sysroot: bool) -> Stage:
    """`runtime`, with static linking for each library that is older in `sysroot`, or absent."""
    return derivation(
        name = "device-runtime",
        srcs = {"runtime": runtime},
        target = [sysroot],
        env = {"TARGET": profile.triple, "MULTIARCH": get_multiarch(profile), "IS_DEVICE_SYSROOT": str(is_device_sysroot)},
        script = read("device-runtime.sh"),
        strip = False,
    )

# The bootstrap of a GCC toolchain. docs/bootstrap.md explains the order.

load("binutils/recipe.star", "binutils")
load("common.star", "DEFAULT_HOST", "get_sysroot_path", "parse_version", "program_aliases", "replace_fields", "to_dict")
load(
    "gcc/recipe.star",
    "WITHOUT_LIBC_FLAGS",
    "compiler",
    "compiler_core",
    "compiler_extras",
    "configure_for_host",
    "configure_gcc",
    "defaults",
    "device_runtime",
    "distribution_runtime",
    "embed_defaults",
    "gcc_runtime",
    "libgcc_static",
)
load("integration/recipe.star", "integration")
load("linux/recipe.star", "linux_headers")
load("metadata.star", "profile_file")
load("sources.star", "get_source_version", "source")

def gcc_toolchain(profile: struct, host_gcc: struct | None = None) -> struct:
    """A field for each stage, which is None if `profile` does not need it, `sources` by package key, and `sysroot_notices`.

    If `profile` has a `host`, then `host_gcc` is the result of this function for that profile.
    """
    if "gcc" not in profile.recipe_data["system"]:
        return struct()
    sources = {package_key: source(profile, package_key) for package_key in profile.sources}
    gcc_source = sources["gcc"].patched

    # A Canadian cross builds each program a second time, for its host. These are the variables `host_*`.
    host = load_value("host/recipe.star", "foreign_host")(profile.host, host_gcc) if profile.host else None

    # What every compiler runs with.
    build_binutils = binutils(profile, DEFAULT_HOST, sources["binutils"].patched, sources["gcc"].pristine)
    host_binutils = binutils(profile, host, sources["binutils"].patched, sources["gcc"].pristine) if host else None
    driver_defaults = defaults(profile, gcc_source)
    base_tools = [build_binutils, driver_defaults.dev]

    def configure(headers: list[Stage], flags: list[str] = []) -> struct:
        return configure_gcc(profile, gcc_source, build_binutils, headers, flags)

    def merge_toolchain(name: str, compiler: Stage, parts: list, host: struct | None) -> Stage:
        notices = (host or DEFAULT_HOST).notices + [sources["binutils"].notice, sources["gcc"].notice]
        tools = host_binutils if host else build_binutils
        drivers = embed_defaults(profile, compiler, driver_defaults)
        aliases = program_aliases(profile if host else replace_fields(profile, host = ""), [tools, compiler])
        return merge(
            "%s-%s" % (profile.name, name),
            [tools, compiler.programs, drivers, driver_defaults] + parts + aliases + notices,
            # Only the LTO plugin needs the machine's libc, and only other linkers load it.
            needs_only = ["libc.so.6"],
        )

    # A C compiler that needs no libc. It is the first pass of the three-pass bootstrap.
    version_flags = ["--with-glibc-version=" + get_source_version(profile, "libc")] if profile.libc == "glibc" else []
    stage1_configuration = configure([], WITHOUT_LIBC_FLAGS + version_flags)
    compiler_stage1 = compiler_core(stage1_configuration, is_final = True)
    host_compiler_stage1 = compiler_core(configure_for_host(stage1_configuration, host), is_final = True) if host else None
    libgcc_stage1 = libgcc_static(stage1_configuration, compiler_stage1, base_tools)
    gcc_stage1 = merge_toolchain("gcc-stage1", host_compiler_stage1 or compiler_stage1, [libgcc_stage1], host)

    stages = struct(
        sources = sources,
        binutils = build_binutils,
        host_binutils = host_binutils,
        defaults = driver_defaults,
        compiler_stage1 = compiler_stage1,
        host_compiler_stage1 = host_compiler_stage1,
        libgcc_stage1 = libgcc_stage1,
        gcc_stage1 = gcc_stage1,
        **{package_key + "_source": package.patched for package_key, package in sources.items()}
    )
    if profile.libc == "none":
        return replace_fields(stages, gcc = gcc_stage1)

    # The sysroot, and the final compiler's configuration and C front end.
    is_device_sysroot = "libc" not in sources
    if is_device_sysroot:
        system = _import_system(profile, configure)
    else:
        system = _build_system(profile, sources, configure, base_tools, [compiler_stage1, libgcc_stage1])
    configuration = system.configuration
    core = system.core

    # The final compiler.
    build_compiler = compiler(configuration, core)
    build_extras = compiler_extras(configuration, core)
    host_configuration = configure_for_host(configuration, host) if host else None
    host_core = compiler_core(host_configuration) if host else None
    host_compiler = compiler(host_configuration, host_core) if host else None
    host_extras = compiler_extras(host_configuration, host_core) if host else None

    # GCC's libraries. They are target code, so a Canadian cross does not build them again.
    adapted_runtime = None
    distribution = profile.recipe_data.get("distribution")
    if distribution and distribution["gcc_version"] == profile.gcc_version.split(".")[0]:
        runtime = distribution_runtime(profile, core, system.base)
    else:
        runtime = gcc_runtime(configuration, core, base_tools + [build_compiler], system.base)
        if is_device_sysroot or _needs_stubs(profile):
            adapted_runtime = device_runtime(profile, runtime, system.base, is_device_sysroot)

    # The finished toolchains.
    def list_target_parts(described_profile: struct) -> list:
        metadata = [profile_file(described_profile, "gcc"), integration(described_profile, "gcc")]
        return [adapted_runtime or runtime, (get_sysroot_path(profile), system.stages.sysroot)] + metadata + system.notices

    target_parts = list_target_parts(profile)
    libc_extras = getattr(system.stages, "libc_extras", None)
    extras = [host_extras or build_extras] + ([(get_sysroot_path(profile), libc_extras)] if libc_extras else [])
    build_gcc = None
    if host:
        build_gcc = merge_toolchain("build-gcc", build_compiler, list_target_parts(replace_fields(profile, host = "")), None)

    return replace_fields(
        stages,
        sysroot_notices = system.notices,
        compiler_libraries = configuration.libraries,
        compiler_configuration = configuration.results,
        compiler_core = core,
        compiler = build_compiler,
        compiler_extras = build_extras,
        host_compiler_core = host_core,
        host_compiler = host_compiler,
        host_compiler_extras = host_extras,
        gcc_runtime = runtime,
        device_runtime = adapted_runtime,
        build_gcc = build_gcc,
        gcc = merge_toolchain("gcc", host_compiler or build_compiler, target_parts, host),
        gcc_full = merge_toolchain("gcc-full", host_compiler or build_compiler, target_parts + extras, host),
        **to_dict(system.stages)
    )

# In the next two functions, `configure(headers)` returns a configuration of GCC.
# They return the compiler's `configuration` and `core`, the sysroot that GCC's libraries are built
# against as `base`, the sysroot's `notices`, and named `stages`, which include the toolchain's `sysroot`.

def _import_system(profile: struct, configure) -> struct:
    """A distribution's packages, or a copy of a device's files."""
    sysroot = load_value("device/recipe.star", "device_sysroot")(profile)
    configuration = configure([sysroot.base])
    return struct(
        configuration = configuration,
        core = compiler_core(configuration),
        base = sysroot.base,
        notices = sysroot.notices,
        stages = struct(sysroot = sysroot.full),
    )

def _build_system(
        profile: struct,
        sources: dict[str, struct],
        configure,
        base_tools: list[Stage],
        stage1_tools: list[Stage]) -> struct:
    """The kernel's headers and libc, from source."""
    libc_recipe = load_value(profile.libc + "/recipe.star", "LIBC")
    libc_source = sources["libc"].patched
    kernel_headers = linux_headers(profile, sources["linux"].patched) if "linux" in sources else None
    system_headers = _drop_none([kernel_headers])

    # The C compiler that builds libc.
    libc_headers = None
    early_libgcc = None
    if profile.bootstrap == "three-pass":
        libc_tools = base_tools + stage1_tools
    else:
        # The final compiler needs only libc's headers, so its C front end can be built now, and only once.
        libc_headers = libc_recipe.headers(profile, libc_source, system_headers)
        early_configuration = configure(system_headers + [libc_headers])
        early_core = compiler_core(early_configuration)
        if libc_recipe.links_libgcc:
            early_libgcc = libgcc_static(early_configuration, early_core, base_tools)
        libc_tools = base_tools + _drop_none([early_core, early_libgcc])

    libraries = libc_recipe.libraries(profile, libc_source, libc_tools, system_headers)
    libc_extras = None
    if libc_recipe.extras:
        libc_extras = libc_recipe.extras(profile, libc_source, libc_tools, system_headers, libraries["libc"])
    libc_stubs = None
    if _needs_stubs(profile):
        restrict_glibc = load_value("glibc/stubs/recipe.star", "restrict_glibc")
        libc_stubs = restrict_glibc(profile, libc_source, libc_tools, system_headers, libraries["libc"])
    sysroot = merge(profile.name + "-sysroot", system_headers + ([libc_stubs] if libc_stubs else libraries.values()))

    # With stubs, the sysroot's headers differ from the early ones. If the results agree, the compiler is not rebuilt.
    configuration = configure([sysroot]) if libc_stubs or not libc_headers else early_configuration
    return struct(
        configuration = configuration,
        core = compiler_core(configuration),
        base = sysroot,
        notices = [sources[package_key].notice for package_key in ["libc", "linux"] if package_key in sources],
        stages = struct(
            linux_headers = kernel_headers,
            libc_headers = libc_headers,
            libgcc_static = early_libgcc,
            libc_extras = libc_extras,
            libc_stubs = libc_stubs,
            sysroot = sysroot,
            **libraries
        ),
    )

def _needs_stubs(profile: struct) -> bool:
    """Whether programs must run on an older glibc than the one that is built."""
    return profile.libc == "glibc" and parse_version(profile.libc_version) < parse_version(get_source_version(profile, "libc"))

def _drop_none(stages: list[Stage | None]) -> list[Stage]:
    return [stage for stage in stages if stage != None]

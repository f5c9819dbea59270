# TCC for Linux, with the sysroot that GCC built.

load("../common.star", "get_sysroot_path")
load("recipe.star", "tcc_compiler", "tcc_toolchain")

def _get_abi(profile: struct) -> str:
    if profile.arch != "riscv64" or profile.abi:
        return profile.abi or profile.float_abi

    # GCC's config.gcc derives the default ABI from the ISA in the same way.
    isa = profile.isa or "rv64gc"
    return "lp64d" if isa.startswith("rv64g") or "d" in isa else "lp64"

def find_port(profile: struct) -> struct | None:
    """TCC's port in architectures.toml for the profile's architecture and ABI, if it has one."""
    port = profile.recipe_data["architecture"].get("tcc")
    if not port:
        return None
    defines = port["defines"]
    loaders = port.get("loaders")
    if "abis" in port:
        abi = port["abis"].get(_get_abi(profile))
        if not abi:
            return None
        defines = defines + abi.get("defines", [])
        loaders = abi["loaders"]
    return struct(
        defines = defines,
        loaders = loaders,
        runtime = ["lib/" + file for file in port["runtime"] + ["dsohandle.c"]],
        library_directories = port["library_directories"],
    )

def define_stages(profile: struct, gcc: struct) -> struct:
    """There are no stages if TCC cannot generate the profile's code, or if the profile has a `host` or a device's sysroot."""
    port = find_port(profile)
    if profile.os != "linux" or profile.host or not port or profile.libc not in port.loaders or "libc" not in gcc.sources:
        return struct()

    sysroot = "{R}/" + get_sysroot_path(profile)

    # TCC also resolves the dependencies of a library through this path, so stub libraries must precede the real ones.
    patterns = (["/usr/%s/stubs"] if gcc.libc_stubs else []) + ["/usr/%s", "/%s"]
    library_path = ":".join([sysroot + pattern % directory for directory in port.library_directories for pattern in patterns])

    # musl has its own stddef.h and similar headers, and TCC's conflict with its other headers.
    include_directories = [sysroot + "/usr/include", "{B}/include"]
    if profile.libc != "musl":
        include_directories = reversed(include_directories)
    paths = {
        "SYSROOT": sysroot,
        "TCC_SYSINCLUDEPATHS": ":".join(include_directories),
        "TCC_LIBPATHS": library_path,
        "TCC_CRTPREFIX": library_path,
        "TCC_ELFINTERP": port.loaders[profile.libc],
    }
    compiler = tcc_compiler(profile.triple + "-tcc", port.defines, paths, port.runtime)
    tcc = tcc_toolchain(profile, [compiler, (get_sysroot_path(profile), gcc.sysroot)] + gcc.sysroot_notices)
    return struct(tcc_compiler = compiler, tcc = tcc)

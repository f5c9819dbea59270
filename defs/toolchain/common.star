# Definitions that the recipes of all packages share.

load("//seed.star", "numerics", "zstd")
load("metadata.star", "HOST_NOTICES")

# The vendor is unique, so that configure never treats an x86-64 target as the build machine.
BUILD_TRIPLE = "x86_64-build-linux-gnu"

# The machine that a toolchain's programs run on, unless its profile has a `host`. `env` and `tools` compile the
# programs, `libraries` are linked into them, and `notices` cover what is linked.
DEFAULT_HOST = struct(
    env = {"HOST": BUILD_TRIPLE, "HOST_PREFIX": "", "HOST_CLANG": "clang++", "BUILD_LIBRARIES": "."},
    tools = [],
    libraries = [numerics, zstd],
    notices = HOST_NOTICES,
)

# The flags, other than -m..., that change the ABI.
_ABI_FLAGS = ["-fshort-enums", "-fno-short-enums", "-fshort-wchar", "-fsigned-char", "-funsigned-char"]

# These are part of a device's ABI. libc itself supports both sizes, and cannot be built with them.
_TYPE_SIZE_FLAGS = ["-D_FILE_OFFSET_BITS=64", "-D_TIME_BITS=64"]

def load_profile(name: str) -> struct:
    return struct(**profile(name))

def to_dict(value: struct) -> dict:
    return {field: getattr(value, field) for field in dir(value)}

def replace_fields(original: struct, **fields) -> struct:
    return struct(**(to_dict(original) | fields))

def parse_version(version: str) -> list[int]:
    return [int(component) for component in version.split(".")]

def get_base_env(profile: struct) -> dict[str, str]:
    return {
        "TARGET": profile.triple,
        "BUILD": BUILD_TRIPLE,
        # Programs locate their files relative to their own path. The prefix is only a fallback, so it is a
        # directory that exists on no machine.
        "PREFIX": "/nonexistent/tcstore",
        # dash starts several times faster than bash, and configure and libtool start thousands of shells.
        "CONFIG_SHELL": "/bin/dash",
        # With huge pages for their heaps, compilers spend far less time in page faults.
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    }

def get_configure_env(profile: struct, package_key: str, recipe_flags: list[str] = []) -> dict[str, str]:
    """CONFIGURE_FLAGS: `recipe_flags` and then the profile's, one per line, so that a flag may contain spaces."""
    return {"CONFIGURE_FLAGS": "\n".join(recipe_flags + profile.configure[package_key])}

def get_abi_flags(profile: struct) -> list[str]:
    """The profile's `cflags` that libraries must also be built with."""
    abi_flags = _ABI_FLAGS + (_TYPE_SIZE_FLAGS if profile.distribution or profile.sysroot else [])
    return [flag for flag in profile.cflags if flag.startswith("-m") or flag in abi_flags]

def get_machine_options(profile: struct) -> list[tuple]:
    """The NAME and VALUE of GCC's --with-NAME=VALUE, for `cpu`, `isa` and the other keys that the profile sets."""
    return [(name, getattr(profile, key)) for key, name in profile.options.items() if getattr(profile, key)]

def get_multiarch(profile: struct) -> str:
    """The name of the target's directories in Debian's multiarch layout, such as arm-linux-gnueabihf."""
    if profile.os != "linux":
        return ""
    cpu = profile.recipe_data["architecture"].get("multiarch_cpu", profile.arch)
    return "%s-linux-%s" % (cpu, profile.triple.partition("-linux-")[2] or "gnu")

def get_sysroot_path(profile: struct) -> str:
    return profile.triple + "/sysroot"

def program_aliases(profile: struct, programs: list[Stage]) -> list[Stage]:
    """Adds NAME-gcc for TRIPLE-gcc, and likewise for each of `programs`. A native toolchain also gets plain gcc."""
    prefixes = []
    if profile.name != profile.triple:
        prefixes.append(profile.name + "-")
    if profile.host and load_profile(profile.host).triple == profile.triple:
        prefixes.append("")
    if not prefixes:
        return []
    return [derivation(
        name = "program-aliases",
        srcs = {str(index): stage for index, stage in enumerate(programs)},
        env = {"PREFIXES": "\n".join(prefixes), "TARGET": profile.triple},
        script = read("names.sh"),
    )]

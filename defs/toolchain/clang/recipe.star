# Clang and LLD with a profile's sysroot. docs/clang.md lists the origin of each component.

load("../common.star", "get_abi_flags", "get_machine_options", "get_sysroot_path", "program_aliases")
load("../integration/recipe.star", "integration")
load("../metadata.star", "profile_file")
load("../musl/recipe.star", "musl_headers", "musl_library")
load("programs.star", "NOTICES", "launcher", "programs")
load("runtimes.star", "llvm_runtime", RUNTIME_NOTICE = "NOTICE")

_TOOLS = ["clang", "clang++", "ld.lld", "ar", "ranlib", "nm", "objcopy", "strip", "readelf", "size", "strings"]

# Clang's option for GCC's --with-NAME is -mNAME, with these exceptions.
_OPTION_NAMES = {"float": "float-abi"}

def define_stages(profile: struct, gcc: struct) -> struct:
    has_back_end = profile.recipe_data["architecture"].get("clang", True)
    if not has_back_end or profile.host or profile.libc not in ["glibc", "musl"]:
        return struct()
    sysroot_path = get_sysroot_path(profile)

    # Only GCC can build glibc, so Clang uses GCC's sysroot and runtime libraries.
    if profile.libc == "glibc":
        parts = [gcc.device_runtime or gcc.gcc_runtime, (sysroot_path, gcc.sysroot), gcc.sources["gcc"].notice]
        return struct(clang = _toolchain(profile, parts + gcc.sysroot_notices))

    # With musl, Clang builds every library, and no GCC is built.
    if "libc" not in gcc.sources:
        return struct()
    musl_source = gcc.sources["libc"].patched
    tools = [programs, _driver(profile, get_abi_flags(profile), is_static = False)]
    builtins = llvm_runtime(profile, "builtins", tools, [gcc.linux_headers, musl_headers(profile, musl_source)])
    libc = musl_library(profile, musl_source, tools + [builtins], "clang")
    runtime = llvm_runtime(profile, "libraries", tools + [builtins], [gcc.linux_headers, libc])
    parts = [builtins, RUNTIME_NOTICE] + [(sysroot_path, part) for part in [gcc.linux_headers, libc, runtime]]
    return struct(
        clang_builtins = builtins,
        clang_libc = libc,
        clang_runtime = runtime,
        clang = _toolchain(profile, parts + gcc.sysroot_notices),
    )

def _toolchain(profile: struct, target_parts: list) -> Stage:
    driver = _driver(profile, profile.cflags + profile.ldflags, profile.static)
    metadata = [profile_file(profile, "clang"), integration(profile, "clang")]
    parts = [programs, driver] + metadata + target_parts + program_aliases(profile, [driver]) + NOTICES
    return merge(profile.name + "-clang", parts, needs_only = [])

def _driver(profile: struct, flags: list[str], is_static: bool) -> Stage:
    return derivation(
        name = "clang-driver",
        srcs = {"launcher": launcher, "settings": _configuration_files(profile, flags, is_static)},
        env = {"TARGET": profile.triple, "TOOLS": " ".join(_TOOLS)},
        script = read("driver.sh"),
    )

def _configuration_files(profile: struct, flags: list[str], is_static: bool) -> Stage:
    """Clang expands <CFGDIR> to the directory of the configuration file."""
    root = "<CFGDIR>/../.."
    lines = [
        "--target=" + profile.triple,
        "--sysroot=%s/%s" % (root, get_sysroot_path(profile)),
        "-resource-dir=%s/lib/clang" % root,
        "-fuse-ld=lld",
        "--ld-path=%s/bin/%s-ld.lld" % (root, profile.triple),
    ]
    if profile.libc == "glibc":
        lines.append("--gcc-toolchain=" + root)
    else:
        lines += ["--rtlib=compiler-rt", "--unwindlib=libunwind", "-stdlib=libc++"]
    lines += ["-m%s=%s" % (_OPTION_NAMES.get(name, name), value) for name, value in get_machine_options(profile)]
    lines += ['"%s"' % flag.replace("\\", "\\\\").replace('"', '\\"') for flag in flags]
    texts = {profile.triple + ".cfg": "\n".join(lines) + "\n"}
    if is_static:
        texts[profile.triple + ".static.cfg"] = "-static\n"
    return files("clang-settings", texts)

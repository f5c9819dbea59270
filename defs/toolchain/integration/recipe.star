# The files that configure build systems for a toolchain, and the variables that `tcstore env` and `tcstore run` set.

load("../common.star", "get_multiarch")
load("rust.star", "get_cc_crate_flags", "select_rust_target")

_CMAKE_TEMPLATE = read("toolchain.cmake")
_MESON_TEMPLATE = read("meson.ini")
_ENV_TEMPLATE = read("env.sh")
_PKG_CONFIG_TEMPLATE = read("pkg-config.sh")
_CC_CRATE_TEMPLATE = read("wrappers/cc-rs.sh")
_RUST_LINKER_TEMPLATE = read("wrappers/rust-linker.sh")
_WRAPPER_PRELUDE = read("wrappers/common.sh")

# Each wrapper has its own directory, which is added to PATH only if the wrapped tool is installed.
_WRAPPED_TOOLS = {"cmake": "cmake.sh", "gmake": "make.sh", "make": "make.sh", "ninja": "ninja.sh"}

# These are outside bin/, so that every program in bin/ has a target prefix.
_HELPER_PROGRAMS = {
    "share/tcstore/bin/meson": _WRAPPER_PRELUDE + read("wrappers/meson.sh"),
    "share/tcstore/bin/build-pkg-config": read("build-pkg-config.sh"),
} | {
    "share/tcstore/wrappers/%s/%s" % (tool, tool): _WRAPPER_PRELUDE + read("wrappers/" + script)
    for tool, script in _WRAPPED_TOOLS.items()
}

# The C and C++ drivers of each compiler, without the triple.
_DRIVERS = {"gcc": ("gcc", "g++"), "clang": ("clang", "clang++"), "tcc": ("tcc", "")}

_CMAKE_SYSTEMS = {"linux": "Linux", "windows": "Windows"}

# The architectures whose CPU family has another name in Meson.
_MESON_FAMILIES = {"aarch64_be": "aarch64", "armeb": "arm", "i686": "x86", "mipsel": "mips", "powerpc64le": "ppc64"}

def _fill_template(template: str, fields: dict) -> str:
    for placeholder, value in fields.items():
        template = template.replace(placeholder, value)
    return template

def _format_pkg_config_path(target: struct, sysroot: str) -> str:
    """The search path for .pc files in any layout of `sysroot`, in the order of the target's own pkg-config."""
    directories = ["usr/lib", "usr/share"]
    if target.os == "linux":
        multiarch_directory = "lib/" + get_multiarch(target)
        libraries = [multiarch_directory, "lib%d" % target.bits, "lib", "share"]
        directories = [prefix + directory for prefix in ["usr/local/", "usr/"] for directory in libraries]
    return ":".join(["%s/%s/pkgconfig" % (sysroot, directory) for directory in directories])

def _configure_cargo(target: struct, cc: str, cxx: str) -> struct:
    """Returns Cargo's `variables`, and the wrapper `programs` that they name.

    Cargo rebuilds when the linker path or a variable that a build script reads changes, so these include the
    toolchain's path.
    """
    rust_target = select_rust_target(target)
    if not rust_target:
        # Without a target, Cargo would build for the build machine and compile C dependencies with the cross compiler.
        # This name makes it fail, unless the user passes --target.
        return struct(variables = {"CARGO_BUILD_TARGET": "no-rust-target-matches-profile-" + target.name}, programs = {})

    suffix = rust_target.replace("-", "_").replace(".", "_")
    variables = {"CARGO_BUILD_TARGET": rust_target, "AR_" + suffix: target.triple + "-ar"}
    programs = {}
    baseline_flags = " ".join(get_cc_crate_flags(rust_target))
    for prefix, driver in [("CC_", cc), ("CXX_", cxx)]:
        command = driver
        if baseline_flags and driver.endswith(("-gcc", "-g++")):
            command = "cc-rs-" + driver
            fields = {"@BASELINE_FLAGS@": baseline_flags, "@COMPILER@": driver}
            programs["share/tcstore/bin/" + command] = _fill_template(_CC_CRATE_TEMPLATE, fields)
        variables[prefix + suffix] = command + " -DTCSTORE_TOOLCHAIN_{root_id}"

    linker_variable = "CARGO_TARGET_%s_LINKER" % suffix.upper()
    if rust_target == "x86_64-unknown-linux-gnu":
        # rustc infers the linker flavour from the end of this name.
        linker = "share/tcstore/bin/rust-linker-" + cc
        programs[linker] = _fill_template(_RUST_LINKER_TEMPLATE, {"@RUST_TARGET@": rust_target, "@COMPILER@": cc})
        variables[linker_variable] = "{root}/" + linker
    elif target.os in ["linux", "windows"]:
        # Other targets keep rust-lld, which links firmware with the crate's startup code.
        variables[linker_variable] = "{root}/bin/" + cc
    return struct(variables = variables, programs = programs)

def _define_variables(target: struct, cc: str, cxx: str, build_triple: str) -> dict:
    """Programs are named without a directory, because makefiles split paths at spaces. None unsets a variable.

    `{root}` expands to the toolchain's directory, and `{root_id}` to the same path as a C identifier.
    """
    prefix = target.triple + "-"
    sysroot = "{root}/%s/sysroot" % target.triple
    return {
        # The wrappers and toolchain.cmake compare a build directory's toolchain with this one.
        "TCSTORE_TOOLCHAIN": "{root}",
        "CC": cc,
        "CXX": cxx,
        "AR": prefix + "ar",
        "AS": prefix + "as",
        "LD": prefix + "ld",
        "NM": prefix + "nm",
        "OBJCOPY": prefix + "objcopy",
        "OBJDUMP": prefix + "objdump",
        "RANLIB": prefix + "ranlib",
        "STRIP": prefix + "strip",

        # Tools for the build machine. Autoconf and Meson read *_FOR_BUILD, and Rust crates read HOST_*.
        "CC_FOR_BUILD": "cc",
        "CXX_FOR_BUILD": "c++",
        "AR_FOR_BUILD": "ar",
        "PKG_CONFIG_FOR_BUILD": "build-pkg-config",
        "HOST_CC": "cc",
        "HOST_CXX": "c++",
        "HOST_AR": "ar",
        "HOST_RANLIB": "ranlib",
        "HOST_PKG_CONFIG": "build-pkg-config",
        "HOST_CMAKE_TOOLCHAIN_FILE": "",

        # The defaults of configure's --host and --build. CONFIG_SITE is not used, because configure splits it at spaces.
        # Without build_alias, configure assumes a native build if binfmt_misc can run the target's programs.
        "host_alias": target.triple,
        "build_alias": build_triple,

        # By default ccache identifies a compiler by size and mtime, which are equal for variants of a profile.
        "CCACHE_COMPILERCHECK": "%compiler% -v",

        # Linux, BusyBox and U-Boot.
        "ARCH": target.kernel_arch or None,
        "CROSS_COMPILE": prefix,
        "CMAKE_TOOLCHAIN_FILE": "{root}/share/tcstore/toolchain.cmake",
        "PKG_CONFIG": prefix + "pkg-config",
        "PKG_CONFIG_SYSROOT_DIR": sysroot,
        "PKG_CONFIG_LIBDIR": _format_pkg_config_path(target, sysroot),
        "PKG_CONFIG_FDO_SYSROOT_RULES": "1",
        "PKG_CONFIG_PATH": None,
    }

def _format_shell_assignments(variables: dict) -> str:
    """Values consist of validated names and fixed text, so they need no escaping."""
    lines = ["unset " + name if value == None else 'export %s="%s"' % (name, value) for name, value in variables.items()]
    script = "\n".join(lines + ["unset tcstore_root_id", ""])
    return _fill_template(script, {"{root}": "$TOOLCHAIN", "{root_id}": "$tcstore_root_id"})

def integration(target: struct, compiler: str) -> Stage:
    """Returns the files to merge into a toolchain. `compiler` is "gcc", "clang" or "tcc"."""
    c_driver, cxx_driver = _DRIVERS[compiler]
    cc = "%s-%s" % (target.triple, c_driver)

    # If CXX were unset, a build would use the build machine's C++ compiler.
    cxx = "%s-%s" % (target.triple, cxx_driver) if cxx_driver and "c++" in target.languages else "false"
    host = profile(target.host) if target.host else {"os": "linux", "triple": "x86_64-pc-linux-gnu"}
    cargo = _configure_cargo(target, cc, cxx)
    variables = _define_variables(target, cc, cxx, host["triple"]) | cargo.variables
    environment = {
        "path": ["share/tcstore/bin", "bin"],
        "wrappers": {tool: "share/tcstore/wrappers/" + tool for tool in _WRAPPED_TOOLS},
        "variables": variables,
    }
    fields = {
        "@CC@": cc,
        "@CXX@": cxx,
        "@TRIPLE@": target.triple,
        "@ARCH@": target.arch,
        "@EXE@": ".exe" if host["os"] == "windows" else "",
        "@CMAKE_SYSTEM@": _CMAKE_SYSTEMS.get(target.os, "Generic"),
        "@MULTIARCH@": get_multiarch(target),
        "@PKG_CONFIG_PATH@": _format_pkg_config_path(target, "$sysroot"),
        "@OS@": target.os,
        "@FAMILY@": _MESON_FAMILIES.get(target.arch, target.arch),
        "@ENDIAN@": target.endian,
        "@WRAPPED_TOOLS@": " ".join(sorted(_WRAPPED_TOOLS)),
    }
    return files(
        "integration",
        {
            "share/tcstore/env.json": json.encode(environment) + "\n",
            "share/tcstore/env.sh": _fill_template(_ENV_TEMPLATE, fields) + _format_shell_assignments(variables),
            "share/tcstore/toolchain.cmake": _fill_template(_CMAKE_TEMPLATE, fields),
            "share/tcstore/meson.ini": _fill_template(_MESON_TEMPLATE, fields),
        },
        programs = _HELPER_PROGRAMS | cargo.programs | {"bin/%s-pkg-config" % target.triple: _fill_template(_PKG_CONFIG_TEMPLATE, fields)},
    )

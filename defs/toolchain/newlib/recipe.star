load("../common.star", "get_base_env", "get_configure_env")

# System calls come from libgloss or the application, and an RTOS can supply locks.
_COMMON_FLAGS = ["--disable-newlib-supplied-syscalls", "--enable-newlib-retargetable-locking", "--enable-newlib-reent-check-verify"]

# All of C99's printf, multibyte text, and destructors at exit.
_FULL_FLAGS = [
    "--enable-newlib-io-long-long",
    "--enable-newlib-io-c99-formats",
    "--enable-newlib-mb",
    "--enable-newlib-register-fini",
]

# The options that newlib's README lists for the smallest code.
_NANO_FLAGS = [
    "--enable-lite-exit",
    "--enable-newlib-nano-malloc",
    "--enable-newlib-nano-formatted-io",
    "--enable-newlib-reent-small",
    "--enable-newlib-global-atexit",
    "--disable-newlib-fvwrite-in-streamio",
    "--disable-newlib-fseek-optimization",
    "--disable-newlib-wide-orient",
    "--disable-newlib-unbuf-stream-opt",
]

def _headers(profile: struct, source: Stage, _system_headers: list[Stage]) -> Stage:
    return derivation(name = "libc-headers", srcs = {"newlib": source}, env = get_base_env(profile), script = read("libc-headers.sh"))

def _library(name: str, profile: struct, source: Stage, tools: list[Stage], flags: list[str], optimisation: str) -> Stage:
    return derivation(
        name = name,
        srcs = {"newlib": source},
        tools = tools,
        env = get_base_env(profile) | get_configure_env(profile, "libc", _COMMON_FLAGS + flags) | {"OPTIMISE": optimisation},
        script = read("build.sh") + read(name + ".sh"),
    )

def _libraries(profile: struct, source: Stage, tools: list[Stage], _system_headers: list[Stage]) -> dict[str, Stage]:
    return {
        "libc": _library("libc", profile, source, tools, _FULL_FLAGS, "-O2"),
        "libc_nano": _library("libc-nano", profile, source, tools, _NANO_FLAGS, "-Os"),
    }

LIBC = struct(headers = _headers, libraries = _libraries, extras = None, links_libgcc = False)

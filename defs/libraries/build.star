# Cross-builds a library into a tree that can be merged into its toolchain: TRIPLE/sysroot/usr and the licence notice.

load("//seed.star", "layer")
load("//toolchain/metadata.star", "notice")
load("//toolchain/sources.star", "redact_url")

_BUILD = read("build.sh")

# Each build system's script, and the seed layers that it needs in addition to pkg-config.
AUTOTOOLS = struct(script = read("autotools.sh"), layers = [])
CMAKE = struct(script = read("cmake.sh"), layers = ["cmake"])
MESON = struct(script = read("meson.sh"), layers = ["meson"])

_PKG_CONFIG = layer("pkg-config")

def package(name: str, version: str, license: str, url: str, sha256: str, source: Stage, texts: list[str], **notice_arguments) -> struct:
    """Returns the target-independent description of a library."""
    return struct(name = name, source = source, notice = notice(name, version, license, url, sha256, source, texts, **notice_arguments))

def build(
        target: struct,
        toolchain: Stage,
        package: struct,
        system: struct,
        deps: list[Stage] = [],
        flags: list[str] = [],
        seed: list[Stage] = []) -> Stage:
    return derivation(
        name = package.name,
        srcs = {"source": package.source, "notice": package.notice},
        seed = [_PKG_CONFIG] + [layer(name) for name in system.layers] + seed,
        tools = [toolchain] + deps,
        refs = deps,
        env = {
            "TARGET": target.triple,
            # Bare metal has no dynamic loader, and a Windows program would have to ship the DLL.
            "SHARED": "yes" if target.os == "linux" and not target.static else "no",
            "FLAGS": "\n".join(flags),
        },
        script = _BUILD + system.script + "make_relocatable\n",
    )

def library(
        system: struct,
        cross: struct,
        *,
        name: str,
        version: str,
        license: str,
        texts: list[str],
        url: str = "",
        sha256: str = "",
        source: Stage | None = None,
        compiler: str = "gcc",
        deps: list[Stage] = [],
        flags: list[str] = [],
        seed: list[Stage] = []) -> Stage:
    """Combines `package` and `build`, for users' recipes."""
    if not source and not (url and sha256):
        fail("`%s` needs `url` and `sha256`, or `source`" % name)
    source = source or unpack(fetch([url], sha256), name = name + "-source")
    library_package = package(name, version, license, redact_url(url) if url else "NOASSERTION", sha256, source, texts)
    toolchain = getattr(cross, "build_" + compiler if cross.profile.host else compiler)
    return build(cross.profile, toolchain, library_package, system, deps, flags, seed)

# A toolchain's metadata: its profile, its components and their licences.

load("//seed.star", "packages")
load("identifiers.star", "find_cpe", "format_debian_purl")

# The keys of a profile that only recipes read. `sysroot` is a path of the machine that evaluates them.
_RECIPE_ONLY_KEYS = ["configure", "options", "patches", "recipe_data", "sources", "sysroot"]

_NOTICE_SCRIPT = read("notice.sh")

def profile_file(profile: struct, compiler: str) -> Stage:
    settings = {key: getattr(profile, key) for key in dir(profile) if key not in _RECIPE_ONLY_KEYS}
    return files("profile", {"share/tcstore/profile.json": json.encode(settings | {"compiler": compiler, "has_device_sysroot": bool(profile.distribution or profile.sysroot)}) + "\n"})

def notice(
        name: str,
        version: str,
        license: str,
        url: str,
        sha256: str,
        source: Stage,
        texts: list[str],
        *,
        purl: str = "",
        cpe: str = "",
        applied_patches: Stage | None = None) -> Stage:
    """A component's licence files and its entry in the SBOM.

    `license` is an SPDX expression, and `texts` are the paths of the licence files in `source`. By default, `cpe` comes
    from identifiers.star, and `tcstore export` derives `purl`. The patches are the lines of `applied_patches`/patches.txt.
    """
    component = {"name": name, "version": version, "license": license, "url": url, "sha256": sha256}
    identifiers = {"purl": purl, "cpe": cpe or find_cpe(name, version)}
    component |= {key: value for key, value in identifiers.items() if value}
    return derivation(
        name = name + "-notice",
        srcs = {"source": source} | ({"applied": applied_patches} if applied_patches else {}),
        env = {"NAME": name, "COMPONENT": json.encode(component), "LICENSE_FILES": "\n".join(texts)},
        script = _NOTICE_SCRIPT,
    )

def format_snapshot_url(snapshot: str, path: str) -> str:
    return "https://snapshot.debian.org/archive/debian/%s/%s" % (snapshot, path)

def debian_notice(name: str, license: str, package: dict[str, str], copyright_package: dict[str, str]) -> Stage:
    """The notice of a binary package of the seed. `copyright_package` contains its copyright file."""
    copyright_path = "usr/share/doc/%s/copyright" % copyright_package["package"]
    source = unpack(debian_file(**copyright_package), name = name + "-copyright", drop = "", only = [copyright_path])
    url = format_snapshot_url(package["snapshot"], package["path"])
    version = package["path"].split("_")[1]
    purl = format_debian_purl(package["suite"], package["path"])
    return notice(name, version, license, url, package["sha256"], source, [copyright_path], purl = purl)

_DEFAULT_PACKAGES = packages("default")
_NUMERICS_PACKAGES = packages("numerics")

# The libraries that a toolchain's static programs are linked with.
HOST_LIBC_NOTICE = debian_notice("host-glibc", "LGPL-2.1-or-later", _DEFAULT_PACKAGES["libc6-dev"], _DEFAULT_PACKAGES["libc6"])
HOST_NOTICES = [
    HOST_LIBC_NOTICE,
    debian_notice("host-libstdcxx", "GPL-3.0-or-later WITH GCC-exception-3.1", _DEFAULT_PACKAGES["libstdc++-12-dev"], _DEFAULT_PACKAGES["gcc-12-base"]),
    debian_notice("gmp", "LGPL-3.0-or-later OR GPL-2.0-or-later", _NUMERICS_PACKAGES["libgmp-dev"], _DEFAULT_PACKAGES["libgmp10"]),
    debian_notice("mpfr", "LGPL-3.0-or-later", _NUMERICS_PACKAGES["libmpfr-dev"], _DEFAULT_PACKAGES["libmpfr6"]),
    debian_notice("mpc", "LGPL-3.0-or-later", _NUMERICS_PACKAGES["libmpc-dev"], _DEFAULT_PACKAGES["libmpc3"]),
    debian_notice("zstd", "BSD-3-Clause OR GPL-2.0-only", packages("zstd")["libzstd-dev"], _DEFAULT_PACKAGES["libzstd1"]),
]

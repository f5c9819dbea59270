# The seed: Debian packages that are pinned in seed/locks/ and unpacked without running their maintainer scripts.
# Every stage has `default` mounted at /usr. `seed = [...]` merges more layers into it.

def packages(name: str) -> dict[str, dict[str, str]]:
    """Returns the arguments of `debian_file` for each package of a layer."""
    return {arguments["package"]: arguments for arguments in locked_layer(name)}

def layer(name: str, only: list[str] = [], exclude: list[str] = []) -> Stage:
    """Returns a layer of seed/layers.txt. Lock files are read on demand, so unused layers cost nothing."""
    archives = [debian_file(**package) for package in packages(name).values()]
    unused = ["etc", "var", "share/{doc,info,lintian,locale,man}"]

    # Dropping `usr` also merges /bin and /lib into it.
    return unpack(archives, name = "debian-" + name, drop = "usr", only = only, exclude = unused + exclude)

default = merge("seed", [
    layer("default", exclude = ["bin/arch", "bin/uname"]),
    files(
        "seed-extras",
        # The real programs would expose the host's kernel version to builds.
        programs = {"bin/uname": read("seed/uname.sh"), "bin/arch": "#!/bin/sh\nexec uname -m\n"},
        # The symlinks that update-alternatives would create.
        links = {"bin/awk": "gawk", "bin/cc": "gcc", "bin/c++": "g++"},
    ),
])

clang = merge("seed-clang", [
    layer("clang"),
    files("clang-links", links = {"bin/clang": "clang-19", "bin/clang++": "clang++-19", "bin/ld.lld": "ld.lld-19"}),
])

python = layer("python")

# bison, flex and m4.
parsers = layer("parsers")

# GMP, MPFR and MPC, for `host`. Static only, so that nothing can link dynamically to the seed's copies.
numerics = layer("numerics", exclude = ["**/*.so"])

# For `host` as well.
zstd = layer("zstd", exclude = ["**/*.so"])

# The public API for users' recipes.

load("//libraries/build.star", "AUTOTOOLS", "CMAKE", "MESON", "library")
load("//toolchain/common.star", "load_profile")
load("//toolchain/cross.star", "define_stages")

def cross(name: str) -> struct:
    """The stages under pkgs/cross/NAME/, with `_` for `-`, plus the `profile` and its `triple`."""
    target = load_profile(name)
    fields = {stage_name.replace("-", "_"): stage for stage_name, stage in define_stages(name).items()}
    return struct(triple = target.triple, profile = target, **fields)

# docs/libraries.md lists the arguments of the next three functions.

def autotools_library(cross: struct, **arguments) -> Stage:
    return library(AUTOTOOLS, cross, **arguments)

def cmake_library(cross: struct, **arguments) -> Stage:
    return library(CMAKE, cross, **arguments)

def meson_library(cross: struct, **arguments) -> Stage:
    return library(MESON, cross, **arguments)

def extend(toolchain: Stage, libraries: list[Stage], name: str = "toolchain") -> Stage:
    """`toolchain` with `libraries` and their dependencies in its sysroot."""
    return merge(name, [toolchain], with_refs = libraries)

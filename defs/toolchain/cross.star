# The stages of a profile: pkgs/cross/NAME/*.

load("common.star", "load_profile", "to_dict")
load("gnu.star", "gcc_toolchain")

# The families of stages that follow GCC's. Each file has `define_stages(profile, gcc)`, where `gcc` is the result of
# `gcc_toolchain`. It returns a struct, and each field that is a stage becomes an attribute, with `-` for `_`.
# A lookup evaluates the files in order and stops at the first match, so the most expensive is last.
_FAMILIES = ["//emulators.star", "//libraries/shipped.star", "tcc/linux.star", "uefi/recipe.star", "clang/recipe.star"]

def define_stages(profile_name: str, until: str | None = None) -> dict[str, Stage]:
    """The profile's stages by name. With `until`, the families after the one that has that stage are not evaluated."""
    profile = load_profile(profile_name)
    host_gcc = gcc_toolchain(load_profile(profile.host)) if profile.host else None
    gcc = gcc_toolchain(profile, host_gcc)
    stages = _register_stages(profile_name, gcc)
    if host_gcc:
        # A stage keeps its first attribute, so one that both toolchains share is named after the requested profile.
        _register_stages(profile.host, host_gcc)
    for path in _FAMILIES:
        if until in stages:
            break
        family = load_value(path, "define_stages")(profile, gcc)
        stages |= _register_stages(profile_name, family)
    return stages

def find_stage(profile_name: str, stage_name: str) -> Stage | None:
    return define_stages(profile_name, until = stage_name).get(stage_name)

def list_stage_names(profile_name: str) -> list[str]:
    return define_stages(profile_name).keys()

def _register_stages(profile_name: str, family: struct) -> dict[str, Stage]:
    """Gives each stage of `family` its attribute, which messages use, and returns the stages by name."""
    stages = {field.replace("_", "-"): value for field, value in to_dict(family).items() if type(value) == "Stage"}
    set_attributes("pkgs/cross/" + profile_name, stages)
    return stages

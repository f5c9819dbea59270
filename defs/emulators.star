# The pinned QEMU for a profile, as a layer of the seed. `profile` may be a toolchain's profile.json, which has no
# `recipe_data`.

load("seed.star", "layer")

# By `emulator`: the layer that has its system emulator.
_SYSTEM_LAYERS = {"arm": "qemu-arm", "aarch64": "qemu-arm", "x86_64": "qemu-x86"}

def user_emulator(profile: struct) -> Stage:
    """bin/qemu-X-static, which also runs outside the sandbox."""
    return layer("qemu-user", only = ["bin/qemu-%s-static" % profile.emulator])

def system_emulator(profile: struct) -> Stage:
    """bin/qemu-system-X, and the libraries that it needs besides the seed's."""
    return layer(_SYSTEM_LAYERS[profile.emulator])

def emulator(profile: struct) -> Stage:
    return user_emulator(profile) if profile.os == "linux" else system_emulator(profile)

def has_emulator(profile: struct) -> bool:
    if profile.os == "linux":
        return bool(profile.emulator)
    return bool(profile.board) and profile.emulator in _SYSTEM_LAYERS

def define_stages(profile: struct, _gcc: struct) -> struct:
    return struct(emulator = emulator(profile) if has_emulator(profile) else None)

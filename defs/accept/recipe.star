# The stage that `tcstore test` builds. It runs the acceptance checks on a toolchain and writes a report.

load("//emulators.star", "emulator", "has_emulator")
load("//seed.star", "layer")
load("//toolchain/cross.star", "find_stage")

def test(toolchain: Stage, settings: dict) -> Stage:
    """`settings` is the toolchain's share/tcstore/profile.json."""
    target = struct(**settings)
    if target.host:
        toolchain = _wrap_with_emulator(toolchain, struct(**profile(target.host)))
    if target.os == "windows":
        return _define_checks(toolchain, target, "windows", [layer("wine")])
    if not has_emulator(target):
        fail("the profile `%s` has no QEMU for running its programs: set `emulator`, and for bare metal `board`" % target.name)
    if target.os == "uefi":
        srcs = {"firmware": find_stage(target.name, "firmware"), "hello.c": local("//toolchain/uefi/hello.c")}
        return _define_checks(toolchain, target, "uefi", [emulator(target)], srcs)
    has_early_configuration = target.compiler == "gcc" and not find_stage(target.name, "libc-stubs")
    early_headers = find_stage(target.name, "libc-headers") if has_early_configuration else None
    srcs = {"early-headers": early_headers} if early_headers else {}
    if target.host:
        srcs["ordinary"] = find_stage(target.name, "build-gcc")
    return _define_checks(toolchain, target, target.compiler, [emulator(target)], srcs)

def _wrap_with_emulator(toolchain: Stage, host: struct) -> Stage:
    """Returns a copy of a Canadian cross toolchain whose programs run under QEMU."""
    return derivation(
        name = "emulated",
        srcs = {"toolchain": toolchain},
        seed = [emulator(host)],
        env = {"EMULATOR": "qemu-%s-static" % host.emulator},
        script = read("emulated.sh"),
        strip = False,
    )

def _format_value(value) -> str:
    return " ".join(value) if type(value) == "list" else str(value)

def _define_checks(toolchain: Stage, target: struct, script: str, seed: list[Stage], srcs: dict[str, Stage] = {}) -> Stage:
    """Runs checks/SCRIPT.sh, with each profile key in a variable PROFILE_KEY."""
    return derivation(
        name = target.name + "-test",
        # Not in `tools`: the toolchain must work from any directory, without being on PATH.
        srcs = srcs | {"toolchain": toolchain, "checks": local("checks"), "programs": local("programs")},
        seed = seed,
        env = {"PROFILE_" + key.upper(): _format_value(getattr(target, key)) for key in dir(target)},
        script = ". /src/checks/%s.sh" % script,
        strip = False,
    )

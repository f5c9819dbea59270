# Selects the Rust target for a profile. A target is compatible if it has the profile's libc, endianness and float ABI,
# and its baseline CPU is no newer than the profile's. The baselines are the `cpu` and `features` fields of
# `rustc -Zunstable-options --print target-spec-json`. Each function returns "" if no target is compatible.

# GCC's -mcpu and -march names for each M-profile target.
_ARM_M_PROFILES = {
    "thumbv6m": ["armv6-m", "armv6s-m", "cortex-m0", "cortex-m0plus", "cortex-m1"],
    "thumbv7m": ["armv7-m", "cortex-m3"],
    "thumbv7em": ["armv7e-m", "cortex-m4", "cortex-m7"],
    "thumbv8m.base": ["armv8-m.base", "cortex-m23"],
    "thumbv8m.main": ["armv8-m.main", "armv8.1-m.main", "cortex-m33", "cortex-m35p", "cortex-m52", "cortex-m55", "cortex-m85"],
}

# Prefixes of GCC's names for the other Arm architectures. The first match applies.
_ARM_ARCHITECTURES = [
    ("armv7", ("armv7ve", "cortex-a", "cortex-x", "neoverse-", "generic-armv7-a", "marvell-pj4", "exynos-m1", "xgene1")),
    ("arm", ("armv6", "arm11", "mpcore")),
    ("armv5te", ("armv5te", "arm9e", "arm926", "arm946", "arm966", "arm968", "arm10e", "arm1020e", "arm1022e", "arm1026", "xscale", "iwmmxt", "fa606te", "fa626te", "fa726te", "fmp626")),
    ("armv4t", ("armv4t", "armv5t", "arm7tdmi", "arm710t", "arm720t", "arm740t", "arm9", "arm10tdmi", "arm1020t", "ep9312")),
]

# Every 32-bit x86 CPU that is in neither list has SSE2.
_X86_BEFORE_PENTIUM = ["i386", "i486", "c3", "lakemont", "samuel-2", "winchip-c6", "winchip2"]
_X86_WITHOUT_SSE2 = [
    "i586", "i686", "pentium", "pentium-mmx", "pentiumpro", "pentium2", "pentium3", "pentium3m", "k6", "k6-2", "k6-3",
    "athlon", "athlon-tbird", "athlon-4", "athlon-xp", "athlon-mp", "geode", "c3-2", "nehemiah",
]

# Prefixes of the MIPS CPUs that execute MIPS32 release 2. Release 6 removed instructions.
_MIPS32R2_PREFIXES = (
    "mips32r2", "mips32r3", "mips32r5", "mips64r2", "mips64r3", "mips64r5", "4ke", "4ksd", "m4k", "m14k", "24k", "34k",
    "74k", "1004k", "interaptiv", "p5600", "m510", "octeon",
)

# The extensions and ABI of each RISC-V target, by architecture and OS. The first match applies.
_RISCV_TARGETS = {
    ("riscv32", "linux"): [("gc", "ilp32d")],
    ("riscv32", "none"): [("imafc", "ilp32f"), ("imac", "ilp32"), ("imc", "ilp32"), ("im", "ilp32"), ("i", "ilp32")],
    ("riscv64", "linux"): [("gc", "lp64d")],
    ("riscv64", "none"): [("gc", "lp64d"), ("imac", "lp64"), ("im", "lp64")],
}

# Flags that change the ABI or remove a feature that every Rust target of the architecture requires.
_INCOMPATIBLE_FLAGS = {
    "aarch64": ["-mbig-endian"],
    "aarch64_be": ["-mlittle-endian"],
    "arm": ["-mbig-endian"],
    "i686": ["-msoft-float", "-mno-80387", "-mno-fp-ret-in-387", "-mgeneral-regs-only", "-m64"],
    "mips": ["-msingle-float", "-mnan=2008"],
    "mipsel": ["-msingle-float", "-mnan=2008"],
    "powerpc64le": ["-msoft-float", "-mno-vsx", "-mno-altivec", "-mno-power8-vector"],
    "x86_64": ["-msoft-float", "-mno-sse", "-mno-sse2", "-mgeneral-regs-only", "-m32", "-mx32"],
}

def _get_option(target: struct, prefixes: list[str], default: str) -> str:
    """Returns the value of the last flag in `cflags` that has one of `prefixes`, or else `default`."""
    values = [flag.removeprefix(prefix) for flag in target.cflags for prefix in prefixes if flag.startswith(prefix)]
    return values[-1] if values else default

def _get_cpu(target: struct) -> str:
    """Returns the CPU or ISA name with its +extensions. -march takes precedence over -mcpu, as in GCC."""
    return _get_option(target, ["-march="], _get_option(target, ["-mcpu="], target.cpu or target.isa))

def _get_float_abi(target: struct) -> str:
    float_abi = target.float_abi
    for flag in target.cflags:
        if flag.startswith("-mfloat-abi="):
            float_abi = flag.removeprefix("-mfloat-abi=")
        elif flag in ["-msoft-float", "-mhard-float"]:
            float_abi = flag.removeprefix("-m").removesuffix("-float")
    return float_abi

def _format_linux_target(target: struct, architecture: str, abi: str = "") -> str:
    environment = {"glibc": "gnu", "musl": "musl"}.get(target.libc)
    return "%s-unknown-linux-%s%s" % (architecture, environment, abi) if target.os == "linux" and environment else ""

def _select_aarch64_target(target: struct) -> str:
    extensions = _get_cpu(target).split("+")
    has_neon = "nofp" not in extensions and "nosimd" not in extensions and "-mgeneral-regs-only" not in target.cflags
    if _get_option(target, ["-mabi="], "lp64") != "lp64":
        return ""
    if not has_neon:
        # With +nosimd alone, GCC still passes floats in FP registers.
        is_soft_float = "nofp" in extensions or "-mgeneral-regs-only" in target.cflags
        return target.arch + "-unknown-none-softfloat" if target.os == "none" and is_soft_float else ""
    if target.arch == "aarch64" and target.os in ["none", "uefi"]:
        return "aarch64-unknown-" + target.os
    return _format_linux_target(target, target.arch)

def _select_arm_m_target(architecture: str, is_hard_float: bool, fpu: str) -> str:
    if not is_hard_float:
        return architecture + "-none-eabi"

    # Prefixes of the FPUs that include the target's baseline.
    compatible_fpus = {"thumbv7em": ("auto", "fpv4", "fpv5", "vfpv4", "fp-armv8"), "thumbv8m.main": ("auto", "fpv5", "fp-armv8")}
    return architecture + "-none-eabihf" if architecture in compatible_fpus and fpu.startswith(compatible_fpus[architecture]) else ""

def _find_arm_architecture(cpu: str) -> str:
    if cpu.startswith(("armv7", "armv8", "armv9")) and cpu.endswith("-a"):
        return "armv7"
    for architecture, prefixes in _ARM_ARCHITECTURES:
        if cpu.startswith(prefixes):
            return architecture
    return ""

def _select_arm_target(target: struct) -> str:
    # GCC's default for Linux is an ARMv5TE CPU.
    cpu = _get_cpu(target).split("+")[0].removesuffix(".small-multiply") or "armv5te"
    fpu = _get_option(target, ["-mfpu="], target.fpu) or "auto"
    is_hard_float = _get_float_abi(target) == "hard"
    for architecture, cpus in _ARM_M_PROFILES.items():
        if cpu in cpus:
            return _select_arm_m_target(architecture, is_hard_float, fpu) if target.os == "none" else ""

    architecture = _find_arm_architecture(cpu)
    if not architecture or (architecture == "armv4t" and target.libc != "glibc"):
        return ""
    if not is_hard_float:
        return _format_linux_target(target, architecture, "eabi")

    # The hard-float targets need ARMv6 and double precision. armv7 also needs VFPv3.
    if architecture not in ["arm", "armv7"] or "-sp-" in fpu or "xd" in fpu:
        return ""
    return _format_linux_target(target, "arm" if fpu in ["vfp", "vfpv2"] else architecture, "eabihf")

def _select_i686_target(target: struct) -> str:
    # GCC's default is the CPU in the triple.
    cpu = _get_option(target, ["-march="], target.cpu or target.isa) or target.triple.split("-")[0]
    if cpu in _X86_BEFORE_PENTIUM:
        return ""

    # Rust's i686 targets are for the Pentium 4.
    if cpu in _X86_WITHOUT_SSE2 or "-mno-sse" in target.cflags or "-mno-sse2" in target.cflags:
        return _format_linux_target(target, "i586")
    return "i686-pc-windows-gnu" if target.os == "windows" else _format_linux_target(target, "i686")

def _select_mips_target(target: struct) -> str:
    suffix = "el" if target.endian == "little" else ""
    cpu = _get_cpu(target)
    is_soft_float = _get_float_abi(target) == "soft"

    # Rust's musl targets are soft-float, and its glibc targets are hard-float.
    if is_soft_float != (target.libc == "musl") or _get_option(target, ["-mabi="], "32") != "32":
        return ""
    if cpu == "mips32r6" and target.libc == "glibc":
        return _format_linux_target(target, "mipsisa32r6" + suffix)
    return _format_linux_target(target, "mips" + suffix) if cpu.startswith(_MIPS32R2_PREFIXES) else ""

def _select_powerpc64le_target(target: struct) -> str:
    has_power8 = _get_cpu(target) in ["", "powerpc64le", "power8", "power9", "power10", "power11"]
    return _format_linux_target(target, "powerpc64le") if has_power8 else ""

def _select_riscv_target(target: struct) -> str:
    base = target.arch.replace("riscv", "rv")
    isa = _get_option(target, ["-march="], target.isa) or base + "gc"
    if not isa.startswith(base):
        return ""

    # Keep the single-letter extensions. Multi-letter ones start with s, x or z.
    extensions = "".join([part.split("z")[0].split("x")[0].split("s")[0] for part in isa.removeprefix(base).split("_")])
    extensions = extensions.replace("g", "imafd")
    default_abi = ("lp64" if base == "rv64" else "ilp32") + ("d" if "d" in extensions else "")
    abi = _get_option(target, ["-mabi="], target.abi) or default_abi
    for name, required_abi in _RISCV_TARGETS.get((target.arch, target.os), []):
        if abi == required_abi and all([extension in extensions for extension in name.replace("g", "imafd").elems()]):
            return target.arch + name + "-unknown-none-elf" if target.os == "none" else _format_linux_target(target, target.arch + name)
    return ""

def _select_x86_64_target(target: struct) -> str:
    # The Windows target's extra features are requirements of Windows 10. The UEFI target is soft-float, which does not
    # affect calls into the firmware: UEFI has no floating-point parameters.
    return {"windows": "x86_64-pc-windows-gnu", "uefi": "x86_64-unknown-uefi"}.get(target.os) or _format_linux_target(target, "x86_64")

_SELECTORS = {
    "aarch64": _select_aarch64_target,
    "aarch64_be": _select_aarch64_target,
    "arm": _select_arm_target,
    "i686": _select_i686_target,
    "mips": _select_mips_target,
    "mipsel": _select_mips_target,
    "powerpc64le": _select_powerpc64le_target,
    "riscv32": _select_riscv_target,
    "riscv64": _select_riscv_target,
    "x86_64": _select_x86_64_target,
}

def select_rust_target(target: struct) -> str:
    if target.arch not in _SELECTORS:
        return ""
    if any([flag in target.cflags for flag in _INCOMPATIBLE_FLAGS.get(target.arch, [])]):
        return ""
    return _SELECTORS[target.arch](target)

# The CPU, FPU and ABI flags that the `cc` crate passes to GCC (`add_default_flags` in version 1.17), by the first
# component of the Rust target.
_CC_CRATE_FLAGS = {
    "arm": ["-march=armv6", "-mfpu=vfp", "-mfloat-abi=soft"],
    "armv4t": ["-march=armv4t", "-mfloat-abi=soft"],
    "armv5te": ["-march=armv5te", "-mfloat-abi=soft"],
    "armv7": ["-march=armv7-a", "-mfpu=vfpv3-d16"],
    "i586": ["-march=pentium"],
    "i686": ["-march=i686"],
    "riscv32gc": ["-march=rv32gc"],
    "riscv32i": ["-march=rv32i"],
    "riscv32im": ["-march=rv32im"],
    "riscv32imac": ["-march=rv32imac"],
    "riscv32imafc": ["-march=rv32imafc"],
    "riscv32imc": ["-march=rv32imc"],
    "riscv64gc": ["-march=rv64gc", "-mabi=lp64"],
    "riscv64im": ["-march=rv64im"],
    "riscv64imac": ["-march=rv64imac"],
    "thumbv6m": ["-march=armv6s-m"],
    "thumbv7em": ["-march=armv7e-m", "-mfpu=fpv4-sp-d16"],
    "thumbv7m": ["-march=armv7-m"],
    "thumbv8m.base": ["-march=armv8-m.base"],
    "thumbv8m.main": ["-march=armv8-m.main", "-mfpu=fpv5-sp-d16"],
    "x86_64": ["-march=x86-64"],
}

def get_cc_crate_flags(rust_target: str) -> list[str]:
    return _CC_CRATE_FLAGS.get(rust_target.split("-")[0], [])

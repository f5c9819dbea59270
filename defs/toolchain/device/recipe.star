# The sysroot of a profile with `distribution` or `sysroot`. docs/sysroots.md describes its contents.

load("../identifiers.star", "add_upstream_qualifier", "find_cpe")

# By `kernel_arch`: a pattern for the machine that readelf reports. Any machine passes for another architecture.
_ELF_MACHINES = {
    "arm": "ARM",
    "arm64": "AArch64",
    "microblaze": "MicroBlaze",
    "mips": "MIPS",
    "powerpc": "PowerPC",
    "riscv": "RISC-V",
    "x86": "X86-64|80386",
}

_PREPARE_SCRIPT = read("check.sh") + read("../linker-scripts.sh") + read("relocate.sh")

# Distinguishes a package from a source of the toolchain that has the same name.
_COMPONENT_PREFIX = "sysroot-"

def device_sysroot(profile: struct) -> struct:
    """The `full` sysroot, its `notices`, and `base`, which does not depend on the profile's `packages`."""
    if profile.sysroot:
        sysroot = _prepare_sysroot(profile, profile.name + "-sysroot", profile.sysroot)
        return struct(base = sysroot, full = sysroot, notices = [])

    # Each package is a stage, so a change to `packages` decompresses only the new ones.
    packages = locked_packages(profile.name)
    trees = {package.name: unpack(package.file, name = package.name) for package in packages}
    return struct(
        # Its name is in its key, so profiles share it only under a common name.
        base = _prepare_sysroot(profile, "base-sysroot", [trees[package.name] for package in packages if package.is_base]),
        full = _prepare_sysroot(profile, profile.name + "-sysroot", trees.values()),
        notices = [_list_components(packages), _copy_copyright_files(trees)],
    )

def _prepare_sysroot(profile: struct, name: str, source: str | list[Stage]) -> Stage:
    """The script writes only the text files that it changes. Libraries are never copied, stripped or audited."""
    original = sysroot_tree("sysroot-files", source)
    relocated_files = derivation(
        name = "sysroot-check",
        srcs = {"sysroot": original},
        env = {
            "ARCH": profile.arch,
            "BITS": str(profile.bits),
            "ENDIAN": profile.endian,
            "MACHINE_PATTERN": _ELF_MACHINES.get(profile.kernel_arch, "."),
            "FLOAT_ABI": profile.float_abi,
            "ABI": profile.abi,
            "LIBC": profile.libc,
            "LIBC_VERSION": profile.libc_version,
        },
        script = _PREPARE_SCRIPT,
        strip = False,
    )
    return sysroot_tree(name, [original, relocated_files])

def _list_components(packages: list[struct]) -> Stage:
    texts = {}
    for package in packages:
        component = {
            "name": package.name,
            "version": package.version,
            "license": "NOASSERTION",
            "url": package.url,
            "sha256": package.sha256,
            "purl": add_upstream_qualifier(package.purl, package.source),
            "cpe": find_cpe(package.source, package.version) or None,
        }
        texts["share/tcstore/components/%s%s.json" % (_COMPONENT_PREFIX, package.name)] = json.encode(component) + "\n"
    return files("sysroot-components", texts)

def _copy_copyright_files(trees: dict[str, Stage]) -> Stage:
    return derivation(name = "sysroot-licenses", srcs = trees, env = {"PREFIX": _COMPONENT_PREFIX}, script = read("licenses.sh"))

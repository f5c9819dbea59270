"""Builds stub libraries: shared objects that define a library's symbols and contain no code."""

import subprocess
import tempfile
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

from abi import Library, parse_version
from elf import Symbol

# A multiple of every architecture's instruction alignment.
_FUNCTION_SIZE = 4


def _format_definition(label: str, symbol: Symbol) -> list[str]:
    return [
        f"{'.weak' if symbol.is_weak else '.globl'} {label}",
        f".type {label}, {'STT_OBJECT' if symbol.is_object else 'STT_FUNC'}",
        f".size {label}, {symbol.size if symbol.is_object else _FUNCTION_SIZE}",
        f".symver {label}, {symbol.name}{'@@' if symbol.is_default else '@'}{symbol.version}",
        f"{label}:",
    ]


def _format_assembly(library: Library) -> str:
    """Uses only directives, so the text is valid for every architecture."""
    # Aliases must share an address. A copy relocation of `environ` then also moves `__environ`, which libc uses.
    aliases_by_address: dict[int, list[Symbol]] = defaultdict(list)
    for symbol in library.symbols:
        aliases_by_address[symbol.address].append(symbol)

    lines = []
    for group_index, aliases in enumerate(aliases_by_address.values()):
        if aliases[0].is_object:
            section = ".rodata" if aliases[0].is_read_only else ".bss"
            alignment, size = aliases[0].alignment, max(symbol.size for symbol in aliases)
        else:
            section, alignment, size = ".text", _FUNCTION_SIZE, _FUNCTION_SIZE
        lines += [f".pushsection {section}", f".balign {alignment}"]
        for alias_index, symbol in enumerate(aliases):
            lines += _format_definition(f"stub_{group_index}_{alias_index}", symbol)
        lines += [f".skip {size}", ".popsection"]

    linkable_names = {symbol.name for symbol in library.symbols if symbol.is_default}
    for name, message in sorted(library.file.link_warnings.items()):
        if name in linkable_names:
            lines += [f".pushsection .gnu.warning.{name}", ".byte " + ",".join(map(str, message)), ".popsection"]
    return "\n".join(lines) + "\n"


def _format_version_script(library: Library) -> str:
    names_by_version: dict[str, list[str]] = defaultdict(list)
    for symbol in library.symbols:
        names_by_version[symbol.version].append(symbol.name)
    return "".join(
        f"{version} {{ global: {'; '.join(names_by_version[version])}; local: *; }};\n"
        for version in sorted(names_by_version, key=parse_version)
    )


def _link_stub(library: Library, compiler: str, dependencies: list[Path], output_path: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "symbols.s").write_text(_format_assembly(library))
        Path(directory, "versions.map").write_text(_format_version_script(library))
        # A C file makes the compiler emit the attributes of the profile's float ABI.
        Path(directory, "stub.c").write_text('__asm__(".include \\"symbols.s\\"");\n')
        linker_options = f"-Wl,-soname,{library.file.soname},--version-script=versions.map,--no-as-needed"
        command = [compiler, "-shared", "-fPIC", "-nostdinc", "-nostdlib", "-s", linker_options, "stub.c"]
        subprocess.run([*command, *dependencies, "-o", output_path], cwd=directory, check=True)


def build_stubs(libraries: list[Library], compiler: str, output_directory: Path) -> None:
    """Writes a stub for each of `libraries` to `output_directory`, named after its SONAME."""
    output_directory.mkdir()
    libraries_by_soname = {library.file.soname: library for library in libraries}
    dependency_graph = {
        soname: [needed for needed in library.file.needed_sonames if needed in libraries_by_soname]
        for soname, library in libraries_by_soname.items()
    }
    for soname in TopologicalSorter(dependency_graph).static_order():
        dependencies = [output_directory / needed for needed in dependency_graph[soname]]
        _link_stub(libraries_by_soname[soname], compiler, dependencies, output_directory / soname)

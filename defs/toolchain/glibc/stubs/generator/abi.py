"""Computes which symbols each library had in an older glibc release.

glibc's ABI lists say which symbol versions are public. The built libraries supply what the lists omit: binding,
alignment, aliases and default versions.
"""

import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from elf import SharedObject, Symbol, is_elf_file, read_shared_object

Version = tuple[int, ...]


@dataclass(frozen=True)
class Library:
    # The stem of its ABI list, such as "libc" or "ld".
    name: str
    file: SharedObject
    symbols: list[Symbol]


def parse_version(text: str) -> Version:
    """Parses "2.17" or "GLIBC_2.17". MIPS and others also export libgcc's GCC_3.0, which precedes every floor."""
    if text.startswith("GCC_"):
        return (2, 0)
    return tuple(int(part) for part in text.removeprefix("GLIBC_").split("."))


def _format_abi_entry(symbol: Symbol) -> str:
    return f"{symbol.version} {symbol.name} " + (f"D {symbol.size:#x}" if symbol.is_object else "F")


def _select_public_symbols(file: SharedObject, abi_list_paths: list[Path]) -> list[Symbol]:
    """Returns the symbols of the longest ABI list that `file` implements completely.

    Matching by content selects the list for the architecture, byte order and float ABI without a table of them.
    """
    symbols = {_format_abi_entry(symbol): symbol for symbol in file.symbols}
    abi_lists = {path: set(path.read_text().splitlines()) for path in abi_list_paths}
    matching_lists = [entries for entries in abi_lists.values() if entries <= symbols.keys()]
    if not matching_lists:
        path = min(abi_lists, key=lambda path: len(abi_lists[path] ^ symbols.keys()))
        missing_entries = ", ".join(sorted(abi_lists[path] - symbols.keys())[:5])
        sys.exit(f"error: {file.soname} matches no ABI list. The closest is {path}, of which it lacks: {missing_entries}")
    longest_list = max(matching_lists, key=len)
    return [symbols[entry] for entry in sorted(longest_list)]


def load_libraries(sysroot: Path, source: Path) -> list[Library]:
    """Returns the shared libraries in `sysroot` that have an ABI list in the glibc tree `source`."""
    abi_list_paths = sorted((source / "sysdeps/unix/sysv/linux").rglob("*.abilist"))
    libraries = {}
    for path in sorted(sysroot.rglob("*.so.*")):
        name = "ld" if path.name.startswith("ld") else path.name.partition(".so")[0]
        candidates = [abi_list_path for abi_list_path in abi_list_paths if abi_list_path.stem == name]
        if candidates and is_elf_file(path):
            file = read_shared_object(path)
            libraries[name] = Library(name, file, _select_public_symbols(file, candidates))
    return list(libraries.values())


def _move_clock_functions(symbols_by_library: dict[str, list[Symbol]]) -> None:
    """Undoes the move of the original clock_* versions from librt to libc in 2.30. libc has its own since 2.17."""
    for symbol in list(symbols_by_library["libc"]):
        is_clock_function = re.fullmatch(r"clock_(getcpuclockid|getres|[gs]ettime|nanosleep)", symbol.name)
        if is_clock_function and parse_version(symbol.version) < (2, 17):
            symbols_by_library["libc"].remove(symbol)
            symbols_by_library["librt"].append(symbol)


def _restrict_symbols(symbols: list[Symbol], floor: Version) -> list[Symbol]:
    """Drops the versions after `floor`, and makes the newest remaining version of each linkable name its default."""
    # A name without a default version in the base stays unlinkable, because the base's headers do not declare it.
    linkable_names = {symbol.name for symbol in symbols if symbol.is_default}
    if floor < (2, 31):
        # Objects that were compiled with -ffast-math and older headers call these.
        linkable_names |= {symbol.name for symbol in symbols if re.fullmatch(r"__\w+_finite", symbol.name)}
        # These took their arguments by value before 2.31, and the base declares them with pointers.
        linkable_names -= {name for name in linkable_names if name.startswith("totalorder")}

    retained = [symbol for symbol in symbols if parse_version(symbol.version) <= floor]
    retained.sort(key=lambda symbol: parse_version(symbol.version))
    newest_versions = {symbol.name: symbol.version for symbol in retained if symbol.name in linkable_names}
    return [replace(symbol, is_default=newest_versions.get(symbol.name) == symbol.version) for symbol in retained]


def restrict_libraries(libraries: list[Library], floor: Version) -> list[Library]:
    """Returns `libraries` as they were in release `floor`, without those that did not exist."""
    symbols_by_library = {library.name: list(library.symbols) for library in libraries}
    if floor < (2, 30):
        _move_clock_functions(symbols_by_library)
    restricted = [replace(library, symbols=_restrict_symbols(symbols_by_library[library.name], floor)) for library in libraries]
    return [library for library in restricted if library.symbols]

"""Reads ELF files of any architecture through readelf."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

_SECTION = re.compile(
    r"^ *\[ *(?P<index>\d+)\] (?P<name>\S+) +\S+ +\w+ (?P<offset>\w+) (?P<size>\w+) \w+ +(?P<flags>[A-Za-z]*)"
    r" +\d+ +\d+ +(?P<alignment>\d+)$",
    re.MULTILINE,
)
# Some architectures print a bracketed st_other value, such as [VARIANT_PCS], after the visibility.
_VERSIONED_DEFINITION = re.compile(
    r"^ *\d+: (?P<address>\w+) +(?P<size>\w+) (?P<type>\w+) +(?P<binding>\w+) +\w+ +(?:\[.*\] +)?(?P<section>\d+)"
    r" (?P<name>\w+)(?P<separator>@@?)(?P<version>\S+)$",
    re.MULTILINE,
)
_WARNING_PREFIX = ".gnu.warning."


@dataclass(frozen=True)
class Symbol:
    name: str
    version: str
    is_default: bool
    is_weak: bool
    is_object: bool
    is_read_only: bool
    address: int
    size: int
    alignment: int


@dataclass(frozen=True)
class SharedObject:
    soname: str
    needed_sonames: list[str]
    symbols: list[Symbol]
    # By symbol name: the message that ld prints when a program references the symbol.
    link_warnings: dict[str, bytes]


def is_elf_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _run_readelf(path: Path, *options: str) -> str:
    return subprocess.run(["readelf", "--wide", *options, path], check=True, stdout=subprocess.PIPE, text=True).stdout


def _parse_symbol(definition: re.Match[str], section: re.Match[str]) -> Symbol:
    address = int(definition["address"], 16)
    # ELF stores no alignment per symbol. For a copy relocation, ld uses the largest power of two that divides both
    # the address and the section's alignment.
    alignment_bits = address | max(int(section["alignment"]), 1)
    return Symbol(
        name=definition["name"],
        version=definition["version"],
        is_default=definition["separator"] == "@@",
        is_weak=definition["binding"] == "WEAK",
        is_object=definition["type"] == "OBJECT",
        is_read_only="W" not in section["flags"] or section["name"] == ".data.rel.ro",
        address=address,
        size=int(definition["size"], 0),
        alignment=alignment_bits & -alignment_bits,
    )


def read_shared_object(path: Path) -> SharedObject:
    listing = _run_readelf(path, "--section-headers", "--dynamic", "--dyn-syms")
    sections = {section["index"]: section for section in _SECTION.finditer(listing)}
    contents = path.read_bytes()
    link_warnings = {}
    for section in sections.values():
        if section["name"].startswith(_WARNING_PREFIX):
            start = int(section["offset"], 16)
            link_warnings[section["name"].removeprefix(_WARNING_PREFIX)] = contents[start : start + int(section["size"], 16)]
    soname = re.search(r"\(SONAME\).*\[(.*)\]", listing)
    return SharedObject(
        soname=soname[1] if soname else path.name,
        needed_sonames=re.findall(r"\(NEEDED\).*\[(.*)\]", listing),
        symbols=[_parse_symbol(match, sections[match["section"]]) for match in _VERSIONED_DEFINITION.finditer(listing)],
        link_warnings=link_warnings,
    )


def list_undefined_symbols(path: Path) -> set[str]:
    """Returns the names that the object or archive at `path` references without defining them."""
    return set(re.findall(r" UND (\w+)", _run_readelf(path, "--syms")))

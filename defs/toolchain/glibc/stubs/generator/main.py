"""Restricts an installed glibc, in place, to the interfaces of an older release."""

import argparse
import json
import sys
from pathlib import Path

from abi import Library, load_libraries, parse_version, restrict_libraries
from elf import list_undefined_symbols
from headers import restrict_headers
from layout import find_link_directory, install_stubs
from stubs import build_stubs


def collect_linkable_names(libraries: list[Library]) -> set[str]:
    return {symbol.name for library in libraries for symbol in library.symbols if symbol.is_default}


def check_startup_files(link_directory: Path, unavailable_names: set[str]) -> None:
    """Exits if code that is copied into every dynamic program references one of `unavailable_names`."""
    for pattern in ["crt[1in].o", "Scrt1.o", "*_nonshared.a"]:
        for path in sorted(link_directory.glob(pattern)):
            if names := list_undefined_symbols(path) & unavailable_names:
                sys.exit(f"error: {path.name} references symbols newer than libc_version: {', '.join(sorted(names))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", type=json.loads, required=True, help="profile keys, as a JSON object")
    parser.add_argument("--source", type=Path, required=True, help="the source tree of the installed glibc")
    parser.add_argument("--sysroot", type=Path, required=True, help="the installed glibc")
    arguments = parser.parse_args()
    profile, sysroot = arguments.profile, arguments.sysroot
    floor = parse_version(profile["libc_version"])

    base_libraries = load_libraries(sysroot, arguments.source)
    floor_libraries = restrict_libraries(base_libraries, floor)
    if not any(library.name == "libc" for library in floor_libraries):
        libc = next(library for library in base_libraries if library.name == "libc")
        oldest = min((symbol.version for symbol in libc.symbols), key=parse_version).removeprefix("GLIBC_")
        sys.exit(f"error: libc_version is {profile['libc_version']}, but glibc supports {profile['triple']} from {oldest} on")

    unavailable_names = collect_linkable_names(base_libraries) - collect_linkable_names(floor_libraries)
    link_directory = find_link_directory(sysroot)
    check_startup_files(link_directory, unavailable_names)
    build_stubs(floor_libraries, f"{profile['triple']}-gcc", link_directory / "stubs")
    install_stubs(sysroot, link_directory / "stubs", [library.file.soname for library in base_libraries])
    restrict_headers(sysroot / "usr/include", profile, unavailable_names)


if __name__ == "__main__":
    main()

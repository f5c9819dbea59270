"""Makes the linker find the stubs, while the loader still finds the real libraries."""

import re
from pathlib import Path

from elf import is_elf_file

# A shared library in a linker script, with or without a directory. Group 1 is its SONAME.
_SCRIPT_INPUT = re.compile(r"(?:[^\s()]*/)?([^\s()/]+\.so\.\d+)")


def find_link_directory(sysroot: Path) -> Path:
    """Returns the directory that has the files for -lNAME, such as usr/lib64."""
    [libc_script] = sysroot.rglob("libc.so")
    return libc_script.parent


def _redirect_symlink(path: Path, stub_directory: Path) -> None:
    stub_path = stub_directory / path.readlink().name
    path.unlink()
    if stub_path.exists():
        path.symlink_to(stub_path.relative_to(path.parent))


def _redirect_script(path: Path, stub_directory: Path) -> None:
    def replace_input(match: re.Match[str]) -> str:
        stub_path = stub_directory / match[1]
        if not stub_path.exists():
            return ""
        # A search for the SONAME would find the real library first, and TCC ignores directories in a script, so the
        # script needs a distinct file name.
        alias = path.with_name(stub_path.name + ".stub")
        if not alias.is_symlink():
            alias.symlink_to(stub_path.relative_to(path.parent))
        return alias.name

    script = _SCRIPT_INPUT.sub(replace_input, path.read_text())
    path.write_text(re.sub(r"\s*AS_NEEDED\s*\(\s*\)", "", script))


def _hide_archive(path: Path) -> None:
    """Renames the archive at `path`, so that -lNAME cannot fall back to it. Scripts such as libm.a still link it."""
    renamed = path.rename(path.with_stem(path.stem + "-static"))
    for script in path.parent.glob("*.a"):
        contents = script.read_bytes()
        if not contents.startswith(b"!<arch>"):
            script.write_bytes(contents.replace(path.name.encode(), renamed.name.encode()))


def install_stubs(sysroot: Path, stub_directory: Path, base_sonames: list[str]) -> None:
    """Points every -lNAME at its stub in `stub_directory`, and removes it if there is none."""
    link_directory = stub_directory.parent
    for path in sorted(link_directory.glob("*.so")):
        if path.is_symlink():
            _redirect_symlink(path, stub_directory)
        elif not is_elf_file(path):
            _redirect_script(path, stub_directory)

    for soname in base_sonames:
        archive = link_directory / (soname.partition(".so")[0] + ".a")
        if archive.exists() and not (stub_directory / soname).exists():
            _hide_archive(archive)

    # To resolve a DT_NEEDED entry of an input library, GNU ld searches the directories of the sysroot's ld.so.conf
    # before the default ones. The loader never reads this file.
    configuration = sysroot / "etc/ld.so.conf"
    configuration.parent.mkdir(exist_ok=True)
    configuration.write_text(
        "# For the linker only. Do not run ldconfig on this sysroot: the stubs contain no code.\n"
        f"/{stub_directory.relative_to(sysroot)}\n"
    )

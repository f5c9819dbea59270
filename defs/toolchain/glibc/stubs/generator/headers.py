"""Edits glibc's headers so that they offer only what an older release has."""

import re
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from abi import Version, parse_version
from declarations import Declaration, parse_declarations, remove_declarations, remove_directives

Profile = dict[str, str | int]

# A string is one token, because inline assembly has mnemonics such as fadd that are also function names.
_STRING_OR_IDENTIFIER = re.compile(r'"[^"\n]*"|\w+')


@dataclass(frozen=True)
class Change:
    """An entry of changes.toml, which describes the fields."""

    release: str
    profile: Profile = field(default_factory=dict)
    identifiers: list[str] = field(default_factory=list)
    macros: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    substitutions: list[dict[str, str]] = field(default_factory=list)
    removed_headers: dict[str, str] = field(default_factory=dict)


def _read_version(include_directory: Path) -> Version:
    [minor_version] = re.findall(r"#\s*define\s+__GLIBC_MINOR__\s+(\d+)", (include_directory / "features.h").read_text())
    return (2, int(minor_version))


def _load_changes(profile: Profile, floor: Version, base: Version) -> list[Change]:
    """Returns the changes after `floor` and up to `base` that affect `profile`."""
    entries = tomllib.loads(Path(__file__).with_name("changes.toml").read_text())["change"]
    changes = [Change(**entry) for entry in entries]
    return [change for change in changes if floor < parse_version(change.release) <= base and change.profile.items() <= profile.items()]


def _substitute(path: Path, pattern: str, replacement: str) -> None:
    text, match_count = re.subn(pattern, replacement, path.read_text(), flags=re.MULTILINE)
    if match_count == 0:
        sys.exit(f"error: cannot restrict {path}: no match for the pattern {pattern!r}")
    path.write_text(text)


def _redefine_macro(path: Path, name_pattern: str, value: str) -> None:
    """Sets every definition in `path` of a macro that matches `name_pattern` to `value`."""
    path.write_text(re.sub(rf"^(#\s*define\s+(?:{name_pattern}))\b.*", rf"\1 {value}", path.read_text(), flags=re.MULTILINE))


def _disable_float_types(include_directory: Path, unavailable_names: set[str]) -> None:
    """Disables each _FloatN type without library support. The names of its functions result from token pasting."""
    for suffix in ["32", "64", "128", "32x", "64x"]:
        if f"sinf{suffix}" in unavailable_names:
            for header in ["bits/floatn.h", "bits/floatn-common.h"]:
                _redefine_macro(include_directory / header, f"__HAVE_(?:DISTINCT_)?FLOAT{suffix.upper()}", "0")


def _disable_vector_variants(include_directory: Path, unavailable_names: set[str]) -> None:
    """Stops the vectoriser from calling unavailable libmvec functions, which are named _ZGV<signature>_<function>."""
    functions = {name.split("_", 2)[2] for name in unavailable_names if name.startswith("_ZGV")}
    if functions:
        _redefine_macro(include_directory / "bits/math-vector.h", f"__DECL_SIMD_(?:{'|'.join(sorted(functions))})", "")


def _has_external_declarations(text: str) -> bool:
    return any(declaration.is_external() for declaration in parse_declarations(text))


def _remove_interfaces(include_directory: Path, unavailable_names: set[str], changes: list[Change]) -> None:
    identifiers = unavailable_names.union(*(change.identifiers for change in changes))
    directive_patterns = [rf"define\s+(?:{macro})\b" for change in changes for macro in change.macros]
    directive_patterns += [rf'include\s*[<"]{re.escape(header)}[>"]' for change in changes for header in change.includes]
    # "(?!)" never matches, unlike an empty pattern.
    listed_directive = re.compile("|".join(directive_patterns) or "(?!)")

    def is_unavailable_declaration(declaration: Declaration) -> bool:
        names = declaration.words
        if "__MATHCALL_NARROW" in names:
            # One line declares fadd, daddl and the rest, and names only "add".
            names = ["f" + name for name in names]
        return not identifiers.isdisjoint(names)

    def is_unavailable_directive(directive: str) -> bool:
        if directive.startswith("define") and not identifiers.isdisjoint(_STRING_OR_IDENTIFIER.findall(directive)):
            return True
        return bool(listed_directive.match(directive))

    for path in sorted(include_directory.rglob("*.h")):
        original = path.read_text()
        text = remove_directives(remove_declarations(original, is_unavailable_declaration), is_unavailable_directive)
        if text == original:
            continue
        is_public = not path.is_relative_to(include_directory / "bits")
        if is_public and _has_external_declarations(original) and not _has_external_declarations(text):
            # Programs infer from the presence of a header such as <sys/random.h> that its functions exist.
            path.unlink()
        else:
            path.write_text(re.sub(r"\n{3,}", "\n\n", text))


def restrict_headers(include_directory: Path, profile: Profile, unavailable_names: set[str]) -> None:
    """Removes every declaration and macro that mentions one of `unavailable_names`, and reverts changes.toml."""
    floor = parse_version(str(profile["libc_version"]))
    changes = _load_changes(profile, floor, _read_version(include_directory))
    for change in changes:
        for substitution in change.substitutions:
            _substitute(include_directory / substitution["header"], substitution["pattern"], substitution["replacement"])
        for header, text in change.removed_headers.items():
            (include_directory / header).write_text(text)
    _redefine_macro(include_directory / "features.h", "__GLIBC_MINOR__", str(floor[1]))
    _disable_float_types(include_directory, unavailable_names)
    _disable_vector_variants(include_directory, unavailable_names)
    _remove_interfaces(include_directory, unavailable_names, changes)

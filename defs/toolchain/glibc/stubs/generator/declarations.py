"""Splits an unpreprocessed C header into declarations and directives, and removes some of them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""(?P<directive>^[ \t]*\#(?:/\*.*?\*/|\\\n|[^\n])*)
      | (?P<comment>/\*.*?\*/|//[^\n]*)
      | (?P<space>\n|[ \t\f]+)
      | (?P<code>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|.)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
# Token sequences that are complete without a semicolon. The braces of a linkage specification do not nest here,
# so the declarations inside it are separate.
_STANDALONE = re.compile(r'__(BEGIN|END)_DECLS|extern "C(\+\+)?" \{|\}|__LDBL\w*_DECL \(.*\)')
# What precedes the body of a function, as opposed to that of a struct or an enum.
_FUNCTION_HEAD = re.compile(r".*\)[\w ]*")


@dataclass(frozen=True)
class Declaration:
    """A top-level declaration or definition. `token_indexes` also covers the directives inside it."""

    words: list[str]
    token_indexes: range

    def is_external(self) -> bool:
        """Whether this is a prototype or an extern variable."""
        if self.words[-1] != ";" or "{" in self.words or "typedef" in self.words:
            return False
        return "(" in self.words or "extern" in self.words


def _split_declarations(tokens: list[re.Match[str]]) -> Iterator[Declaration]:
    words: list[str] = []
    start_index = depth = 0
    is_function = False
    for index, token in enumerate(tokens):
        if token.lastgroup != "code":
            continue
        if not words:
            start_index = index
        word = token[0]
        if word == "{" and depth == 0:
            is_function = bool(_FUNCTION_HEAD.fullmatch(" ".join(words)))
        words.append(word)
        if depth == 0 and _STANDALONE.fullmatch(" ".join(words)):
            is_complete = True
        else:
            depth += (word == "{") - (word == "}")
            is_complete = depth == 0 and (word == ";" or (word == "}" and is_function))
        if is_complete:
            yield Declaration(words, range(start_index, index + 1))
            words = []


def parse_declarations(text: str) -> list[Declaration]:
    return list(_split_declarations(list(_TOKEN.finditer(text))))


def _find_leading_comment(tokens: list[re.Match[str]], start_index: int) -> int:
    """Returns the index of the comment directly before `tokens[start_index]`, or else `start_index`."""
    index = start_index - 1
    while index > 0 and tokens[index].lastgroup == "space":
        index -= 1
    return index if index > 0 and tokens[index].lastgroup == "comment" else start_index


def remove_declarations(text: str, should_remove: Callable[[Declaration], bool]) -> str:
    """Keeps the directives inside a removed declaration, so that conditionals stay balanced."""
    tokens = list(_TOKEN.finditer(text))
    parts = [token[0] for token in tokens]
    for declaration in filter(should_remove, _split_declarations(tokens)):
        indexes = declaration.token_indexes
        for index in range(_find_leading_comment(tokens, indexes.start), indexes.stop):
            parts[index] = f"\n{tokens[index][0]}\n" if tokens[index].lastgroup == "directive" else ""
    return "".join(parts)


def remove_directives(text: str, should_remove: Callable[[str], bool]) -> str:
    """`should_remove` receives a directive without its "#" and its comments, such as "define EOF (-1)"."""

    def filter_token(token: re.Match[str]) -> str:
        if token.lastgroup != "directive":
            return token[0]
        directive = re.sub(r"/\*.*?\*/", " ", token[0], flags=re.DOTALL).lstrip("# \t")
        return "" if should_remove(directive) else token[0]

    return _TOKEN.sub(filter_token, text)

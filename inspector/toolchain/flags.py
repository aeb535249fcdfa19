"""Splits a compiler's command line into flags, each in its short spelling, as GCC and Clang read it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.model.build import Language
from inspector.model.errors import InputError
from inspector.model.location import Location

# The values of -x.
LANGUAGES = {
    **dict.fromkeys(("c", "cpp-output"), Language.C),
    **dict.fromkeys(("c++", "c++-cpp-output"), Language.CXX),
    **dict.fromkeys(("f77", "f77-cpp-input", "f95", "f95-cpp-input"), Language.FORTRAN),
    **dict.fromkeys(("assembler", "assembler-with-cpp"), Language.ASSEMBLY),
    "ir": Language.IR,
}
SEARCH_FLAGS = ("-iquote", "-I", "-isystem", "-idirafter")  # in the order of the search

# A value may follow these in the same word. Of two that begin alike, the longer comes first.
_JOINABLE = (
    *SEARCH_FLAGS,
    *("-include", "-imacros", "-iprefix", "-iwithprefixbefore", "-iwithprefix", "-isysroot"),
    *("-D", "-U", "-x", "-l", "-L", "-J", "-B", "-MF", "-MT", "-MQ", "-MJ"),
)
_SEPARATE = re.compile(
    r"-X[^=]+|-o|-z|-u|-T|-mllvm|-include-pch|-wrapper|-arch|-module|-cxx-isystem|-ivfsoverlay|-load|-aux-info"
    r"|-dump(?:base|dir)|-dependency-file|-fintrinsic-modules-path"
    r"|--(?:param|sysroot|config|serialize-diagnostics)"
)
_LONG_WITH_VALUE = {
    "--include-directory": "-I",
    "--include-directory-after": "-idirafter",
    "--include": "-include",
    "--imacros": "-imacros",
    "--include-prefix": "-iprefix",
    "--include-with-prefix": "-iwithprefix",
    "--include-with-prefix-after": "-iwithprefix",
    "--include-with-prefix-before": "-iwithprefixbefore",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--language": "-x",
    "--library-directory": "-L",
    "--output": "-o",
    "--std": "-std=",
    "--stdlib": "-stdlib=",
    "--machine": "-m",
    "--target": "--target=",
    "-target": "--target=",
}
_LONG = re.compile(r"--(optimize|debug|machine-|warn-|ansi$|trigraphs$|pedantic|pipe$|compile$)=?(.*)")
_SHORT = {"optimize": "O", "debug": "g", "machine-": "m", "warn-": "W", "compile": "c"}
_RESPONSE_WORD = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s\\])+""", re.DOTALL)
_QUOTING = re.compile(r"""\\(.)|"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'""", re.DOTALL)
_MOST_RESPONSE_FILES = 2000  # as in GCC


class Flag(NamedTuple):
    """A word that is no flag, such as a file, has the name ""."""

    name: str
    value: str = ""

    def words(self) -> list[str]:
        return [self.name, self.value] if _SEPARATE.fullmatch(self.name) else [self.name + self.value]

    def __str__(self) -> str:
        return " ".join(self.words())


def read_flags(words: Iterable[str]) -> Iterator[Flag]:
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if short := _LONG_WITH_VALUE.get(name):
            value = value if equals else next(rest, "")
            yield Flag(short, value) if short in (*_JOINABLE, "-o") else Flag(short + value)
        elif long := _LONG.fullmatch(word):
            yield Flag(f"-{_SHORT.get(long[1], long[1])}{long[2]}")
        elif word in ("--signed-char", "--unsigned-char"):
            yield Flag(f"-f{word[2:]}")
        elif _SEPARATE.fullmatch(word):
            yield Flag(word, next(rest, ""))
        elif joined := next((each for each in _JOINABLE if word.startswith(each)), None):
            yield Flag(joined, word.removeprefix(joined) or next(rest, ""))
        else:
            yield Flag(word) if word.startswith("-") else Flag("", word)


def chosen_language(words: Sequence[str]) -> str | None:
    """The value of the last -x."""
    return next((flag.value for flag in reversed([*read_flags(words)]) if flag.name == "-x"), None)


def with_response_files(words: Sequence[str], folder: Path) -> list[str]:
    """Each `@file` gives way to the words in it. `folder` is where the compiler runs."""
    expanded, pending, count = [], [*reversed(words)], 0
    while pending:
        word = pending.pop()
        if not word.startswith("@"):
            expanded.append(word)
            continue
        path, count = folder / word[1:], count + 1
        if count > _MOST_RESPONSE_FILES:
            raise InputError("response files include each other without end", Location(str(path)))
        if not (os.access(path, os.R_OK) and path.is_file()):
            raise InputError("cannot read this response file; does the build make it?", Location(str(path)))
        text = os.fsdecode(path.read_bytes())
        if "\0" in text:
            raise InputError("this response file is not plain text", Location(str(path)))
        pending += (_QUOTING.sub(_unquoted, each) for each in reversed(_RESPONSE_WORD.findall(text)))
    return expanded


def _unquoted(found: re.Match[str]) -> str:
    """Unlike in a shell, a backslash escapes within single quotes too."""
    return found[1] or re.sub(r"(?s)\\(.)", r"\1", found[2] or found[3] or "")


def absolute(path: Path) -> Path:
    """Without `..`. Links stay, so that quoted includes are found beside them, unless `..` leaves one."""
    result = Path()
    for part in path.absolute().parts:
        if part != "..":
            result /= part
        else:
            result = (Path(os.path.realpath(result)) if result.is_symlink() else result).parent
    return result

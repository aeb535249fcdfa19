"""Where a source file calls a function, as far as its text tells. A recorded program comes with no more."""

import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path

from inspector.toolchain.sources import named_sources

_C_COMMENT_OR_STRING = re.compile(r'//.*|/\*(?s:.*?)\*/|"(?!omp )(?:\\.|[^"\\\n])*"')
_FORTRAN_COMMENT = re.compile(r"!(?!\$).*")
_INCLUDE = re.compile(r'^\s*#\s*include\s*"(.+?)"', re.MULTILINE)
_CONDITIONAL = re.compile(r"\s*#\s*(if|el|endif)")
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:.*\\\n)*.*)", re.MULTILINE)
_SMALL_FUNCTION = re.compile(r"\b(?!(?:if|for|while|switch|catch)\b)(\w+)\s*\([^(){};]*\)[\w\s]*\{([^{}]*)")
# What compilers make of a name: `__memcpy_chk`, `__isoc99_sscanf`, `__assert_fail`, `omp_set_lock_`.
_DECORATED = re.compile(r"(?:__(?:isoc\d+_)?)?(\w+?)(?:_chk|_fail|_)?")
_RUNTIME_ENTRY = re.compile(
    r"__kmpc_(?:end_|cancel_|omp_)?"
    r"(barrier|critical|ordered|taskwait|taskgroup|task|single|master|masked|flush|fork)"
    r"(?:_with_hint|_call)?|GOMP_(barrier|critical|ordered|taskwait)(?:_name)?(?:_start|_cancel)?"
)
_DIRECTIVES = {"fork": r"(?:\w+\s+)*parallel"}
_ENDS_IN_BARRIER = r"(?:barrier|(?:for|single|sections|scope)\b(?!.*nowait))"


class WrittenCalls:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_fortran = path.suffix.lower().startswith(".f")
        self._original = "".join(named_sources([str(path)], path).values())

    def calls_of(self, callee: str, within: str, implied: bool) -> list[tuple[int, int]]:
        """The line and column of each call, also through a macro or a small function other than `within`.

        With `implied`, the barriers that end constructs count too.
        """
        if entry := _RUNTIME_ENTRY.fullmatch(callee):
            word = entry[1] or entry[2]
            directive = _ENDS_IN_BARRIER if implied and word == "barrier" else _DIRECTIVES.get(word, word)
            pattern = rf"\bomp\s+{directive}\b"
        elif name := _DECORATED.fullmatch(callee):
            pattern = rf"\b{name[1]}\s*\("
        else:
            return []
        direct = re.compile(pattern, re.IGNORECASE if self._is_fortran else 0)
        wrappers = {name for name, body in self._definitions if name != within and direct.search(body)}
        anyhow = re.compile("|".join([pattern, *(rf"\b{name}\b" for name in wrappers)]), direct.flags)
        heads = {found.start(1) for found in _SMALL_FUNCTION.finditer(self._code)} if wrappers else set()
        starts = [found.start() for found in anyhow.finditer(self._code) if found.start() not in heads]
        return [(self._code.count("\n", 0, at) + 1, at - self._code.rfind("\n", 0, at)) for at in starts]

    def is_compiled(self, line: int, lines_with_code: list[int]) -> bool:
        """False in a branch of `#if` that left no code."""
        branches = [(first, last) for first, last in self._branches if first < line < last]
        return all(
            bisect_right(lines_with_code, first) < bisect_right(lines_with_code, last)
            for first, last in branches
        )

    @cached_property
    def _code(self) -> str:
        """The text, with blanks for what runs nowhere."""
        return _MACRO.sub(_blanked, self._without_comments(self._original))

    @cached_property
    def _definitions(self) -> list[tuple[str, str]]:
        """The name and body of macros, and how functions begin, here and in the headers that are included."""
        headers = named_sources(_INCLUDE.findall(self._original), self._path).values()
        text = self._without_comments("\n".join([self._original, *headers]))
        return _MACRO.findall(text) + _SMALL_FUNCTION.findall(text)

    @cached_property
    def _branches(self) -> list[tuple[int, int]]:
        branches, opened = [], list[int]()
        for number, line in enumerate(self._code.split("\n"), 1):
            if found := _CONDITIONAL.match(line):
                if found[1] != "if" and opened:
                    branches.append((opened.pop(), number))
                if found[1] != "endif":
                    opened.append(number)
        return branches

    def _without_comments(self, text: str) -> str:
        return (_FORTRAN_COMMENT if self._is_fortran else _C_COMMENT_OR_STRING).sub(_blanked, text)


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r".", " ", found[0])

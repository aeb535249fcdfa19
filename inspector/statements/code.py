"""One source file as statements."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from pathlib import PurePath

from inspector.model.build import Language
from inspector.model.directive import Directive
from inspector.statements.c import c_statements, masked_c
from inspector.statements.fortran import fortran_statements, masked_fortran
from inspector.statements.statement import Form, Statement
from inspector.toolchain.inputs import SUFFIXES

_FIXED_FORM = (".f", ".for", ".ftn", ".f77")
_PROCEDURE = re.compile(r"\b(?:subroutine|function|program) ")


def is_fortran(path: str) -> bool:
    return PurePath(path).suffix.lower() in SUFFIXES[Language.FORTRAN]


class Code:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.is_fortran, self.is_fixed_form = is_fortran(path), PurePath(path).suffix.lower() in _FIXED_FORM
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text) + 1]

    @cached_property
    def statements(self) -> list[Statement]:
        """In the order of the text."""
        return fortran_statements(self.masked) if self.is_fortran else c_statements(self.masked)

    @cached_property
    def masked(self) -> str:
        """The text with all that is no statement blank."""
        return masked_fortran(self.text, self.is_fixed_form) if self.is_fortran else masked_c(self.text)

    @cached_property
    def line_end(self) -> str:
        return "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"

    def offset(self, line: int) -> int:
        return min(self._line_starts[min(max(line, 1), len(self._line_starts)) - 1], len(self.text))

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def line(self, number: int) -> str:
        """Without its end."""
        return self.text[self.offset(number) : self.offset(number + 1)].rstrip("\r\n")

    def between(self, start: int, stop: int) -> list[Statement]:
        first, last = (bisect_left(self.statements, at, key=lambda each: each.start) for at in (start, stop))
        return self.statements[first:last]

    def on_line(self, line: int) -> list[Statement]:
        start = self.offset(line)
        earlier = [each for each in self.between(0, start)[-1:] if each.end > start]
        return earlier + self.between(start, self.offset(line + 1))

    def body(self, directive: Directive) -> list[Statement]:
        return self.between(self.offset(directive.lines.first), self.offset(directive.lines.last + 1))

    def inside(self, statement: Statement) -> list[Statement]:
        return self.between(statement.end, statement.stop)

    def function_at(self, line: int) -> Statement | None:
        """A lambda belongs to the function that holds it."""
        start = self.offset(line)
        around = (
            each
            for each in self.between(0, self.offset(line + 1))
            if each.form is Form.SCOPE and each.stop > start
        )
        if self.is_fortran:
            return next((each for each in reversed([*around]) if _PROCEDURE.search(each.text)), None)
        return next((each for each in around if "(" in each.text), None)

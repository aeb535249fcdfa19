"""Puts the marks into preprocessed C and C++."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from inspector.directives.c import CSource
from inspector.directives.marks import (
    Marked,
    Marks,
    block_marks,
    is_loop,
    line_marker,
    loop_depth,
    loop_marks,
    stores,
)
from inspector.directives.preprocessed import indexed_lines
from inspector.directives.syntax import parse_directive
from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.model.marks import MOST_VALUES, Mark

_NO_INTEGER = frozenset({"*", "::", "auto", "<", "."})
_NO_TYPE = frozenset({"else", "return", "case", "do", "goto", "throw", "delete"})
_OPERATORS = frozenset("+-*/%&|^")


def marked_c(text: str, path: str) -> Marked:
    return _Marker(text, path).mark()


class _Marker:
    def __init__(self, text: str, path: str) -> None:
        self._text, self._own = text, list(indexed_lines(text, path))
        self._source = CSource([each[1:] for each in self._own])
        self._insertions = defaultdict[int, list[str]](list)  # by offset in the source's own text

    def mark(self) -> Marked:
        source, marked, unmarked = self._source, list[Location](), list[Location]()
        for position in range(len(source.tokens)):
            for text in source.texts_at(position):
                directive = parse_directive(text, Location(*source.place(position)))
                if is_loop(directive) or block_marks(directive):
                    (marked if self._mark(position, directive) else unmarked).append(directive.location)
        lines = self._text.split("\n")
        for offset in sorted(self._insertions, reverse=True):
            own, column = source.spot(offset)
            index, file, number, _ = self._own[own]
            inserted = "".join(self._insertions[offset])
            back = f"\n{line_marker(file, number)}\n{' ' * column}"
            lines[index] = lines[index][:column] + inserted + back + lines[index][column:]
        return Marked("\n".join(lines), unmarked, marked)

    def _mark(self, position: int, directive: Directive) -> bool:
        source, body, marks = self._source, position + 1, block_marks(directive)
        if not marks:
            body, marks = self._loop(position, directive)
        if not marks or not source.at(position).startswith("#"):
            return False
        place = directive.location
        if marks.after and not directive.name.startswith("teams"):  # a `target` may hold nothing else
            self._enclose(position, _text(marks.before, place), _text(marks.after, place))
        if marks.clause:
            self._insertions[source.span(position)[1]].append(f" {marks.clause}")
        self._enclose(body, _text(marks.first, place), _text(marks.last, place))
        return True

    def _enclose(self, statement: int, first: str, last: str) -> None:
        """Outer ones come first."""
        source = self._source
        self._insertions[source.span(statement)[0]].append(f"{{{first}")
        self._insertions[source.span(source.end(statement))[1]].insert(0, f"{last}}}")

    def _loop(self, position: int, directive: Directive) -> tuple[int, Marks | None]:
        """Where the body of its innermost loop begins, and the marks."""
        source, body, counters = self._source, position + 1, []
        for _ in range(depth := loop_depth(directive) or 0):
            while source.at(body) == "{":
                body += 1
            if source.at(body) != "for":
                return body, None
            head, body = source.tokens[body + 2 : source.after(body + 1)], source.after(body + 1)
            if ";" in head and "=" in head and _NO_INTEGER.isdisjoint(head[: head.index(";")]):
                counters.append(head[head.index("=") - 1])
        if not depth:
            return body, None
        inside = range(body, source.end(body) + 1) if "simd" in directive.name else range(0)
        inner = {*self._declared(range(position + 1, inside.stop))}
        assigned = [name for name in dict.fromkeys(self._assigned(inside)) if name not in inner]
        return body, loop_marks(directive, counters, assigned, lambda name: (f"&{name}", f"sizeof {name}"))

    def _assigned(self, positions: range) -> Iterator[str]:
        """The variables that are set, whole or in part."""
        at, after = self._source.at, self._source.after
        for position in positions:
            if (
                not at(position).isidentifier()
                or at(position) in _NO_TYPE
                or at(position - 1) in (".", ">", "::")
            ):
                continue
            end = position + 1
            while at(end) in ("[", "."):
                end = after(end) if at(end) == "[" else end + 2
            first, second = at(end), at(end + 1)
            is_stepped = {first + second, at(position - 2) + at(position - 1)} & {"++", "--"} and first != "("
            if is_stepped or (first == "=" and second != "=") or (first in _OPERATORS and second == "="):
                yield at(position)

    def _declared(self, positions: range) -> Iterator[str]:
        """The names in declarations, but for those in initialisers and brackets."""
        at, after = self._source.at, self._source.after
        for position in positions:
            is_first = at(position - 1)[:1] in "{};#" or (at(position - 2), at(position - 1)) == ("for", "(")
            is_typed = at(position + 1).isidentifier() or at(position + 1) in ("*", "&", "::", "<")
            if is_first and at(position).isidentifier() and at(position) not in _NO_TYPE and is_typed:
                is_initialiser = (
                    at(position + 2) == "=" and not at(position + 1).isidentifier()
                )  # as `x *= 2`
                while not is_initialiser and at(position) not in (";", ")", "}", ""):
                    yield at(position)
                    position = after(position)
                    if at(position) == "=":
                        while at(position) not in (",", ";", ")", "}", ""):
                            position = after(position)


def _text(marks: Sequence[Mark], place: Location) -> str:
    return "".join(
        f"{{ static volatile long __inspector_mark[{MOST_VALUES + 1}];"
        + "".join(
            f"\n{marker}\n__inspector_mark[{index}] = (long)({value});"
            for marker, index, value in stores(mark, place)
        )
        + f"\n{line_marker(place.file, place.line)}\nvolatile int __inspector_end = 0; }}"
        for mark in marks
    )

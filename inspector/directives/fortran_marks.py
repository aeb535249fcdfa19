"""Puts the marks into Fortran. Each is a `block` on lines of its own, which both source forms take."""

import re
from collections import defaultdict
from collections.abc import Sequence

from inspector.directives.fortran import DO, Statement, construct_end, procedures_of, statements_of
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
from inspector.directives.static_loops import SCHEDULE, Announcer
from inspector.directives.syntax import parenthesis_end, parse_directive
from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.model.marks import MOST_VALUES, Mark, MarkKind
from inspector.toolchain.fortran import FortranText

_COUNTER = re.compile(r"do[\s\d,]*?\s*([a-z]\w*)\s*=")
_ASSIGNED = re.compile(r"([a-z]\w*)\s*(?:[(%].*)?=(?![=>])")
_PURE = re.compile(r"(?<!im)(?:pure|elemental)\b")
_INDENT = " " * 6


def marked_fortran(source: FortranText) -> Marked:
    return _Marker(source).mark()


def announcing_fortran(source: FortranText, announcer: Announcer) -> str:
    return _Marker(source).announce(announcer)


class _Marker:
    def __init__(self, source: FortranText) -> None:
        self._source, self._statements = source, statements_of(*source)
        self._procedures = list(procedures_of(self._statements))
        self._indices = {(file, number): index for index, file, number, _ in indexed_lines(*source[:2])}
        self._lines = source.text.split("\n")
        self._before, self._after = defaultdict[int, list[str]](list), defaultdict[int, list[str]](list)

    def mark(self) -> Marked:
        marked, unmarked = list[Location](), list[Location]()
        for position, statement in enumerate(self._statements):
            place = Location(statement.file, statement.first)
            directive = parse_directive(statement.text if statement.is_directive else "", place)
            if is_loop(directive) or block_marks(directive):
                (marked if self._mark(position, directive) else unmarked).append(place)
        return Marked(self._edited(), unmarked, marked)

    def announce(self, announcer: Announcer) -> str:
        for position, own in enumerate(self._statements):
            directive = parse_directive(own.text if own.is_directive else "", Location(own.file, own.first))
            if (clause := announcer.schedule(directive)) and self._ends_line(position):
                span = range(self._indices[own.file, own.first], self._indices[own.file, own.last] + 1)
                if directive.clause("schedule") and not any(SCHEDULE.search(self._lines[at]) for at in span):
                    continue  # it is split over lines
                for index in span:
                    self._lines[index] = SCHEDULE.sub(lambda old: " " * len(old[0]), self._lines[index])
                self._add_clause(own, clause)
        return self._edited() if self._after else self._source.text

    def _edited(self) -> str:
        lines = [line_marker(self._source.path, 1)]
        for index, line in enumerate(self._lines):
            lines += [*self._before.get(index, ()), line, *self._after.get(index, ())]
        return "\n".join(lines)

    def _mark(self, position: int, directive: Directive) -> bool:
        statements, end = self._statements, construct_end(self._statements, position, directive)
        start, last, _ = next(
            (each for each in self._procedures if each[0] <= position <= each[1]), (0, 0, "")
        )
        head, marks = position, block_marks(directive)
        if not marks:
            head, marks = self._loop(position, end, directive, statements[start : last + 1])
        elif statements[position + 1].text == "block":  # nothing else may stand in that construct
            return False
        is_pure = any(
            first <= position <= last
            and _PURE.search(statements[first].text.partition("function")[0].partition("subroutine")[0])
            for first, last, _ in self._procedures
        )
        if not marks or is_pure or end == position or not all(map(self._ends_line, (position, head, end))):
            return False
        place, own = directive.location, statements[position]
        self._put_before(own, self._text(marks.before, place))
        if marks.clause:
            self._add_clause(own, marks.clause)
        self._put_after(statements[head], self._text(marks.first, place))
        self._put_before(statements[end], self._text(marks.last, place))
        if not directive.name.startswith("teams"):  # a `target` around it may hold nothing else
            self._put_after(statements[end], self._text(marks.after, place))
        return True

    def _loop(
        self, position: int, end: int, directive: Directive, procedure: Sequence[Statement]
    ) -> tuple[int, Marks | None]:
        """The innermost of its `do` statements, and the marks."""
        depth = loop_depth(directive) or 0
        heads = [each.text for each in self._statements[position + 1 :][:depth]]
        counters = [found[1] for text in heads if DO.fullmatch(text) and (found := _COUNTER.match(text))]
        if not depth or len(counters) < depth:
            return position, None
        body = [
            each.text for each in self._statements[position + 1 + depth : end + 1] if not each.is_directive
        ]
        assigned = _assigned(body, [each.text for each in procedure]) if "simd" in directive.name else []
        return position + depth, loop_marks(
            directive, counters, assigned, lambda n: (f"loc({n})", f"sizeof({n})")
        )

    def _ends_line(self, position: int) -> bool:
        """And that line is not an included file's."""
        statement, following = self._statements[position], self._statements[position + 1 :][:1]
        is_last = all((each.file, each.last) != (statement.file, statement.last) for each in following)
        return is_last and (statement.file, statement.last) in self._indices

    def _put_before(self, statement: Statement, lines: list[str]) -> None:
        if lines:
            index = self._indices[statement.file, statement.first]
            self._before[index] += [*lines, line_marker(statement.file, statement.first)]

    def _put_after(self, statement: Statement, lines: list[str]) -> None:
        """An inner construct's end comes first."""
        if lines:
            index = self._indices[statement.file, statement.last]
            self._after[index][:0] = [*lines, line_marker(statement.file, statement.last + 1)]

    def _add_clause(self, directive: Statement, clause: str) -> None:
        if not self._source.columns:
            index = self._indices[directive.file, directive.last]
            self._lines[index] = re.sub(r"(?i)(!\$omp[^!]*).*", r"\1 &", self._lines[index].rstrip())
        self._put_after(directive, [line_marker(directive.file, directive.last), f"!$omp& {clause}"])

    def _text(self, marks: Sequence[Mark], place: Location) -> list[str]:
        lines = []
        for mark in marks:
            here = line_marker(place.file, place.line)
            # A construct that begins with a block would end with it.
            lines += [here, f"{_INDENT}continue", here, f"{_INDENT}block", here]
            lines.append(f"{_INDENT}integer(8),volatile,save::inspector_mark(0:{MOST_VALUES})")
            lines += [here, f"{_INDENT}integer,volatile::inspector_end"]
            lines += [here, f"{_INDENT}intrinsic loc,sizeof"] if mark.kind is MarkKind.SHARE else []
            for marker, index, value in stores(mark, place):
                lines += [marker, f"{_INDENT}inspector_mark({index})={value}"]
            lines += [here, f"{_INDENT}inspector_end=0", here, f"{_INDENT}end block"]
        return lines


def _assigned(body: Sequence[str], procedure: Sequence[str]) -> list[str]:
    """The variables that these statements set. Those whose size cannot be asked before them are left out."""
    names = dict[str, None]()
    for text in body:
        if condition := re.match(r"(?:if|where)\s*\(", text):
            text = text[parenthesis_end(text, condition.end() - 1) :].lstrip()
        if (
            (found := _ASSIGNED.match(text))
            and not DO.fullmatch(text)
            and found[1] not in ("else", "forall", "associate", "select")
        ):
            names[found[1]] = None
    inner = (text for text in body if "::" in text or "=>" in text)
    awkward = (
        text for text in procedure if re.match(r"[^=]*optional|.*\*\s*\)", text) and not _ASSIGNED.match(text)
    )
    unusable = set(re.findall(r"\w+", " ".join([*inner, *awkward])))
    return [name for name in names if name not in unusable]

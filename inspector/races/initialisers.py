"""Finds a declared reduction whose copies start from zero, for want of an initialiser, where that matters.

It does if the reduction turns a number of the original into exactly zero, and is no sum.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from inspector.elf.dwarf.data import Datum
from inspector.elf.dwarf.debug_info import DAMAGE
from inspector.elf.dwarf.units import Tag
from inspector.machine.guest import Host
from inspector.model.directive import Directive
from inspector.model.finding import Element, Finding, FindingKind, Severity
from inspector.races.scene import Scene

_BUILT_IN = re.compile(r"\W|min$|max$|i(?:and|or|eor)$")
_SUM = re.compile(r"(?:[^<>?*&]|->)*(?:\+|\^|-=)(?:[^<>?*&]|->)*")
_LARGEST_VARIABLE = 4096


class _Reduction(NamedTuple):
    declaration: Directive
    construct: Directive
    identifier: str
    variable: str
    types: str


class Initialisers:
    def __init__(self, host: Host, directives: Sequence[Directive]) -> None:
        self._host, self.reductions = host, [*_without_initialisers(directives)]
        self._before: list[tuple[_Reduction, Datum, bytes, list[int]]] = []

    def before_region(self, scene: Scene, stack: range) -> None:
        """GCC moves a shared scalar into a record in the frame, so equal bytes there may be it too."""
        self._before, peek = [], self._host.memory.peek
        innermost = {each.datum.expression: each for each in scene.variables}
        for reduction in self.reductions:
            variable = innermost.get(reduction.variable)
            if not variable or not 0 < len(variable.span) <= _LARGEST_VARIABLE:
                continue
            datum, old = variable.datum, peek(variable.span.start, len(variable.span))
            if _BUILT_IN.match(reduction.identifier) and not (
                datum.type.is_record and datum.type.name in reduction.types
            ):
                continue
            places = [variable.span.start]
            if datum.type.tag == Tag.BASE and any(old):
                frames = peek(stack.start, min(len(stack), _LARGEST_VARIABLE))
                places += [stack.start + each.start() for each in re.finditer(re.escape(old), frames)]
            self._before.append((reduction, datum, old, places))

    def after_region(self) -> None:
        for reduction, datum, old, places in self._before:
            values = (self._host.memory.peek(place, len(old)) for place in places)
            with suppress(*DAMAGE):
                if part := _wiped(datum, old, next((new for new in values if new != old), old)):
                    self.reductions.remove(reduction)
                    self._host.report(_finding(reduction, part))


def _without_initialisers(directives: Sequence[Directive]) -> Iterator[_Reduction]:
    for declaration in directives:
        head = declaration.clause("") if declaration.name == "declare reduction" else None
        parts = re.split(r"\s*(?<!:):(?!:)\s*", head.arguments, maxsplit=2) if head else []
        if len(parts) < 3 or declaration.clause("initializer") or _SUM.fullmatch(parts[2]):
            continue
        for construct in directives:
            for clause in (each for each in construct.clauses if each.name.endswith("reduction")):
                operator, _, variables = clause.arguments.partition(":")
                if operator.rpartition(",")[2].strip() == parts[0]:
                    for name in re.findall(r"(?:^|,)\s*(\w+)", variables):
                        yield _Reduction(declaration, construct, parts[0], name, parts[1])


def _wiped(datum: Datum, old: bytes, new: bytes) -> Datum | None:
    """A number that became zero. An index may rightly go there from -1, while the others get real values."""
    start, changes = datum.span().start, []
    parts = (datum.scalar_at(start + offset) for offset in range(len(old)))
    for part in {each.address: each for each in parts if each.type.tag == Tag.BASE}.values():
        piece = slice(part.address - start, part.address - start + len(part.span()))
        if old[piece] != new[piece]:
            changes.append((part, part.type.value(old[piece]), part.type.value(new[piece])))
    wiped = [(part, before) for part, before, after in changes if after == 0]
    is_all = len(wiped) == len(changes)
    return next((part for part, before in wiped if is_all or before != -1), None)


def _finding(reduction: _Reduction, part: Datum) -> Finding:
    declared, used = reduction.declaration.location, reduction.construct.location
    message = (
        f"The reduction `{reduction.identifier}` declared at {declared} has no `initializer`, so the private "
        f"copies of `{reduction.variable}` at {used} start from zero, and `{part}` ends as that zero. "
        "Give it the identity, or `initializer(omp_priv = omp_orig)`."
    )
    element = Element(reduction.variable, part.index, declared, str(part))
    return Finding(FindingKind.UNINITIALISED, Severity.ERROR, message, (used, declared), memory=element)

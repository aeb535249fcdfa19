"""Warns of a result that a region computes in a scalar that is not mapped, and so throws away."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from inspector.machine.memory import Memory
from inspector.model.cause import Cause, CauseKind
from inspector.model.directive import Directive
from inspector.model.finding import Element, Finding, FindingKind, Severity
from inspector.offload import items
from inspector.offload.clauses import name_of
from inspector.offload.items import Item
from inspector.statements.sources import Sources

_GIVE_RESULTS = ("reduction", "lastprivate")


def lost_results(
    region: Directive, listed: Sequence[Item], memory: Memory, sources: Sources
) -> Iterator[Finding]:
    """Such a scalar is firstprivate in the region. Nothing else there may mention it."""
    file, first, last = region.lines
    code, by_value = (
        sources.code(file),
        [each for each in listed if each.flags & (items.LITERAL | items.PRIVATE)],
    )
    known = {name_of(each, memory) for each in by_value}
    declarations = (each for each in sources.directives if each.name == "declare target")
    named = " ".join(clause.arguments for each in (region, *declarations) for clause in each.clauses)
    if not by_value or region.clause("defaultmap"):
        return
    for inner in sources.within(file, first + 1, last):
        before, body, after = (
            code.masked[code.offset(start) : code.offset(stop)]
            for start, stop in pairwise(
                (first, inner.lines.first, inner.lines.last + 1, max(last, inner.lines.last) + 1)
            )
        )
        for clause in (each for each in inner.clauses if each.name in _GIVE_RESULTS):
            for name in map(str.strip, clause.arguments.rpartition(":")[2].split(",")):
                word = rf"(?i)\b{re.escape(name)}\b"
                # Fortran's compilers name no item, so there a scalar is what has no subscript.
                is_scalar = not re.search(rf"{word}\s*\(", body) if code.is_fortran else name in known
                if is_scalar and not re.search(word, f"{named} {before} {after}"):
                    yield _warning(name, clause.name, region, inner)


def _warning(name: str, clause: str, region: Directive, inner: Directive) -> Finding:
    cause = Cause(CauseKind.MAP_TYPE, f"Add `map(tofrom: {name})`.", name, "tofrom", place=region.location)
    message = (
        f"The `{clause}` at {inner.location} leaves its result in `{name}`, which the host never gets: "
        f"a scalar that is not mapped is firstprivate in the target region at {region.location}. {cause.text}"
    )
    places, element = (inner.location, region.location), Element(name, expression=name)
    return Finding(FindingKind.BAD_MAPPING, Severity.WARNING, message, places, memory=element, cause=cause)

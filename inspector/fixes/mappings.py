"""Edits for a wrong `map` clause."""

import re
from collections.abc import Iterable, Iterator

from inspector.fixes.changes import AddLine, Candidate, with_clause
from inspector.model.cause import Cause, CauseKind
from inspector.model.directive import Directive
from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.statements.sources import Sources

_BOUND = re.compile(r"\bfor\s*\([^;]*;\s*\w+\s*<\s*([^=;<&|][^;&|]*?)\s*;")


def mapping_candidates(finding: Finding, sources: Sources) -> Iterator[Candidate]:
    if finding.cause and finding.cause.variable:
        for candidate in _candidates(finding, finding.cause, sources):
            yield candidate._replace(changes_result=True)


def _candidates(finding: Finding, cause: Cause, sources: Sources) -> Iterator[Candidate]:
    if cause.kind is CauseKind.MISSING_UPDATE:
        yield from _updates(finding, cause, sources)
        return
    place = cause.place
    for directive in sources.within(place.file, place.line, place.line) if place else ():
        if cause.kind is CauseKind.MAP_TYPE:
            yield with_clause(directive, "map", cause.variable, cause.operator)
        elif cause.kind in (CauseKind.MISSING_MAP, CauseKind.SHORT_SECTION):
            is_read = cause.kind is CauseKind.MISSING_MAP and finding.evidence[0].text.startswith("Read")
            for section in _sections(finding, cause.variable, sources):
                for map_type in ["to"] * is_read + [cause.operator]:
                    yield with_clause(directive, "map", section, map_type)


def _updates(finding: Finding, cause: Cause, sources: Sources) -> Iterator[Candidate]:
    """Outside the loops that read or write the elements, if that will do."""
    text, read = f"target update {cause.operator}({cause.variable})", finding.locations[0]
    writes = [each.stack for each in finding.evidence[1:2] if each.thread is None]
    spots = [
        (each.lines.file, each.lines.last + 1, each.lines.first)
        for stack in writes
        for each in _regions(stack, sources)
    ]
    if cause.place:
        for directive in sources.within(cause.place.file, cause.place.line, cause.place.line):
            file, first, last = directive.lines
            spots.append((file, last, last - 1) if directive.name == "target data" else (file, first, first))
    else:
        spots.append((read.file, read.line, read.line))
    for file, line, indented_as in spots:
        yield Candidate(f"Add `{text}` at {Location(file, line)}", (AddLine(file, line, text, indented_as),))


def _regions(stack: Iterable[Location], sources: Sources) -> list[Directive]:
    return [
        each for each in sources.nest(stack) if each.name.startswith("target") and "data" not in each.name
    ]


def _sections(finding: Finding, item: str, sources: Sources) -> Iterator[str]:
    """Fortran knows an array's bounds. In C, those of the region's loops are a guess."""
    for region in _regions(finding.evidence[0].stack, sources)[:1]:
        file, first, last = region.lines
        code = sources.code(file)
        if code.is_fortran:
            yield item.rpartition("(")[0] or item
            return
        name, text = item.partition("[")[0], code.masked[code.offset(first) : code.offset(last + 1)]
        bounds = _BOUND.findall(text)
        lengths = [*bounds[:1], *([" * ".join(bounds[:2])] if len(bounds) > 1 else [])]
        yield from (f"{name}[0:{length}]" for length in lengths)

"""Lists the functions of a build or a trace."""

import re
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.calls import called_functions
from inspector.analysis.code_maps import list_assembly
from inspector.analysis.function_names import construct_of, function_label
from inspector.elf.archives import elf_files
from inspector.elf.file import STT_FUNC
from inspector.ir.module import Function, Module, parse
from inspector.model.build import Build, Language, Unit
from inspector.model.function import FunctionEntry
from inspector.model.location import Location
from inspector.model.outlined import is_generated, is_outlined
from inspector.trace.trace import Trace

_DEBUG_LOCATION = re.compile(r" !dbg (!\d+)")


def defined_functions(build: Build) -> list[FunctionEntry]:
    """In the source's order, so that constructs follow their function. Those of libraries come last."""
    entries: dict[str, FunctionEntry] = {}
    for start, holder in (found for unit in build.units for found in _definitions(unit)):
        name, place = start.function, start if start.line else None
        if not holder or (name not in entries and start.file in build.sources and not is_generated(name)):
            entries[name] = FunctionEntry(name, function_label(start, build), place, inlined_in=holder)
    starts = (entry.location for entry in entries.values() if entry.location)
    own = [
        entries[start.function]
        for start in sorted(starts, key=attrgetter("file", "line"))
        if start.file in build.sources
    ]
    placed = {entry.name for entry in own}
    return [*_with_owners(own, build), *(entry for entry in entries.values() if entry.name not in placed)]


def function_at(entries: Sequence[FunctionEntry], file: str, line: int) -> FunctionEntry | None:
    """The innermost construct around a line, or else the last function that begins before it."""
    found = None
    for entry in entries:
        start = entry.location
        if (
            start
            and start.file == file
            and start.line <= line
            and (not entry.owner or line <= entry.last_line)
        ):
            found = entry
    return found


def _with_owners(entries: list[FunctionEntry], build: Build) -> Iterator[FunctionEntry]:
    """Without optimisation Clang makes two functions of a region. The later has the code, and is kept."""
    owner, bodies = "", {(entry.label, entry.name.partition(".")[0]): entry for entry in entries}
    for entry in entries:
        if not (entry.location and is_generated(entry.name)):
            owner = entry.label
            yield entry
        elif ".omp_outlined" not in entry.name or bodies[entry.label, entry.name.partition(".")[0]] is entry:
            construct = construct_of(entry.location, build) if is_outlined(entry.name) else None
            yield replace(entry, owner=owner, last_line=construct.lines.last if construct else 0)


def with_calls(defined: Sequence[FunctionEntry], trace: Trace) -> list[FunctionEntry]:
    """Adds the trace's counts. Where nothing is `defined`, the trace's own functions are listed."""
    entries = {entry.name: entry for entry in defined}
    counted = called_functions(trace)
    if not defined:
        places = {site.location.function: site.location for site in trace.sites if not site.in_runtime}
        for name in filter(None, [*(function.name for function in counted), *places]):
            place = places.get(name)
            label = function_label(place or Location(function=name), trace.build)
            entries[name] = FunctionEntry(name, label, place if place and place.line else None)
    for function in counted:
        if entry := entries.get(function.name):
            entries[entry.name] = replace(entry, calls=function.calls, seconds=function.self_seconds)
    return list(entries.values())


def _definitions(unit: Unit) -> Iterator[tuple[Location, str]]:
    """Where each function begins, and for an inlined copy the symbol that holds it."""
    if unit.stages:
        module = parse(unit.stages[-1].ir)
        for function in module.functions:
            yield function.location, ""
            yield from ((start, function.name) for start in _inlined(module, function))
    elif unit.assembly:
        code = list_assembly(unit.assembly, directives=False).map
        for span in code.functions:
            file, line = next(filter(None, map(code.place_at, range(span.first, span.last + 1))), ("", 0))
            yield Location(file, line, span.name), ""
    elif unit.language is Language.BINARY and Path(unit.path).is_file():
        for elf in elf_files(Path(unit.path)):
            for symbol in elf.symbols:
                if symbol.type == STT_FUNC and symbol.section:
                    yield Location(function=symbol.name), ""


def _inlined(module: Module, function: Function) -> Iterator[Location]:
    metadata, subprograms, seen = module.metadata, dict[str, None](), set()
    for node in _DEBUG_LOCATION.findall("\n".join(module.lines[function.first : function.last])):
        while node not in seen and (caller := metadata.inlined_at(node)):
            seen.add(node)
            subprograms[metadata.subprogram_of(node)] = None
            node = caller
    return (Location(*metadata.place(each), metadata.symbol_of(each)) for each in subprograms)

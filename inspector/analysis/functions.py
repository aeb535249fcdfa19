"""Lists the functions of a build or a trace."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.calls import called_functions
from inspector.elf.archives import elf_files
from inspector.elf.file import STT_FUNC
from inspector.ir.module import parse
from inspector.ir.names import short_name
from inspector.machine import probes
from inspector.model.build import Language, Unit
from inspector.model.function import FunctionEntry
from inspector.model.location import Location
from inspector.trace.trace import Trace


def defined_functions(units: Sequence[Unit]) -> list[FunctionEntry]:
    places = {place.function: place for unit in units for place in _definitions(unit)}
    return [
        FunctionEntry(name, short_name(name), place if place.line else None) for name, place in places.items()
    ]


def with_calls(defined: Sequence[FunctionEntry], trace: Trace) -> list[FunctionEntry]:
    """Adds the trace's counts. Where nothing is `defined`, the trace's own functions are listed."""
    entries = {entry.name: entry for entry in defined}
    counted = called_functions(trace)
    if not defined:
        places = {site.location.function: site.location for site in trace.sites if not site.in_runtime}
        for name in filter(None, [*(function.name for function in counted), *places]):
            place = places.get(name)
            entries[name] = FunctionEntry(name, short_name(name), place if place and place.line else None)
    for function in counted:
        if entry := entries.get(function.name):
            entries[entry.name] = replace(entry, calls=function.calls, seconds=function.self_seconds)
    return list(entries.values())


def _definitions(unit: Unit) -> Iterator[Location]:
    if unit.stages:
        yield from (function.location for function in parse(unit.stages[-1].ir).functions)
    elif unit.assembly:
        yield from (Location(function=name.strip('"')) for name in probes.defined_functions(unit.assembly))
    elif unit.language is Language.BINARY and Path(unit.path).is_file():
        for file in elf_files(Path(unit.path)):
            for symbol in file.symbols:
                if symbol.type == STT_FUNC and symbol.section:
                    yield Location(function=symbol.name)

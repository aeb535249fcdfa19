"""Names the callee that a buffer was inlined from, when there is IR but no debug information."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from inspector.analysis.frames.report import Inflation
from inspector.ir.function import Function
from inspector.ir.layout import UnsizedTypeError
from inspector.ir.module import Module, parse
from inspector.ir.syntax import split_type, unquote
from inspector.model.build import Unit
from inspector.model.location import Location

_CALLEE = re.compile(r'\b(?:call|invoke) [^@]*@("[^"]*"|[-\w$.]+)\(')
_SLACK_BYTES = 256  # an unnamed object's size takes in the padding and the scalars above it


def name_callee(units: Sequence[Unit], inflation: Inflation) -> Inflation:
    """In the IR as it came, the function's nearest callee that has a local of that size."""
    for module in (parse(unit.stages[0].ir) for unit in units if unit.stages):
        for position, function in enumerate(_reachable(module, inflation.function)):
            for size in _local_sizes(module, function):
                if position and 0 <= inflation.size - size <= _SLACK_BYTES:
                    place = Location(function=function.name)
                    return replace(inflation, callee=function.name, size=size, location=place)
    return inflation


def _reachable(module: Module, name: str) -> Iterator[Function]:
    names, seen = [name], {name}
    for each in names:
        if (function := module.function(each)) and function.is_definition:
            yield function
            body = "\n".join(module.lines[function.first : function.last])
            names += (
                new := [
                    callee
                    for callee in dict.fromkeys(map(unquote, _CALLEE.findall(body)))
                    if callee not in seen
                ]
            )
            seen.update(new)


def _local_sizes(module: Module, function: Function) -> Iterator[int]:
    for line in module.lines[function.first : function.last]:
        if operands := line.partition(" = alloca ")[2]:
            with suppress(UnsizedTypeError):
                yield module.layout.store_size(split_type(operands)[0]) or 0

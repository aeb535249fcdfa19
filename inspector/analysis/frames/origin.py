"""Names the callee that a buffer was inlined from, when there is IR but no debug information."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.analysis.frames.report import Inflation
from inspector.ir.instructions import CALLS, parse_call
from inspector.ir.module import Function, Module, parse
from inspector.ir.syntax import split_type
from inspector.model.build import Unit
from inspector.model.location import Location

_SLACK_BYTES = 256  # an unnamed object's size takes in the padding and the scalars above it


def name_callee(units: Sequence[Unit], inflation: Inflation) -> Inflation:
    """In the IR as it came, the function's nearest callee that has a local of that size."""
    for module in (parse(unit.stages[0].ir) for unit in units if unit.stages):
        for position, function in enumerate(_reachable(module, inflation.function)):
            for size in _local_sizes(function):
                if position and 0 <= inflation.size - size <= _SLACK_BYTES:
                    place = Location(function=function.name)
                    return replace(inflation, callee=function.name, size=size, location=place)
    return inflation


def _reachable(module: Module, name: str) -> Iterator[Function]:
    """The nearest first."""
    names, seen = [name], {name}
    for each in names:
        if (function := module.function(each)) and function.is_definition:
            yield function
            callees = (parse_call(i).callee for i in function.instructions if i.opcode in CALLS)
            names += [callee for callee in dict.fromkeys(callees) if callee not in seen]
            seen.update(names[len(seen) :])


def _local_sizes(function: Function) -> Iterator[int]:
    allocas = (instruction for instruction in function.instructions if instruction.opcode == "alloca")
    return (function.module.layout.store_size(split_type(each.operands)[0]) or 0 for each in allocas)

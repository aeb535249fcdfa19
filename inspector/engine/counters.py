"""Reads the counter pass's tables, once the guest has ended."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from inspector.engine.symbolizer import Symbolizer
from inspector.ir.module import Function, parse
from inspector.machine.base import Machine
from inspector.model.build import Build
from inspector.model.location import Location
from inspector.passes.counters.counts import FunctionCounts, count_function, line_counts
from inspector.passes.counters.lines import counted_stage
from inspector.passes.counters.plan import Plan
from inspector.trace.records import BranchCount, CallCount, Site
from inspector.trace.trace import Batch

_WORD = 8


def add_counts(batch: Batch, build: Build, machine: Machine, symbolizer: Symbolizer) -> None:
    """A site's offset is the number of its instruction in the function's IR."""

    def read_words(address: int, count: int) -> Sequence[int]:
        data = machine.memory.peek(address, count * _WORD)
        return machine.memory.layout(f"{count}Q").unpack(data) if len(data) == count * _WORD else ()

    units = []
    for number, unit in enumerate(build.units):
        if (stage := counted_stage(unit.stages)) is not None:
            plan = Plan(parse(unit.stages[stage].ir))
            linked = plan.table in machine.program.symbols  # the linker drops a table that no code uses
            cells = (
                read_words(machine.symbol(plan.table), plan.cell_count) if linked else [0] * plan.cell_count
            )
            units.append([count_function(function, cells, read_words) for function in plan.functions])
            batch.line_counts.append(line_counts(number, units[-1]))
    _add_edges(batch, [function for functions in units for function in functions], symbolizer)


def _add_edges(batch: Batch, functions: list[FunctionCounts], symbolizer: Symbolizer) -> None:
    site_of = cache(symbolizer.add)
    entered = [counted for counted in functions if counted.entries]
    by_name = {counted.function.name: counted.function.location for counted in entered}
    unexplained: Counter[Location] = Counter()
    for counted in entered:
        function, sites = counted.function, _sites(counted.function)
        unexplained[function.location] += counted.entries
        for source, target, count in counted.branches:
            batch.branch_counts.append(
                BranchCount(site_of(sites[source.first]), site_of(sites[target.first]), count)
            )
        for call, callee, count in counted.calls:
            name = callee if isinstance(callee, str) else symbolizer.frames_at(callee + 1)[-1].function
            own = function.module.function(name)  # a static function hides another unit's of its name
            entry = own.location if own and own.is_definition else by_name.get(name, Location(function=name))
            unexplained[entry] -= count
            callee_site = site_of(Site(location=entry)) if name else 0
            batch.call_counts.append(CallCount(site_of(sites[call.first]), callee_site, count))
    # The rest of a function's entries came from the runtime or a library.
    batch.call_counts += [
        CallCount(0, site_of(Site(location=at)), n) for at, n in unexplained.items() if n > 0
    ]


def _sites(function: Function) -> dict[int, Site]:
    """By each instruction's `first`."""
    place = function.module.metadata.place
    return {
        instruction.first: Site(
            location=Location(*place(instruction.attachment("dbg")), function.name), offset=offset
        )
        for offset, instruction in enumerate(function.instructions)
    }

"""Reads the counts that an instrumented guest kept, once it has ended."""

from collections import Counter

from inspector.engine.symbolizer import Symbolizer
from inspector.machine.base import Machine
from inspector.trace.records import CallCount, Site


def call_counts(machine: Machine, symbolizer: Symbolizer) -> list[CallCount]:
    """From mcount and the entry hook. A caller outside the program is unknown, as it is to gprof."""
    counts: Counter[tuple[tuple[int, Site], int]] = Counter()
    for caller, callee, count in machine.counted_calls():
        site = symbolizer.ids[caller] if caller in machine.user_code else 0
        arc = site, symbolizer.function_site(callee)
        counts[arc, callee] += count
    # mcount and the hook name a function by different addresses, and both count each call.
    largest: dict[tuple[int, Site], int] = {}
    for (arc, _), count in counts.items():
        largest[arc] = max(count, largest.get(arc, 0))
    callees = {callee: symbolizer.add(callee) for callee in dict.fromkeys(callee for _, callee in largest)}
    return [CallCount(caller, callees[callee], count) for (caller, callee), count in largest.items()]

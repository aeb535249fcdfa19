"""Finds the functions in code that neither a symbol nor the unwinder's index describes."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise

from inspector.algorithms.graphs import reachable
from inspector.analysis.frames import steps as do
from inspector.analysis.frames.steps import Decode, Steps


def functions_in(decode: Decode, code: bytes, address: int, entered: Iterable[int]) -> Iterator[range]:
    """The addresses of each function in a stretch of code that can be reached from `entered`."""
    addresses, steps = decode(code, address)
    indices = {at: index for index, at in enumerate(addresses)}
    entries = {indices[at] for at in entered if at in indices}
    jumps: dict[int, int] = {}
    named: dict[int, int] = {}  # what each instruction calls, or takes the address of
    for index, step in ((index, step) for index, each in enumerate(steps) for step in each):
        if not step.first and (target := indices.get(step.number)) is not None:
            if step.kind == do.GO:
                jumps[index] = target
            elif step.kind in (do.CALL, do.ADD):
                named[index] = target
    starts = {*entries, *named.values()}
    while tail_called := _left_for(sorted(starts), jumps) - starts:
        starts |= tail_called
    addresses.append(address + len(code))
    following, targets = dict(pairwise([*sorted(starts), len(steps)])), jumps | named
    end_of = cache(lambda start: _end(steps, jumps, range(start, following[start])))

    def onward(start: int) -> set[int]:
        return {targets[index] for index in range(start, end_of(start)) if index in targets} & starts

    for start in sorted(reachable(entries, onward, avoiding=set())):
        yield range(addresses[start], addresses[end_of(start)])


def _left_for(starts: list[int], jumps: dict[int, int]) -> set[int]:
    """The targets of the jumps that cross a function's start."""
    return {
        target
        for index, target in jumps.items()
        if bisect_left(starts, index + 1) != bisect_left(starts, target + 1)
    }


def _end(steps: list[Steps], jumps: dict[int, int], room: range) -> int:
    """What nothing leads to is padding, or a function that nothing calls. But a table may lead anywhere."""

    def onward(index: int) -> list[int]:
        goes_on = not steps[index] or steps[index][-1].kind != do.END
        return [each for each in (index + 1 if goes_on else -1, jumps.get(index, -1)) if each in room]

    reached = reachable([room.start], onward, avoiding=set())
    has_table = any(step.kind == do.SWITCH for index in reached for step in steps[index])
    return room.stop if has_table else max(reached) + 1

"""Vector clocks, each no longer than the slots that it has heard of."""

from inspector.races.arena import Arena
from inspector.races.kernel.jit import inlined, jit


@jit
def new_clock(arena: Arena) -> int:
    state = arena.state[0]
    state.clocks += 1
    return int(2 * state.clocks - 1)


@inlined
def epoch_of(arena: Arena, clock: int, slot: int) -> int:
    row = arena.clocks[clock]
    return int(arena.ticks[row.start + slot]) if slot < row.length else 0


@jit
def _lengthen(arena: Arena, clock: int, length: int) -> None:
    row, ticks = arena.clocks[clock], arena.ticks
    if length > row.capacity:
        state = arena.state[0]
        row.capacity = max(length, 2 * row.capacity)
        for slot in range(row.length):
            ticks[state.ticks + slot] = ticks[row.start + slot]
        row.start = state.ticks
        state.ticks += row.capacity
    for slot in range(row.length, length):
        ticks[row.start + slot] = 0
    row.length = max(row.length, length)


@jit
def advance(arena: Arena, clock: int, slot: int, epoch: int) -> None:
    _lengthen(arena, clock, slot + 1)
    index = arena.clocks[clock].start + slot
    arena.ticks[index] = max(arena.ticks[index], epoch)


@inlined
def clear(arena: Arena, clock: int) -> None:
    arena.clocks[clock].length = 0


@jit
def merge(arena: Arena, source: int, target: int) -> None:
    length = arena.clocks[source].length
    if length > arena.clocks[target].length:
        _lengthen(arena, target, length)
    ticks = arena.ticks
    source_start, target_start = arena.clocks[source].start, arena.clocks[target].start
    for slot in range(length):
        ticks[target_start + slot] = max(ticks[target_start + slot], ticks[source_start + slot])

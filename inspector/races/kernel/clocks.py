"""Vector clocks, each no longer than the slots that it has heard of."""

from inspector.compiled.functions import compiled
from inspector.races.arena import EXTENT, SLOTS, USUAL_SLOTS, Tables
from inspector.races.kernel.growth import make_room


@compiled(inline="never")
def expect_clocks(arena: Tables, end: int) -> None:
    make_room(arena, EXTENT.clocks, end)
    make_room(arena, EXTENT.origins, end)


@compiled(inline="never")
def new_clock(arena: Tables) -> int:
    state = arena.state[0]
    state.clocks += 1
    expect_clocks(arena, 2 * state.clocks)
    return int(2 * state.clocks - 1)


@compiled(inline="always")
def epoch_of(arena: Tables, clock: int, slot: int) -> int:
    row = arena.clocks[clock]
    return int(arena.ticks[row.start + slot]) if slot < row.length else 0


@compiled(inline="never")
def _widen(arena: Tables, clock: int, length: int) -> None:
    state, ticks, row = arena.state[0], arena.ticks, arena.clocks[clock]
    state.highest_clock = max(state.highest_clock, clock)
    widest = USUAL_SLOTS if length <= USUAL_SLOTS else SLOTS
    row.capacity = min(max(length + 7 & -8, 2 * row.capacity), widest)  # whole cache lines
    make_room(arena, EXTENT.ticks, state.ticks + row.capacity)
    for slot in range(row.length):
        ticks[state.ticks + slot] = ticks[row.start + slot]
    row.start = state.ticks
    state.ticks += row.capacity


@compiled(inline="always")
def advance(arena: Tables, clock: int, slot: int, epoch: int) -> None:
    row, ticks = arena.clocks[clock], arena.ticks
    if slot >= row.capacity:
        _widen(arena, clock, slot + 1)
    for index in range(row.start + row.length, row.start + slot + 1):
        ticks[index] = 0
    row.length = max(row.length, slot + 1)
    ticks[row.start + slot] = max(ticks[row.start + slot], epoch)


@compiled(inline="always")
def clear(arena: Tables, clock: int) -> None:
    arena.clocks[clock].length = 0


@compiled(inline="never")
def merge(arena: Tables, source: int, target: int) -> None:
    row, length, ticks = arena.clocks[target], arena.clocks[source].length, arena.ticks
    if length > row.capacity:
        _widen(arena, target, length)
    source_start, target_start, common = arena.clocks[source].start, row.start, min(length, row.length)
    row.length = max(row.length, length)
    for slot in range(common):
        ticks[target_start + slot] = max(ticks[target_start + slot], ticks[source_start + slot])
    for slot in range(common, length):
        ticks[target_start + slot] = ticks[source_start + slot]

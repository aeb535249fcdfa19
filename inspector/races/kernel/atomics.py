"""The order that atomic operations and fences give, as in C++ and OpenMP 5."""

from inspector.compiled.functions import compiled
from inspector.machine.probe_codes import ACQUIRES, RELEASES
from inspector.races.arena import CAPACITY, EXTENT, AtomicRow, FiberRow, Tables
from inspector.races.kernel.clocks import clear, merge, new_clock
from inspector.races.kernel.fibers import acquire, release
from inspector.races.kernel.growth import make_room


@compiled(inline="always")
def _bucket(address: int) -> int:
    return int((address >> 2) + (address >> 22) * 7919 & CAPACITY.first_atomics - 1)


@compiled(inline="always")
def _row_of(arena: Tables, address: int) -> AtomicRow:
    """One with no clock, if nothing was released through the variable."""
    row = arena.atomics[arena.first_atomics[_bucket(address)]]
    while row.clock and row.address != address:
        row = arena.atomics[row.following]
    return row


@compiled(inline="always")
def _add_row(arena: Tables, address: int) -> AtomicRow:
    state, bucket = arena.state[0], _bucket(address)
    state.atomic_clocks += 1
    make_room(arena, EXTENT.atomics, state.atomic_clocks + 1)
    row = arena.atomics[state.atomic_clocks]
    row.address, row.clock, row.following = address, new_clock(arena), arena.first_atomics[bucket]
    arena.first_atomics[bucket] = state.atomic_clocks
    return row


@compiled(inline="never")
def read_atomically(arena: Tables, fiber: FiberRow, address: int, order: int) -> None:
    row = _row_of(arena, address)
    if not row.clock:
        return
    if order & ACQUIRES:
        acquire(arena, fiber, row.clock)
    else:
        merge(arena, row.clock, fiber.fence_acquirable)


@compiled(inline="never")
def write_atomically(arena: Tables, fiber: FiberRow, address: int, order: int, replaces: bool) -> None:
    """An update continues the variable's release sequence, and a store that releases begins a new one."""
    if not order & RELEASES and not fiber.fenced:
        return
    row = _row_of(arena, address)
    if not row.clock:
        row = _add_row(arena, address)
    elif replaces and order & RELEASES:
        clear(arena, row.clock)
    if order & RELEASES:
        release(arena, fiber, row.clock)
    else:
        merge(arena, fiber.fence_released, row.clock)


@compiled(inline="never")
def fence(arena: Tables, fiber: FiberRow, order: int) -> None:
    if order & ACQUIRES:
        acquire(arena, fiber, fiber.fence_acquirable)
    if order & RELEASES:
        fiber.fenced = 1
        release(arena, fiber, fiber.fence_released)

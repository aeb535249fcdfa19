"""The order that atomic operations and fences give, as in C++ and OpenMP 5."""

from inspector.compiled.functions import compiled
from inspector.machine.probe_codes import ACQUIRES, RELEASES
from inspector.races.arena import CAPACITY, AtomicRow, FiberRow, Tables
from inspector.races.kernel.clocks import clear, merge, new_clock
from inspector.races.kernel.fibers import acquire, release
from inspector.races.records import Limit

_SHARED = -1  # the row serves several variables, which may only add to its clock


@compiled(inline="always")
def _row_of(arena: Tables, address: int) -> AtomicRow:
    return arena.atomics[((address >> 2) + (address >> 22) * 7919) & (CAPACITY.atomics - 1)]


@compiled(inline="never")
def read_atomically(arena: Tables, fiber: FiberRow, address: int, order: int) -> None:
    row = _row_of(arena, address)
    if row.address != address and row.address != _SHARED:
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
        row.address, row.clock = address, new_clock(arena)
        arena.state[0].atomic_clocks += 1
    elif row.address != address:
        row.address = _SHARED
        arena.state[0].passed_limits |= Limit.ATOMICS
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

"""Notes conflicting accesses that only the hand-over of a lock orders. A run with it reversed judges them.

A fiber that has taken a lock keeps a second clock, of what it would be ordered after without its locks. That
takes in other fibers' clocks whole, so a hand-over between two others can go unnoticed.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, AccessRow, FiberRow, StepRow, Tables, ThreadRow
from inspector.races.kernel.clocks import copy, epoch_of, merge
from inspector.races.kernel.fibers import MUTEX_KIND_BITS, acquire, new_segment
from inspector.races.kernel.hashing import mix
from inspector.races.records import ROUTINE_HANDOVERS
from inspector.trace.events import Mutex


@compiled(inline="always")
def code_of(place: int) -> int:
    """The probe's address: see `PROBE`."""
    return place >> 32


@compiled(inline="always")
def note_request(arena: Tables, thread: ThreadRow, step: StepRow) -> None:
    """Before the step in which the thread gets a lock. Its `time` may be that of the request already."""
    if not arena.fibers[thread.fiber].held:
        state = arena.state[0]
        state.lock_requests += 1
        request = arena.lock_requests[state.lock_requests & CAPACITY.lock_requests - 1]
        request.thread, request.before, request.granted = step.thread, thread.step_time, step.time


@compiled(inline="always")
def take_lock(arena: Tables, fiber: FiberRow, clock: int, kind: int) -> None:
    if kind == Mutex.ORDERED or kind == Mutex.ONCE:
        acquire(arena, fiber, clock)  # no schedule reverses these
        return
    if not fiber.has_locked:
        fiber.has_locked, fiber.ties = 1, fiber.ties + 1
        copy(arena, fiber.clock, fiber.without_locks)
    merge(arena, clock, fiber.clock)
    new_segment(arena, fiber)


@compiled(inline="always")
def is_handed_over(arena: Tables, fiber: FiberRow, earlier: AccessRow, later: AccessRow) -> bool:
    """Of two accesses that are ordered."""
    if not fiber.has_locked or earlier.thread == later.thread or earlier.slot == fiber.slot:
        return False
    for index in range(fiber.held):
        if fiber.mutexes[index] >> MUTEX_KIND_BITS == earlier.mutex:
            return False
    return bool(earlier.epoch > epoch_of(arena, fiber.without_locks, earlier.slot))


@compiled(inline="always")
def _time_outside_locks(arena: Tables, access: AccessRow) -> int:
    """When its thread held no lock yet, or -1 if that is forgotten."""
    if not access.mutex:
        return int(access.time)
    latest = arena.state[0].lock_requests
    for age in range(min(latest, CAPACITY.lock_requests)):
        request = arena.lock_requests[latest - age & CAPACITY.lock_requests - 1]
        if request.thread == access.thread and request.granted <= access.time:
            return int(request.before)
    return -1


@compiled(inline="never")
def note_handover(arena: Tables, earlier: AccessRow, later: AccessRow) -> None:
    """Keeps the first of each pair of probes, and counts the others between two barriers."""
    state, first, second = arena.state[0], code_of(earlier.place), code_of(later.place)
    for attempt in range(CAPACITY.handovers):
        row = arena.handovers[mix(first << 32 ^ second) + attempt & CAPACITY.handovers - 1]
        if not row.repeats:
            if 2 * state.handovers >= CAPACITY.handovers:
                return
            state.handovers += 1
            row.earlier, row.later, row.thread, row.last_time = first, second, earlier.thread, -1
            row.since, row.until = _time_outside_locks(arena, earlier), later.time
        elif row.earlier != first or row.later != second:
            continue
        if row.generation != state.generation and row.repeats < ROUTINE_HANDOVERS:
            row.generation, row.repeats, row.last_time = state.generation, 0, -1
        row.repeats += row.last_time != earlier.time or not row.repeats
        row.last_time = earlier.time
        return

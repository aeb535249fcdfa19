"""Fibers: the logical threads, which are threads, implicit tasks and explicit tasks.

A fiber stamps its accesses with its slot and its epoch, and its clock says which stamps it is ordered after.

Chunks, iterations and lanes get no slot of their own. They take a new epoch, and `order_of` calls the
fiber's own epochs from the other ones concurrent. Epochs of chunks are odd.
"""

from inspector.compiled.functions import compiled
from inspector.machine.probe_codes import SIMD_VARIABLES, THREAD_DEPENDENT, UNANALYSED
from inspector.races.arena import HELD_MUTEXES, AccessRow, FiberRow, Tables, ThreadRow
from inspector.races.kernel.clocks import advance, epoch_of, is_empty, merge, note_read
from inspector.races.records import FIXED_TEAM_SIZE, TEAM_OF_ONE, Limit, Role

ORDERED = 0
CONCURRENT = 1
OTHER_CHUNK = 2  # one thread ran both, but two might have
OTHER_SIMD_LANE = 3

ANY_DISTANCE = 1 << 32  # as a safelen: more lanes than a loop ever tells apart
MUTEX_KIND_BITS = 8  # in a fiber's `mutexes`, below the id


@compiled(inline="always")
def new_segment(arena: Tables, fiber: FiberRow) -> None:
    """Ends the life of all that is cached about the fiber's accesses."""
    state = arena.state[0]
    state.segments += 1
    fiber.segment = state.segments


@compiled(inline="never")
def tick(arena: Tables, fiber: FiberRow) -> None:
    slot = arena.slots[fiber.slot]
    slot.epoch = (slot.epoch + 2 & ~1) | (fiber.chunk_role != 0)
    fiber.epoch = slot.epoch
    new_segment(arena, fiber)


@compiled(inline="never")
def acquire(arena: Tables, fiber: FiberRow, clock: int) -> None:
    note_read(arena, clock)
    if is_empty(arena, clock):
        return
    merge(arena, clock, fiber.clock)
    if fiber.has_locked:
        merge(arena, clock, fiber.without_locks)
    fiber.ties += 1
    new_segment(arena, fiber)


@compiled(inline="always")
def publish(arena: Tables, fiber: FiberRow, clock: int) -> None:
    """To a clock that has all of the fiber's."""
    advance(arena, clock, fiber.slot, fiber.epoch)
    fiber.released_epoch = fiber.epoch
    fiber.ties += 1
    tick(arena, fiber)
    if fiber.loop_epoch:  # later iterations may count on what was published, and not look again
        fiber.loop_epoch = fiber.iteration_epoch = fiber.epoch


@compiled(inline="never")
def release(arena: Tables, fiber: FiberRow, clock: int) -> None:
    merge(arena, fiber.clock, clock)
    publish(arena, fiber, clock)


@compiled(inline="never")
def _update_past(arena: Tables, thread: ThreadRow, fiber: FiberRow) -> None:
    """With the fibers that wait below this one. Strict tasks are never in it: their `host` tells of them."""
    below = arena.fibers[fiber.below]
    while below.host == fiber.host and below.segment_in_past != below.segment:
        merge(arena, below.clock, thread.past)
        advance(arena, thread.past, below.slot, below.released_epoch)
        below.segment_in_past, below.ties = below.segment, below.ties + 1
        below = arena.fibers[below.below]


@compiled(inline="never")
def identify(arena: Tables, thread: ThreadRow, fiber: FiberRow) -> None:
    """Code that knows its thread may use memory kept for that thread, so the thread's own order counts."""
    if not fiber.knows_thread:
        fiber.knows_thread, fiber.ties = 1, fiber.ties + 1
        new_segment(arena, fiber)
        _update_past(arena, thread, fiber)
        acquire(arena, fiber, thread.past)
        if fiber.role == Role.TASK or fiber.chunk_role or fiber.loop_epoch:
            _note_work(arena, fiber)


@compiled(inline="always")
def _note_work(arena: Tables, fiber: FiberRow) -> None:
    if fiber.knows_thread and not fiber.flags & TEAM_OF_ONE:
        arena.state[0].passed_limits |= Limit.IDENTITY


@compiled(inline="always")
def exchanged(arena: Tables, thread: ThreadRow, fiber: FiberRow) -> None:
    """Outside shared work, a member can draw memory of its own from a pool, under a lock or atomically."""
    is_own_code = fiber.role == Role.IMPLICIT_TASK and not fiber.chunk_role and not fiber.loop_epoch
    if is_own_code and not fiber.is_followed and not fiber.combining:
        identify(arena, thread, fiber)


@compiled(inline="never")
def note_locked(fiber: FiberRow, mutex: int, kind: int) -> None:
    fiber.held = min(fiber.held + 1, HELD_MUTEXES)
    fiber.mutexes[fiber.held - 1] = mutex << MUTEX_KIND_BITS | kind


@compiled(inline="never")
def note_unlocked(fiber: FiberRow, mutex: int) -> None:
    kept = 0
    for index in range(fiber.held):
        if fiber.mutexes[index] >> MUTEX_KIND_BITS != mutex:
            fiber.mutexes[kept] = fiber.mutexes[index]
            kept += 1
    fiber.held = kept


@compiled(inline="never")
def begin_chunk(arena: Tables, fiber: FiberRow, role: int) -> None:
    """A role of 0 goes back to the member's own code."""
    fiber.chunk_role = role
    if role:
        _note_work(arena, fiber)
    tick(arena, fiber)
    fiber.chunk_epoch = fiber.epoch


@compiled(inline="never")
def begin_iteration(arena: Tables, fiber: FiberRow) -> None:
    if fiber.chunk_role:  # Clang's sections are the iterations of a static loop
        begin_chunk(arena, fiber, fiber.chunk_role)
    elif not fiber.flags & FIXED_TEAM_SIZE:
        _note_work(arena, fiber)
        tick(arena, fiber)
        fiber.iteration_epoch = fiber.epoch
        fiber.loop_epoch = fiber.loop_epoch or fiber.epoch


@compiled(inline="never")
def begin_simd_lane(arena: Tables, fiber: FiberRow, stack_pointer: int, safelen: int) -> None:
    tick(arena, fiber)
    fiber.simd_lane_epoch, fiber.simd_floor, fiber.safelen = fiber.epoch, stack_pointer, safelen
    fiber.simd_epoch = fiber.simd_epoch or fiber.epoch


@compiled(inline="never")
def share_with_simd_lanes(fiber: FiberRow, address: int, size: int) -> None:
    count = fiber.simd_variables
    if count < SIMD_VARIABLES:
        fiber.simd_low[count], fiber.simd_high[count] = address, address + size
        fiber.simd_variables = count + 1


@compiled(inline="always")
def is_own(fiber: FiberRow, access: AccessRow) -> bool:
    return bool(access.slot == fiber.slot and not access.is_inherited)


@compiled(inline="always")
def order_of(arena: Tables, fiber: FiberRow, earlier: AccessRow) -> int:
    """How an earlier access stands to the fiber's next one. It has been settled."""
    epoch = earlier.epoch
    if epoch <= epoch_of(arena, fiber.clock, earlier.slot):
        return ORDERED
    if earlier.slot != fiber.slot:
        return ORDERED if fiber.knows_thread and earlier.host == fiber.host else CONCURRENT
    if earlier.is_inherited:
        return ORDERED
    if (
        0 < fiber.simd_epoch <= epoch < fiber.simd_lane_epoch
        and (fiber.simd_lane_epoch - epoch) >> 1 < fiber.safelen
    ):
        return OTHER_SIMD_LANE
    if fiber.knows_thread:
        return ORDERED
    if 0 < fiber.loop_epoch <= epoch < fiber.iteration_epoch:
        return OTHER_CHUNK
    return OTHER_CHUNK if epoch < fiber.chunk_epoch and (epoch | fiber.epoch) & 1 else ORDERED


@compiled(inline="always")
def is_threads_own(
    arena: Tables, thread: ThreadRow, fiber: FiberRow, order: int, earlier: AccessRow, later: AccessRow
) -> bool:
    """Whether two accesses meet only because one thread made both, or ran what came between them."""
    if order == OTHER_CHUNK:
        flags, is_chunk = earlier.place | later.place, earlier.role == Role.CHUNK
        return bool(flags & THREAD_DEPENDENT or (flags & UNANALYSED and is_chunk))
    if order != CONCURRENT or not later.place & THREAD_DEPENDENT:
        return False
    if earlier.host == later.host:
        return True
    _update_past(arena, thread, fiber)
    return bool(earlier.epoch <= epoch_of(arena, thread.past, earlier.slot))


@compiled(inline="always")
def is_private(thread: ThreadRow, fiber: FiberRow, order: int, address: int) -> bool:
    """Whether another thread or lane, running the same code, would have had memory of its own here."""
    if order == OTHER_SIMD_LANE:
        is_shared = False
        for each in range(fiber.simd_variables):
            is_shared |= fiber.simd_low[each] <= address < fiber.simd_high[each]
        return bool(thread.stack_low <= address < fiber.simd_floor and not is_shared)
    on_stack = thread.stack_low <= address < fiber.stack_pointer
    return bool(order == OTHER_CHUNK and (on_stack or fiber.heap_low <= address < fiber.heap_high))


@compiled(inline="always")
def role_of(fiber: FiberRow) -> int:
    if fiber.combining:
        return int(fiber.combining)
    if fiber.simd_epoch:
        return Role.SIMD_LANE
    return Role.ITERATION if fiber.loop_epoch else int(fiber.chunk_role or fiber.role)

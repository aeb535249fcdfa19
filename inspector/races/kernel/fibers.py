"""Fibers: the logical threads, which are threads, implicit tasks and explicit tasks.

A fiber stamps its accesses with a slot and an epoch. Slots are only labels. Reusing or sharing one can hide
a race and never makes one up, so a slot that the fiber is already ordered after is preferred.

Chunks, iterations and lanes get no slot of their own. They take a new epoch, and `order_of` calls the
fiber's own epochs from the other ones concurrent. Epochs of chunks are odd.
"""

from inspector.compiled.functions import compiled
from inspector.machine.probe_codes import SIMD_VARIABLES, THREAD_DEPENDENT, UNANALYSED
from inspector.races.arena import (
    EXTENT,
    HELD_MUTEXES,
    SLOTS,
    USUAL_SLOTS,
    AccessRow,
    FiberRow,
    StepRow,
    Tables,
    ThreadRow,
)
from inspector.races.kernel.clocks import advance, clear, epoch_of, merge, new_clock
from inspector.races.kernel.growth import make_room
from inspector.races.records import FIXED_TEAM_SIZE, OWN_THREAD, TEAM_OF_ONE, Limit, Role

ORDERED = 0
CONCURRENT = 1
OTHER_CHUNK = 2  # one thread ran both, but two might have
OTHER_SIMD_LANE = 3

ANY_DISTANCE = 1 << 32  # as a safelen: more lanes than a loop ever tells apart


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
    merge(arena, clock, fiber.clock)
    if fiber.has_locked:
        merge(arena, clock, fiber.without_locks)
    new_segment(arena, fiber)


@compiled(inline="never")
def release(arena: Tables, fiber: FiberRow, clock: int) -> None:
    merge(arena, fiber.clock, clock)
    advance(arena, clock, fiber.slot, fiber.epoch)
    fiber.released_epoch = fiber.epoch
    tick(arena, fiber)
    if fiber.loop_epoch:  # later iterations may count on what was published, and not look again
        fiber.loop_epoch = fiber.iteration_epoch = fiber.epoch


@compiled(inline="never")
def identify(arena: Tables, thread: ThreadRow, fiber: FiberRow) -> None:
    """Code that knows its thread may use memory kept for that thread, so the thread's own order counts."""
    if not fiber.knows_thread:
        fiber.knows_thread = 1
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
    fiber.mutexes[fiber.held - 1] = mutex << 8 | kind


@compiled(inline="never")
def note_unlocked(fiber: FiberRow, mutex: int) -> None:
    kept = 0
    for index in range(fiber.held):
        if fiber.mutexes[index] >> 8 != mutex:
            fiber.mutexes[kept] = fiber.mutexes[index]
            kept += 1
    fiber.held = kept


@compiled(inline="never")
def _choose_slot(arena: Tables, clock: int, is_task: bool) -> int:
    """A thread always gets one to itself. Tasks can be millions, so one may follow another that has ended."""
    state, slots = arena.state[0], arena.slots
    row, first_free = arena.clocks[clock], SLOTS
    for slot in range(row.length):  # with no early exit, so that it is vectorised
        is_free = (slots[slot].users == 0) & (arena.ticks[row.start + slot] >= slots[slot].epoch)
        first_free = min(first_free, slot if is_free else SLOTS)
    if first_free < SLOTS:
        return first_free
    widest = min(USUAL_SLOTS + state.threads, SLOTS) if is_task else SLOTS
    if state.width >= (USUAL_SLOTS if is_task else widest):
        for _ in range(state.width + 1):
            state.next_slot = (state.next_slot + 1) % state.width
            if not slots[state.next_slot].users:
                break
        if not slots[state.next_slot].users or state.width >= widest:
            state.passed_limits |= Limit.SLOTS
            return int(state.next_slot)
    state.width += 1
    return int(state.width - 1)


@compiled(inline="never")
def begin_fiber(arena: Tables, thread: ThreadRow, step: StepRow) -> None:
    state = arena.state[0]
    index = state.free_fiber
    if index:
        state.free_fiber = arena.fibers[index].below
    else:
        state.fibers += 1
        index = state.fibers
        make_room(arena, EXTENT.fibers, index + 1)
        arena.fibers[index].fence_released = new_clock(arena)
        arena.fibers[index].fence_acquirable = new_clock(arena)
        arena.fibers[index].other_past = new_clock(arena)
        arena.fibers[index].without_locks = new_clock(arena)
    if thread.fiber:
        release(arena, arena.fibers[thread.fiber], thread.past)
    fiber = arena.fibers[index]
    fiber.below, thread.fiber = thread.fiber, index
    fiber.clock, fiber.stack_pointer, fiber.task = step.first, step.second, step.third
    fiber.role, fiber.flags = step.role, step.flags
    fiber.knows_thread = fiber.heap_low = fiber.heap_high = fiber.held = fiber.combining = 0
    fiber.chunk_role = fiber.chunk_epoch = fiber.loop_epoch = fiber.simd_epoch = 0
    fiber.released_epoch = fiber.fenced = fiber.has_locked = fiber.is_followed = fiber.simd_variables = 0
    clear(arena, fiber.fence_released)
    clear(arena, fiber.fence_acquirable)
    fiber.slot = _choose_slot(arena, fiber.clock, fiber.role == Role.TASK)
    arena.slots[fiber.slot].users += 1
    tick(arena, fiber)
    fiber.first_epoch = fiber.epoch
    if fiber.flags & OWN_THREAD:
        clear(arena, fiber.other_past)
        thread.past, fiber.other_past = fiber.other_past, thread.past
    if fiber.flags & TEAM_OF_ONE:
        identify(arena, thread, fiber)


@compiled(inline="never")
def end_fiber(arena: Tables, thread: ThreadRow) -> None:
    """Leaves all that the fiber did in its clock, for those that wait for it."""
    state, index = arena.state[0], thread.fiber
    fiber = arena.fibers[index]
    advance(arena, fiber.clock, fiber.slot, fiber.epoch)
    arena.slots[fiber.slot].users -= 1
    if fiber.flags & OWN_THREAD:
        thread.past, fiber.other_past = fiber.other_past, thread.past
    else:
        merge(arena, fiber.clock, thread.past)
    thread.fiber = fiber.below
    fiber.below, state.free_fiber = state.free_fiber, index
    if thread.fiber and arena.fibers[thread.fiber].knows_thread:
        acquire(arena, arena.fibers[thread.fiber], thread.past)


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
    return bool(access.slot == fiber.slot and access.epoch >= fiber.first_epoch)


@compiled(inline="always")
def order_of(arena: Tables, fiber: FiberRow, earlier: AccessRow) -> int:
    """How an earlier access stands to the fiber's next one."""
    epoch = earlier.epoch
    if epoch <= epoch_of(arena, fiber.clock, earlier.slot):
        return ORDERED
    if not is_own(fiber, earlier):
        return CONCURRENT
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
    arena: Tables, thread: ThreadRow, order: int, earlier: AccessRow, later: AccessRow
) -> bool:
    """Whether two accesses meet only because one thread made both, or ran what came between them."""
    if order == OTHER_CHUNK:
        flags, is_chunk = earlier.place | later.place, earlier.role == Role.CHUNK
        return bool(flags & THREAD_DEPENDENT or (flags & UNANALYSED and is_chunk))
    is_past = earlier.epoch <= epoch_of(arena, thread.past, earlier.slot)
    return bool(order == CONCURRENT and later.place & THREAD_DEPENDENT and is_past)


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
        return Role.REDUCTION
    if fiber.simd_epoch:
        return Role.SIMD_LANE
    return Role.ITERATION if fiber.loop_epoch else int(fiber.chunk_role or fiber.role)

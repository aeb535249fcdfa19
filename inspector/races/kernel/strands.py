"""Strands: the logical threads, which are threads, implicit tasks and explicit tasks.

A strand stamps its accesses with a slot and an epoch. Slots are only labels. Reusing or sharing one can hide
a race and never makes one up, so a slot that the strand is already ordered after is preferred.

Chunks, iterations and lanes get no slot of their own. They take a new epoch, and `order_of` calls the
strand's own epochs from the other ones concurrent. Epochs of chunks are odd.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import HELD_MUTEXES, SLOTS, AccessRow, StepRow, StrandRow, Tables, ThreadRow
from inspector.races.kernel.clocks import advance, clear, epoch_of, merge, new_clock
from inspector.races.records import FIXED, ROAMING, SOLITARY, Limit, Role

ORDERED = 0
CONCURRENT = 1
OTHER_CHUNK = 2  # one thread ran both, but two might have
OTHER_LANE = 3


@compiled(inline="always")
def new_segment(arena: Tables, strand: StrandRow) -> None:
    """Ends the life of all that is cached about the strand's accesses."""
    state = arena.state[0]
    state.segments += 1
    strand.segment = state.segments


@compiled(inline="never")
def tick(arena: Tables, strand: StrandRow) -> None:
    slot = arena.slots[strand.slot]
    slot.epoch = (slot.epoch + 2 & ~1) | (strand.chunk_role != 0)
    strand.epoch = slot.epoch
    new_segment(arena, strand)


@compiled(inline="never")
def acquire(arena: Tables, strand: StrandRow, clock: int) -> None:
    merge(arena, clock, strand.clock)
    new_segment(arena, strand)


@compiled(inline="never")
def release(arena: Tables, strand: StrandRow, clock: int) -> None:
    merge(arena, strand.clock, clock)
    advance(arena, clock, strand.slot, strand.epoch)
    strand.released_epoch = strand.epoch
    tick(arena, strand)
    if strand.loop_epoch:  # later iterations may count on what was published, and not look again
        strand.loop_epoch = strand.iteration_epoch = strand.epoch


@compiled(inline="never")
def identify(arena: Tables, thread: ThreadRow, strand: StrandRow) -> None:
    """Code that knows its thread may use memory kept for that thread, so the thread's own order counts."""
    if not strand.knows_thread:
        strand.knows_thread = 1
        acquire(arena, strand, thread.past)


@compiled(inline="always")
def exchanged(arena: Tables, thread: ThreadRow, strand: StrandRow) -> None:
    """Outside shared work, a member can draw memory of its own from a pool, under a lock or atomically."""
    if strand.role == Role.MEMBER and not strand.chunk_role and not strand.loop_epoch:
        identify(arena, thread, strand)


@compiled(inline="never")
def note_locked(strand: StrandRow, mutex: int, kind: int) -> None:
    strand.held = min(strand.held + 1, HELD_MUTEXES)
    strand.mutexes[strand.held - 1] = mutex << 8 | kind


@compiled(inline="never")
def note_unlocked(strand: StrandRow, mutex: int) -> None:
    kept = 0
    for index in range(strand.held):
        if strand.mutexes[index] >> 8 != mutex:
            strand.mutexes[kept] = strand.mutexes[index]
            kept += 1
    strand.held = kept


@compiled(inline="never")
def _choose_slot(arena: Tables, clock: int) -> int:
    state, slots = arena.state[0], arena.slots
    row, first_free = arena.clocks[clock], SLOTS
    for slot in range(row.length):  # with no early exit, so that it is vectorised
        is_free = (slots[slot].users == 0) & (arena.ticks[row.start + slot] >= slots[slot].epoch)
        first_free = min(first_free, slot if is_free else SLOTS)
    if first_free < SLOTS:
        return first_free
    if state.width < SLOTS:
        state.width += 1
        return int(state.width - 1)
    state.passed_limits |= Limit.SLOTS
    for _ in range(SLOTS + 1):
        state.next_slot = (state.next_slot + 1) % SLOTS
        if not slots[state.next_slot].users:
            break
    return int(state.next_slot)


@compiled(inline="never")
def begin_strand(arena: Tables, thread: ThreadRow, step: StepRow) -> None:
    state = arena.state[0]
    index = state.free_strand
    if index:
        state.free_strand = arena.strands[index].below
    else:
        state.strands += 1
        index = state.strands
        arena.strands[index].fence_released = new_clock(arena)
        arena.strands[index].fence_acquirable = new_clock(arena)
        arena.strands[index].other_past = new_clock(arena)
    if thread.strand:
        release(arena, arena.strands[thread.strand], thread.past)
    strand = arena.strands[index]
    strand.below, thread.strand = thread.strand, index
    strand.clock, strand.stack_pointer, strand.task = step.first, step.second, step.third
    strand.role, strand.flags = step.role, step.flags
    strand.knows_thread = strand.heap_low = strand.heap_high = strand.held = strand.combining = 0
    strand.chunk_role = strand.chunk_epoch = strand.loop_epoch = strand.lanes_epoch = 0
    strand.released_epoch = strand.fenced = 0
    clear(arena, strand.fence_released)
    clear(arena, strand.fence_acquirable)
    strand.slot = _choose_slot(arena, strand.clock)
    arena.slots[strand.slot].users += 1
    tick(arena, strand)
    strand.first_epoch = strand.epoch
    if strand.flags & ROAMING:
        clear(arena, strand.other_past)
        thread.past, strand.other_past = strand.other_past, thread.past
    if strand.flags & SOLITARY:
        identify(arena, thread, strand)


@compiled(inline="never")
def end_strand(arena: Tables, thread: ThreadRow) -> None:
    """Leaves all that the strand did in its clock, for those that wait for it."""
    state, index = arena.state[0], thread.strand
    strand = arena.strands[index]
    advance(arena, strand.clock, strand.slot, strand.epoch)
    arena.slots[strand.slot].users -= 1
    if strand.flags & ROAMING:
        thread.past, strand.other_past = strand.other_past, thread.past
    else:
        merge(arena, strand.clock, thread.past)
    thread.strand = strand.below
    strand.below, state.free_strand = state.free_strand, index
    if thread.strand and arena.strands[thread.strand].knows_thread:
        acquire(arena, arena.strands[thread.strand], thread.past)


@compiled(inline="never")
def begin_chunk(arena: Tables, strand: StrandRow, role: int) -> None:
    """A role of 0 goes back to the member's own code."""
    strand.chunk_role = role
    tick(arena, strand)
    strand.chunk_epoch = strand.epoch


@compiled(inline="never")
def begin_iteration(arena: Tables, strand: StrandRow) -> None:
    if strand.chunk_role:  # Clang's sections are the iterations of a static loop
        begin_chunk(arena, strand, strand.chunk_role)
    elif not strand.flags & FIXED:
        tick(arena, strand)
        strand.iteration_epoch = strand.epoch
        strand.loop_epoch = strand.loop_epoch or strand.epoch


@compiled(inline="never")
def begin_lane(arena: Tables, strand: StrandRow, stack_pointer: int, safelen: int) -> None:
    tick(arena, strand)
    strand.lane_epoch, strand.lane_floor, strand.safelen = strand.epoch, stack_pointer, safelen
    strand.lanes_epoch = strand.lanes_epoch or strand.epoch


@compiled(inline="always")
def is_own(strand: StrandRow, access: AccessRow) -> bool:
    return bool(access.slot == strand.slot and access.epoch >= strand.first_epoch)


@compiled(inline="always")
def order_of(arena: Tables, strand: StrandRow, earlier: AccessRow) -> int:
    """How an earlier access stands to the strand's next one."""
    epoch = earlier.epoch
    if epoch <= epoch_of(arena, strand.clock, earlier.slot):
        return ORDERED
    if not is_own(strand, earlier):
        return CONCURRENT
    if (
        0 < strand.lanes_epoch <= epoch < strand.lane_epoch
        and (strand.lane_epoch - epoch) >> 1 < strand.safelen
    ):
        return OTHER_LANE
    if strand.knows_thread:
        return ORDERED
    if 0 < strand.loop_epoch <= epoch < strand.iteration_epoch:
        return OTHER_CHUNK
    return OTHER_CHUNK if epoch < strand.chunk_epoch and (epoch | strand.epoch) & 1 else ORDERED


@compiled(inline="always")
def is_private(thread: ThreadRow, strand: StrandRow, order: int, address: int) -> bool:
    """Whether another thread or lane, running the same code, would have had memory of its own here."""
    if order == OTHER_LANE:
        return bool(thread.stack_low <= address < strand.lane_floor)
    on_stack = thread.stack_low <= address < strand.stack_pointer
    return bool(order == OTHER_CHUNK and (on_stack or strand.heap_low <= address < strand.heap_high))


@compiled(inline="always")
def role_of(strand: StrandRow) -> int:
    if strand.combining:
        return Role.REDUCTION
    if strand.lanes_epoch:
        return Role.LANE
    return Role.ITERATION if strand.loop_epoch else int(strand.chunk_role or strand.role)

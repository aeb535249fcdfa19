"""How a fiber begins and ends.

Most tasks are *strict*: they hear of nothing but their parent, and nobody hears of them but by waiting for
them. So are all their descendants. Such a task needs no place in any clock once it has ended. As in Feng and
Leiserson's SP-bags, its accesses pass to an *heir*:

- its parent, if that is already waiting for it. Exactly those who hear of the parent's present epoch will be
  ordered after the task.
- otherwise a *bag*: the slot of a strict sibling that the same taskwait, taskgroup and barrier wait for.
  While none of those waits has ended, whoever hears of one of the two will hear of the other.

SP-bags knows only fork and join. Here a task with any other tie keeps its slot, and clocks order it.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import EXTENT, FiberRow, StepRow, Tables, ThreadRow
from inspector.races.kernel.clocks import advance, clear, copy, merge, new_clock
from inspector.races.kernel.fibers import acquire, identify, new_segment, publish, tick
from inspector.races.kernel.growth import make_room
from inspector.races.kernel.slots import is_in_use, new_slot
from inspector.races.records import IS_AWAITED, OWN_THREAD, TEAM_OF_ONE


@compiled(inline="always")
def spawn(arena: Tables, thread: ThreadRow, fiber: FiberRow, clock: int) -> None:
    copy(arena, fiber.clock, clock)
    arena.clocks[clock].spawner = thread.fiber
    publish(arena, fiber, clock)


@compiled(inline="always")
def new_host(arena: Tables) -> int:
    state = arena.state[0]
    state.hosts += 1
    return int(state.hosts)


@compiled(inline="always")
def _new_fiber(arena: Tables) -> int:
    state = arena.state[0]
    index = state.free_fiber
    if index:
        state.free_fiber = arena.fibers[index].below
        return int(index)
    state.fibers += 1
    make_room(arena, EXTENT.fibers, state.fibers + 1)
    fiber = arena.fibers[state.fibers]
    fiber.fence_released, fiber.fence_acquirable = new_clock(arena), new_clock(arena)
    fiber.other_past, fiber.without_locks = new_clock(arena), new_clock(arena)
    return int(state.fibers)


@compiled(inline="never")
def begin_fiber(arena: Tables, thread: ThreadRow, step: StepRow) -> None:
    index = _new_fiber(arena)
    fiber = arena.fibers[index]
    fiber.below, thread.fiber = thread.fiber, index
    fiber.clock, fiber.stack_pointer, fiber.task = step.first, step.second, step.third
    fiber.role, fiber.flags = step.role, step.flags
    fiber.knows_thread = fiber.heap_low = fiber.heap_high = fiber.held = fiber.combining = 0
    fiber.chunk_role = fiber.chunk_epoch = fiber.loop_epoch = fiber.simd_epoch = 0
    fiber.released_epoch = fiber.fenced = fiber.has_locked = fiber.is_followed = fiber.simd_variables = 0
    clear(arena, fiber.fence_released)
    clear(arena, fiber.fence_acquirable)
    fiber.slot, fiber.ties = new_slot(arena, index), 0
    tick(arena, fiber)
    fiber.first_epoch = fiber.epoch
    fiber.host = arena.fibers[fiber.below].host if fiber.below else thread.host
    if fiber.flags & OWN_THREAD:
        fiber.host = new_host(arena)
        clear(arena, fiber.other_past)
        thread.past, fiber.other_past = fiber.other_past, thread.past
    if fiber.flags & TEAM_OF_ONE:
        identify(arena, thread, fiber)


@compiled(inline="always")
def _leave_thread(arena: Tables, thread: ThreadRow, fiber: FiberRow) -> None:
    state, index = arena.state[0], thread.fiber
    arena.slots[fiber.slot].fiber = 0
    thread.fiber = fiber.below
    fiber.below, state.free_fiber = state.free_fiber, index


@compiled(inline="never")
def end_fiber(arena: Tables, thread: ThreadRow, fiber: FiberRow) -> None:
    """Leaves all that the fiber did in its clock, for those that wait for it."""
    advance(arena, fiber.clock, fiber.slot, fiber.epoch)
    if fiber.flags & OWN_THREAD:
        thread.past, fiber.other_past = fiber.other_past, thread.past
    else:
        merge(arena, fiber.clock, thread.past)
    _leave_thread(arena, thread, fiber)
    if thread.fiber and arena.fibers[thread.fiber].knows_thread:
        acquire(arena, arena.fibers[thread.fiber], thread.past)


@compiled(inline="always")
def _open_bag(arena: Tables, siblings: int, barrier: int, group: int) -> int:
    """0 if there is none for a task that these clocks wait for."""
    clocks = arena.clocks
    bag = arena.slots[clocks[siblings].bag]
    is_alike = bag.siblings == siblings and bag.barrier == barrier and bag.group == group
    last_read = max(clocks[siblings].last_read, clocks[barrier].last_read, clocks[group].last_read)
    return int(clocks[siblings].bag) if is_alike and is_in_use(arena, bag) and last_read < bag.opened else 0


@compiled(inline="never")
def finish_task(arena: Tables, thread: ThreadRow, fiber: FiberRow, step: StepRow) -> None:
    siblings, barrier, group, slot = step.first, step.second, step.third, arena.slots[fiber.slot]
    if fiber.ties:
        end_fiber(arena, thread, fiber)
        for clock in (siblings, barrier, group):
            if clock:
                merge(arena, fiber.clock, clock)
        return
    if step.flags & IS_AWAITED:
        parent = arena.fibers[arena.clocks[fiber.clock].spawner]
        slot.heir, slot.heir_epoch = parent.slot, parent.epoch
        parent.ties -= 1
    else:
        slot.heir = _open_bag(arena, siblings, barrier, group)
        slot.heir_epoch = arena.slots[slot.heir].epoch
    if not slot.heir:
        new_segment(arena, fiber)
        slot.siblings, slot.barrier, slot.group, slot.opened = siblings, barrier, group, fiber.segment
        arena.clocks[siblings].bag = fiber.slot
        for clock in (siblings, barrier, group):  # they hear of the rest of its clock from its parent
            if clock:
                advance(arena, clock, fiber.slot, fiber.epoch)
    clear(arena, fiber.clock)
    _leave_thread(arena, thread, fiber)

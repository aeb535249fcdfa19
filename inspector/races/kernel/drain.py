"""Reads the probes and the steps, merged back into the order in which they happened."""

from inspector.compiled.functions import compiled
from inspector.compiled.primitives import call_c
from inspector.machine.probe_codes import (
    ACQUIRES,
    IN_TOOL,
    LISTED,
    PROBE_CAPACITY,
    RANGE,
    RELEASES,
    SIZE_MASK,
    WRITES,
    Probe,
)
from inspector.races.arena import CELLS_PER_PAGE, LOOKAHEAD, FiberRow, Tables, ThreadRow
from inspector.races.kernel.atomics import fence, read_atomically, write_atomically
from inspector.races.kernel.calls import enter_function, leave_function
from inspector.races.kernel.collector import collect
from inspector.races.kernel.fibers import (
    begin_iteration,
    begin_simd_lane,
    exchanged,
    identify,
    new_segment,
    share_with_simd_lanes,
)
from inspector.races.kernel.iterations import can_share_epoch, probe_address
from inspector.races.kernel.pages import fill
from inspector.races.kernel.reuse import forget
from inspector.races.kernel.shadow import (
    expect_touch,
    touch,
    touch_freed,
    touch_listed,
    touch_range,
)
from inspector.races.kernel.sites import site_of
from inspector.races.kernel.steps import expect_steps, take_step
from inspector.races.kernel.whereabouts import drop_block, note_block, note_fault, note_free
from inspector.races.records import ATOMIC, STEP_CAPACITY, Concurrency


@compiled(inline="always")
def _is_checked(arena: Tables, thread: ThreadRow, fiber: FiberRow) -> bool:
    is_concurrent = arena.state[0].concurrency != Concurrency.NONE or fiber.simd_epoch
    return bool(is_concurrent and thread.fiber and not thread.ignoring)


@compiled(inline="never")
def _atomic(
    arena: Tables, thread: ThreadRow, fiber: FiberRow, kind: int, address: int, detail: int, place: int
) -> None:
    if thread.ignoring >= IN_TOOL:
        return
    if kind != Probe.ATOMIC_STORE and arena.state[0].atomic_clocks:
        read_atomically(arena, fiber, address, detail)
    if kind == Probe.ATOMIC_UPDATE:
        exchanged(arena, thread, fiber)
    if _is_checked(arena, thread, fiber):
        access_kind = ATOMIC | (kind != Probe.ATOMIC_LOAD)
        touch(arena, thread, fiber, place, access_kind, address, detail & SIZE_MASK)
    if kind != Probe.ATOMIC_LOAD:
        write_atomically(arena, fiber, address, detail, kind == Probe.ATOMIC_STORE)


@compiled(inline="never")
def _other_probe(
    arena: Tables, thread: ThreadRow, fiber: FiberRow, kind: int, address: int, detail: int, tail: int
) -> None:
    if kind == Probe.ALLOCATE:
        size = detail << 32 | tail & 0xFFFFFFFF
        note_block(arena, thread, address, size, tail >> 32)
        forget(arena, address, address + size)
        fiber.heap_low = min(fiber.heap_low or address, address)
        fiber.heap_high = max(fiber.heap_high, address + size)
    elif kind == Probe.FORGET:
        drop_block(arena, address)
        forget(arena, address, address + tail)
    elif kind == Probe.RESTS:
        note_free(arena, thread, address, tail >> 32)
    elif kind == Probe.FAULT:
        note_fault(arena, thread, detail, address, tail)
    elif kind == Probe.FENCE and thread.ignoring < IN_TOOL:
        fence(arena, fiber, detail)
    elif kind == Probe.ITERATION:
        begin_iteration(arena, fiber)
    elif kind == Probe.ITERATIONS_END:
        fiber.loop_epoch = fiber.laps[0] = 0
        new_segment(arena, fiber)
    elif kind == Probe.SIMD_LANE:
        begin_simd_lane(arena, fiber, address, tail)
    elif kind == Probe.SIMD_END and fiber.simd_epoch:
        fiber.simd_epoch = fiber.laps[1] = fiber.simd_variables = 0
        new_segment(arena, fiber)
    elif kind == Probe.SIMD_SHARED:
        share_with_simd_lanes(fiber, address, tail)
    elif kind == Probe.FOLLOWED:
        fiber.is_followed = tail
    elif kind == Probe.SAMPLE:
        thread.time = tail
        new_segment(arena, fiber)
    elif kind == Probe.IDENTIFY:
        identify(arena, thread, fiber)
    elif kind == Probe.IGNORE:
        thread.ignoring += tail
    elif kind == Probe.ACQUIRE and thread.ignoring < IN_TOOL:
        read_atomically(arena, fiber, address, ACQUIRES)
    elif kind == Probe.RELEASE and thread.ignoring < IN_TOOL:
        write_atomically(arena, fiber, address, RELEASES, False)


@compiled(inline="never")
def _read_accesses(arena: Tables, thread: ThreadRow, fiber: FiberRow, index: int, end: int) -> int:
    """The probes that there are most of. Stops at any other, and gives its index."""
    probes, is_checked = arena.probes, _is_checked(arena, thread, fiber)
    atomic = ATOMIC if fiber.combining else 0
    while index < end:
        head, tail = probes[index].head, probes[index].tail
        kind, size, address = head & 255, head >> 8 & 255, probe_address(head)
        if kind < LISTED:
            expect_touch(arena, probe_address(probes[index + LOOKAHEAD].head))
            if is_checked:
                touch(arena, thread, fiber, tail, kind | atomic, address, size)
        elif kind < RANGE:
            if is_checked:
                site = site_of(arena, thread, fiber, tail, kind & WRITES | atomic)
                touch_listed(arena, site, 2 * index + 2, address, size)
            index += address + 1 >> 1
        elif kind < Probe.CALL:
            index += 1
            if is_checked:
                touch_range(arena, thread, fiber, tail, kind & WRITES | atomic, address, size, probes[index])
        elif kind == Probe.CALL:
            enter_function(arena, thread, address, tail >> 32, tail << 32 >> 32)
        elif kind == Probe.RETURN:
            leave_function(arena, thread)
        elif Probe.ATOMIC_LOAD <= kind <= Probe.ATOMIC_UPDATE and thread.fiber:
            _atomic(arena, thread, fiber, kind, address, size, tail)
        elif (kind != Probe.ITERATION and kind != Probe.SIMD_LANE) or not can_share_epoch(
            arena, thread, fiber, index, end
        ):
            break
        index += 1
    return index


@compiled(inline="never")
def _read_probes(arena: Tables, index: int, end: int) -> None:
    state = arena.state[0]
    while True:
        thread = arena.threads[state.running]
        fiber = arena.fibers[thread.fiber]
        index = _read_accesses(arena, thread, fiber, index, end)
        if index >= end:
            return
        head, tail = arena.probes[index].head, arena.probes[index].tail
        kind, address = head & 255, probe_address(head)
        if kind == Probe.SWITCH:
            state.running, arena.threads[address].time = address, tail
        elif kind == Probe.SKIPPING:
            state.skips = 1
        elif kind == Probe.FREE:
            index += 1
            if _is_checked(arena, thread, fiber):
                access_kind, size = WRITES | (ATOMIC if fiber.combining else 0), arena.probes[index].head
                touch_freed(arena, thread, fiber, tail, access_kind, address, address + size)
        elif thread.fiber:  # a thread's destructors run after its end
            _other_probe(arena, thread, fiber, kind, address, head >> 8 & 255, tail)
        index += 1


@compiled(nogil=True)
def serve(arena: Tables, filled: int, drained: int) -> None:
    """Drains the batch that each byte on one pipe names, and answers on the other with the count of races.

    It waits here and not in Python, so that it never competes with the scheduler for the interpreter.
    """
    collect(arena)  # which sets up the empty tables
    fill(arena, 0, CELLS_PER_PAGE, 0)  # `expect_touch` often points here, and is slow on unmapped memory
    while call_c("read", filled, arena.message, 1) == 1:
        batch = arena.message[0]
        first = done = batch * PROBE_CAPACITY
        for index in range(batch * STEP_CAPACITY, batch * STEP_CAPACITY + arena.batches[batch].steps):
            step = arena.steps[index]
            expect_steps(arena, index)
            if done < first + step.position:
                _read_probes(arena, done, first + step.position)
                done = first + step.position
            take_step(arena, step)
        _read_probes(arena, done, first + arena.batches[batch].probes)
        arena.scratch[0] = arena.state[0].races
        call_c("write", drained, arena.scratch, 8)

"""Reads the probes and the steps, merged back into the order in which they happened."""

from numba.core import types

from inspector.races.arena import BATCHES, THREAD_LOCAL_BLOCKS, Arena
from inspector.races.kernel.atomics import fence, read_atomically, write_atomically
from inspector.races.kernel.calls import enter_function, leave_function
from inspector.races.kernel.clocks import clear, merge, new_clock
from inspector.races.kernel.collector import collect_if_due
from inspector.races.kernel.jit import Row, jit, mix
from inspector.races.kernel.shadow import (
    access_for,
    adopt_stack,
    forget,
    forget_dead_frames,
    touch,
    touch_bytes,
    touch_range,
)
from inspector.races.kernel.strands import (
    acquire,
    begin_chunk,
    begin_iteration,
    begin_lane,
    begin_strand,
    end_strand,
    exchanged,
    identify,
    new_segment,
    release,
)
from inspector.races.records import (
    ACQUIRES,
    ATOMIC,
    PROBE_CAPACITY,
    RANGE,
    RELEASES,
    SIZE_MASK,
    STEP_CAPACITY,
    WRITES,
    Probe,
    Step,
)

# After this many new histories in one loop's chunks, a thread's further chunks of it count as one.
_CHUNK_BUDGET = 1 << 18
_read = types.ExternalFunction("read", types.int64(types.int32, types.voidptr, types.int64))
_write = types.ExternalFunction("write", types.int64(types.int32, types.voidptr, types.int64))


@jit
def _atomic(arena: Arena, thread: Row, strand: Row, kind: int, address: int, detail: int, place: int) -> None:
    if kind != Probe.ATOMIC_STORE:
        read_atomically(arena, strand, address, detail)
    if kind == Probe.ATOMIC_UPDATE:
        exchanged(arena, thread, strand)
    if not thread.ignoring:
        access = access_for(arena, thread, strand, place, ATOMIC | (kind != Probe.ATOMIC_LOAD))
        touch_bytes(arena, access, address, address + (detail & SIZE_MASK), True)
    if kind != Probe.ATOMIC_LOAD:
        write_atomically(arena, strand, address, detail, kind == Probe.ATOMIC_STORE)


@jit
def _other_probe(
    arena: Arena, thread: Row, strand: Row, kind: int, address: int, detail: int, tail: int
) -> None:
    if Probe.ATOMIC_LOAD <= kind <= Probe.ATOMIC_UPDATE:
        _atomic(arena, thread, strand, kind, address, detail, tail)
    elif kind == Probe.ALLOCATE:
        forget(arena, address, address + tail)
        strand.heap_low = min(strand.heap_low or address, address)
        strand.heap_high = max(strand.heap_high, address + tail)
    elif kind == Probe.FORGET:
        forget(arena, address, address + tail)
    elif kind == Probe.FENCE:
        fence(arena, strand, detail)
    elif kind == Probe.ITERATION:
        begin_iteration(arena, strand)
    elif kind == Probe.ITERATIONS_END:
        strand.loop_epoch = 0
        new_segment(arena, strand)
    elif kind == Probe.LANE:
        begin_lane(arena, strand, address, tail)
    elif kind == Probe.LANES_END:
        strand.lanes_epoch = 0
        new_segment(arena, strand)
    elif kind == Probe.IDENTIFY:
        identify(arena, thread, strand)
    elif kind == Probe.IGNORE:
        thread.ignoring += tail
    elif kind == Probe.ACQUIRE:
        read_atomically(arena, strand, address, ACQUIRES)
    elif kind == Probe.RELEASE:
        write_atomically(arena, strand, address, RELEASES, False)


@jit
def _read_probes(arena: Arena, index: int, end: int) -> None:
    thread = arena.threads[arena.state[0].running]
    strand = arena.strands[thread.strand]
    index = max(index, 0)
    while index < end:
        head, tail = arena.probes[index].head, arena.probes[index].tail
        kind, detail, address = head & 255, head >> 8 & 255, head >> 16 & (1 << 48) - 1
        extent = arena.probes[index + 1]
        index += 2 if RANGE <= kind < Probe.CALL or kind == Probe.FREE else 1
        if kind == Probe.CALL:
            enter_function(arena, thread, address, tail >> 32)
        elif kind == Probe.RETURN:
            leave_function(arena, thread)
        elif not thread.strand:  # a thread's destructors run after its end
            continue
        elif kind < Probe.CALL or kind == Probe.FREE:
            collect_if_due(arena)
            if thread.ignoring:
                continue
            access = access_for(arena, thread, strand, tail, WRITES if kind == Probe.FREE else kind & ~RANGE)
            if kind < RANGE:
                touch(arena, access, address, detail)
            elif kind < Probe.CALL:
                touch_range(arena, access, address, detail, extent.head, extent.tail)
            else:
                touch_bytes(arena, access, address, address + extent.head, False)
        else:
            collect_if_due(arena)
            _other_probe(arena, thread, strand, kind, address, detail, tail)


@jit
def _strand_step(arena: Arena, thread: Row, strand: Row, step: Row) -> None:
    kind = step.kind
    if kind == Step.SPAWN:
        clear(arena, step.first)
        release(arena, strand, step.first)
    elif kind == Step.END:
        forget_dead_frames(arena, thread, strand.stack_pointer)
        end_strand(arena, thread)
    elif kind == Step.ACQUIRE:
        acquire(arena, strand, step.first)
    elif kind == Step.RELEASE:
        release(arena, strand, step.first)
    elif kind == Step.LOCK:
        strand.mutex, strand.mutex_kind = step.second, step.third
        acquire(arena, strand, step.first)
        exchanged(arena, thread, strand)
    elif kind == Step.UNLOCK:
        strand.mutex, strand.mutex_kind = step.second, step.third
        release(arena, strand, step.first)
    elif kind == Step.CHUNK:
        strand.chunk_budget = mix(step.first) & (len(arena.chunk_budgets) - 1)
        spent = step.first and arena.chunk_budgets[strand.chunk_budget].spent > _CHUNK_BUDGET
        if not (spent and strand.chunk_role):
            begin_chunk(arena, strand, step.role)
    elif kind == Step.CHUNKS_END:
        begin_chunk(arena, strand, step.role)
    elif kind == Step.IDENTIFY:
        identify(arena, thread, strand)
    elif kind == Step.COMBINE:
        strand.combining = step.first
        new_segment(arena, strand)
    elif kind == Step.FLUSH:
        fence(arena, strand, ACQUIRES | RELEASES)


@jit
def _take_step(arena: Arena, step: Row) -> None:
    kind, thread = step.kind, arena.threads[step.thread]
    if kind == Step.MERGE:
        merge(arena, step.first, step.second)
        if step.third:
            merge(arena, step.first, step.third)
    elif kind == Step.CLEAR:
        clear(arena, step.first)
    elif kind == Step.COPY:
        clear(arena, step.second)
        merge(arena, step.first, step.second)
    elif kind == Step.FORGET:
        forget(arena, step.first, step.first + step.second)
    elif kind == Step.STACK:
        adopt_stack(arena, step.thread, step.first, step.second)
        thread.past = new_clock(arena)
    elif kind == Step.THREAD_LOCAL:
        forget(arena, step.first, step.second)
        block = min(thread.blocks, THREAD_LOCAL_BLOCKS - 1)
        thread.block_low[block], thread.block_high[block], thread.blocks = step.first, step.second, block + 1
    else:
        thread.time = step.time
        if kind == Step.SWITCH:
            arena.state[0].running = step.thread
        elif kind == Step.BEGIN:
            forget_dead_frames(arena, thread, step.second)
            begin_strand(arena, thread, step)
        elif thread.strand:
            _strand_step(arena, thread, arena.strands[thread.strand], step)


@jit
def serve(arena: Arena, filled: int, drained: int) -> None:
    """Drains the next batch for each byte on one pipe, and answers on the other with the count of races.

    It waits here and not in Python, so that it never competes with the scheduler for the interpreter.
    """
    batch = 0
    while _read(filled, arena.scratch.ctypes, 1) == 1:
        first = done = batch * PROBE_CAPACITY
        for index in range(arena.batches[batch].steps):
            step = arena.steps[batch * STEP_CAPACITY + index]
            if done < first + step.position:
                _read_probes(arena, done, first + step.position)
                done = first + step.position
            _take_step(arena, step)
        _read_probes(arena, done, first + arena.batches[batch].probes)
        arena.scratch[0] = arena.state[0].races
        _write(drained, arena.scratch.ctypes, 8)
        batch = (batch + 1) % BATCHES

"""Carries out the runtime's steps."""

from inspector.compiled.functions import compiled
from inspector.compiled.primitives import prefetch
from inspector.machine.probe_codes import ACQUIRES, RELEASES
from inspector.races.arena import (
    LOOKAHEAD,
    THREAD_LOCAL_BLOCKS,
    FiberRow,
    StepRow,
    Tables,
    ThreadRow,
)
from inspector.races.kernel.atomics import fence
from inspector.races.kernel.calls import enter_fiber, leave_fiber, note_origin
from inspector.races.kernel.clocks import clear, copy, expect_clocks, merge, new_clock
from inspector.races.kernel.collector import collect, is_collection_due
from inspector.races.kernel.fibers import (
    acquire,
    begin_chunk,
    exchanged,
    identify,
    new_segment,
    note_locked,
    note_unlocked,
    release,
)
from inspector.races.kernel.handovers import note_request, take_lock
from inspector.races.kernel.lives import begin_fiber, end_fiber, finish_task, new_host, spawn
from inspector.races.kernel.pages import forget_all
from inspector.races.kernel.reuse import adopt_stack, forget, forget_dead_frames
from inspector.races.kernel.slots import begin_census
from inspector.races.kernel.trees import root_of
from inspector.races.records import Concurrency, Step


@compiled(inline="never")
def _fiber_step(arena: Tables, thread: ThreadRow, fiber: FiberRow, step: StepRow) -> None:
    kind = step.kind
    if kind == Step.SPAWN:
        if arena.state[0].concurrency == Concurrency.NONE:
            arena.state[0].concurrency = Concurrency.ANY
        arena.state[0].unbegun += 1 + step.second
        note_origin(arena, thread, step.first, step.third)
        spawn(arena, thread, fiber, step.first)
    elif kind == Step.END or kind == Step.FINISH:
        forget_dead_frames(arena, thread, fiber.stack_pointer)
        leave_fiber(arena, thread)
        if kind == Step.END:
            end_fiber(arena, thread, fiber)
        else:
            finish_task(arena, thread, fiber, step)
    elif kind == Step.ACQUIRE:
        acquire(arena, fiber, step.first)
    elif kind == Step.RELEASE:
        release(arena, fiber, step.first)
    elif kind == Step.LOCK:
        note_locked(fiber, step.second, step.third)
        take_lock(arena, fiber, step.first, step.third)
        exchanged(arena, thread, fiber)
    elif kind == Step.UNLOCK:
        note_unlocked(fiber, step.second)
        release(arena, fiber, step.first)
    elif kind == Step.CHUNK:
        begin_chunk(arena, fiber, step.role)
    elif kind == Step.IDENTIFY:
        identify(arena, thread, fiber)
    elif kind == Step.COMBINE:
        fiber.combining, fiber.reducing_team = step.first, step.second
        new_segment(arena, fiber)
    elif kind == Step.FLUSH:
        fence(arena, fiber, ACQUIRES | RELEASES)


@compiled(inline="always")
def expect_steps(arena: Tables, index: int) -> None:
    """A program with many locks finds few of their clocks in the cache."""
    near, far = arena.steps[index + LOOKAHEAD // 2], arena.steps[index + LOOKAHEAD]
    if far.kind == Step.LOCK:
        prefetch(arena.clocks, far.first)
    if near.kind == Step.LOCK:
        prefetch(arena.nodes, root_of(arena.clocks[near.first].tree))


@compiled(inline="never")
def take_step(arena: Tables, step: StepRow) -> None:
    kind, thread = step.kind, arena.threads[step.thread]
    if kind == Step.MERGE:
        merge(arena, step.first, step.second)
        if step.third:
            merge(arena, step.first, step.third)
    elif kind == Step.CLEAR:
        clear(arena, step.first)
    elif kind == Step.COPY:
        arena.clocks[step.second].origin = arena.clocks[step.first].origin
        copy(arena, step.first, step.second)
    elif kind == Step.FORGET:
        forget(arena, step.first, step.first + step.second)
    elif kind == Step.CONCURRENCY:
        arena.state[0].joins += step.first == Concurrency.NONE
        if arena.state[0].concurrency != Concurrency.ANY:
            arena.state[0].concurrency = step.first
            if step.first != Concurrency.ANY:
                forget_all(arena)
                begin_census(arena)
    elif kind == Step.MORE_CLOCKS:
        expect_clocks(arena, step.first)
    elif kind == Step.JOINED:
        arena.state[0].joins += 1
    elif kind == Step.STACK:
        adopt_stack(arena, step.thread, step.first, step.second)
        thread.past, thread.host = new_clock(arena), new_host(arena)
    elif kind == Step.THREAD_LOCAL:
        forget(arena, step.first, step.second)
        block = min(thread.blocks, THREAD_LOCAL_BLOCKS - 1)
        thread.block_low[block], thread.block_high[block], thread.blocks = step.first, step.second, block + 1
    else:
        if kind == Step.LOCK:
            note_request(arena, thread, step)
        thread.time = thread.step_time = step.time
        if kind == Step.BEGIN:
            arena.state[0].unbegun = max(arena.state[0].unbegun - 1, 0)  # nothing spawns the initial thread
            if is_collection_due(arena):
                collect(arena)
            forget_dead_frames(arena, thread, step.second)
            enter_fiber(arena, thread, step.first)
            begin_fiber(arena, thread, step)
        elif thread.fiber:
            _fiber_step(arena, thread, arena.fibers[thread.fiber], step)
        elif kind == Step.SPAWN:  # by a destructor, after its thread's end
            arena.clocks[step.first].spawner = 0

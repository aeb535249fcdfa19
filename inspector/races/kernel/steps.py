"""Carries out the runtime's steps."""

from inspector.compiled.functions import compiled
from inspector.compiled.primitives import prefetch
from inspector.machine.probe_codes import ACQUIRES, RELEASES
from inspector.races.arena import (
    CAPACITY,
    LOOKAHEAD,
    THREAD_LOCAL_BLOCKS,
    StepRow,
    StrandRow,
    Tables,
    ThreadRow,
)
from inspector.races.kernel.atomics import fence
from inspector.races.kernel.clocks import clear, merge, new_clock
from inspector.races.kernel.hashing import mix
from inspector.races.kernel.pages import forget_all
from inspector.races.kernel.reuse import adopt_stack, forget, forget_dead_frames
from inspector.races.kernel.strands import (
    acquire,
    begin_chunk,
    begin_strand,
    end_strand,
    exchanged,
    identify,
    new_segment,
    note_locked,
    note_unlocked,
    release,
)
from inspector.races.records import Company, Limit, Step

# After this many new histories in one loop's chunks, a thread's further chunks of it count as one.
_CHUNK_BUDGET = 1 << 18


@compiled(inline="never")
def _strand_step(arena: Tables, thread: ThreadRow, strand: StrandRow, step: StepRow) -> None:
    kind = step.kind
    if kind == Step.SPAWN:
        if arena.state[0].company == Company.NONE:
            arena.state[0].company = Company.ANY
        arena.state[0].unbegun += 1 + step.second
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
        note_locked(strand, step.second, step.third)
        acquire(arena, strand, step.first)
        exchanged(arena, thread, strand)
    elif kind == Step.UNLOCK:
        note_unlocked(strand, step.second)
        release(arena, strand, step.first)
    elif kind == Step.CHUNK:
        strand.chunk_budget = mix(step.first) & (CAPACITY.chunk_budgets - 1)
        spent = step.first and arena.chunk_budgets[strand.chunk_budget].spent > _CHUNK_BUDGET
        if spent and strand.chunk_role:
            arena.state[0].passed_limits |= Limit.CHUNKS
        else:
            begin_chunk(arena, strand, step.role)
    elif kind == Step.CHUNKS_END:
        begin_chunk(arena, strand, step.role)
    elif kind == Step.IDENTIFY:
        identify(arena, thread, strand)
    elif kind == Step.COMBINE:
        strand.combining, strand.reducing_team = step.first, step.second
        new_segment(arena, strand)
    elif kind == Step.FLUSH:
        fence(arena, strand, ACQUIRES | RELEASES)


@compiled(inline="always")
def expect_steps(arena: Tables, index: int) -> None:
    """A program with many locks finds few of their clocks in the cache."""
    near, far = arena.steps[index + LOOKAHEAD // 2], arena.steps[index + LOOKAHEAD]
    if far.kind == Step.LOCK:
        prefetch(arena.clocks, far.first)
    if near.kind == Step.LOCK:
        prefetch(arena.ticks, arena.clocks[near.first].start)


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
        clear(arena, step.second)
        merge(arena, step.first, step.second)
    elif kind == Step.FORGET:
        forget(arena, step.first, step.first + step.second)
    elif kind == Step.SETTLE:
        if arena.state[0].company != Company.ANY:
            arena.state[0].company = step.first
            if step.first != Company.ANY:
                forget_all(arena)
    elif kind == Step.STACK:
        adopt_stack(arena, step.thread, step.first, step.second)
        thread.past = new_clock(arena)
    elif kind == Step.THREAD_LOCAL:
        forget(arena, step.first, step.second)
        block = min(thread.blocks, THREAD_LOCAL_BLOCKS - 1)
        thread.block_low[block], thread.block_high[block], thread.blocks = step.first, step.second, block + 1
    else:
        thread.time = step.time
        if kind == Step.BEGIN:
            arena.state[0].unbegun = max(arena.state[0].unbegun - 1, 0)  # nothing spawns the initial thread
            forget_dead_frames(arena, thread, step.second)
            begin_strand(arena, thread, step)
        elif thread.strand:
            _strand_step(arena, thread, arena.strands[thread.strand], step)

"""Worksharing loops whose chunks the runtime hands out one by one."""

from inspector.compiled.functions import compiled, interpreted
from inspector.openmp.core import ordered
from inspector.openmp.core.iterations import (
    IterationSpace,
    block_start,
    chunk_start,
    counted,
    divide,
    is_below,
    least,
    log_chunk,
)
from inspector.openmp.core.loop_state import Loop
from inspector.openmp.core.misuse import Construct, unmatched
from inspector.openmp.core.state import Thread
from inspector.openmp.settings import Schedule
from inspector.trace.events import Dispatch, Kind, Work

_STATIC, _DYNAMIC, _GUIDED = Schedule.STATIC, Schedule.DYNAMIC, Schedule.GUIDED
_WORK = {_STATIC: Work.LOOP_STATIC, _DYNAMIC: Work.LOOP_DYNAMIC, _GUIDED: Work.LOOP_GUIDED}


def begin(
    thread: Thread,
    space: IterationSpace,
    schedule: Schedule,
    chunk: int,
    is_ordered: bool = False,
    merge: bool = True,
) -> None:
    """A lone thread gets all chunks at once if they may `merge`. Loads the return address slot."""
    member = thread.member
    if schedule is Schedule.RUNTIME:
        schedule, chunk = thread.task.icvs.schedule, thread.task.icvs.chunk
    if schedule is Schedule.AUTO:
        schedule, chunk = _GUIDED, 1
    chunk = max(chunk, schedule is not _STATIC)
    size = member.region.size
    # To the race detector, the chunks of any other schedule are concurrent.
    merge = merge and size == 1 and (schedule is _STATIC or not thread.ordering)
    if schedule is _GUIDED and merge:
        schedule, chunk = _STATIC, 0
    elif schedule is _GUIDED and (2 * chunk + 1) * size >= space.trips:
        schedule = _DYNAMIC
    if merge:
        chunk = space.trips
    loop = member.share(lambda: Loop(space, _WORK[schedule], chunk))
    if is_ordered and not loop.is_ordered:
        loop.is_ordered, loop.queue = True, ordered.new_queue(thread.process)
    member.loop, member.rounds, member.ordered_left = loop, 0, 0
    thread.log(Kind.WORK_BEGIN, loop.work, member.region.id, counted(space.trips), thread.load_codeptr())


@compiled
def next_chunk(thread: Thread, caller: int) -> Loop | None:
    """Leaves the chunk in the member's `chunk_first` and `chunk_end`.

    With no chunk left the loop ends, and `caller` is offered to the return address slot for that event.
    """
    member, region = thread.member, thread.member.region
    loop = member.loop
    if not loop:
        unmatched(Construct.LOOP)
    if member.ordered_left:
        _skip_ordered(thread, loop)
    trips, chunk = loop.trips, loop.chunk
    if loop.work == Work.LOOP_STATIC and region.size > 1:
        part = member.rounds * region.size + member.number
        member.rounds += 1
        if chunk:
            first = chunk_start(trips, chunk, part)
        else:
            first = block_start(trips, region.size, min(part, region.size))
            chunk = block_start(trips, region.size, part + 1) - first
    else:
        first = loop.taken
        share = divide(trips - first, 2 * region.size) if loop.work == Work.LOOP_GUIDED else 0
        chunk = share if is_below(chunk, share) else chunk
        loop.taken += least(chunk, trips - first)
    chunk = least(chunk, trips - first)
    if not chunk or region.work_cancelled:
        if thread.ordering:
            thread.ordering.chunks_end(thread)
        thread.store_codeptr(caller)
        thread.log(Kind.WORK_END, loop.work, region.id, 0, thread.load_codeptr())
        return None
    member.chunk_first, member.chunk_end = first, first + chunk
    member.ordered_left = chunk if loop.is_ordered else 0
    log_chunk(thread, Dispatch.LOOP_CHUNK, loop.value(first), loop.step, chunk)
    if thread.ordering and loop.work != Work.LOOP_STATIC:
        thread.ordering.chunk_begin(thread, loop.work)
    return loop


@interpreted
def _skip_ordered(thread: Thread, loop: Loop) -> None:
    ordered.skip_rest(thread, loop.queue)

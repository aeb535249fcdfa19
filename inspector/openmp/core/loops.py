"""Worksharing loops. Iterations are numbered from 0; `Span` turns numbers back into the loop's values."""

from typing import NamedTuple

from inspector.openmp.core import ordered
from inspector.openmp.core.misuse import unmatched
from inspector.openmp.core.state import Thread
from inspector.openmp.settings import Schedule
from inspector.trace.events import Dispatch, Kind, Work

_STATIC, _DYNAMIC, _GUIDED = Schedule.STATIC, Schedule.DYNAMIC, Schedule.GUIDED
_DISPATCH, _LOOP_CHUNK = Kind.DISPATCH.value, Dispatch.LOOP_CHUNK.value
_WORK = {_STATIC: Work.LOOP_STATIC, _DYNAMIC: Work.LOOP_DYNAMIC, _GUIDED: Work.LOOP_GUIDED}
_MOST_IN_SUBJECT, _MOST_IN_VALUE = 2**32 - 1, 2**63 - 1


class Span(NamedTuple):
    first: int
    step: int
    trips: int

    @classmethod
    def through(cls, first: int, last: int, step: int) -> "Span":
        return cls(first, step, max((last - first) // step + 1, 0) if step else 0)

    @classmethod
    def until(cls, first: int, end: int, step: int) -> "Span":
        return cls.through(first, end - 1 if step > 0 else end + 1, step)

    @classmethod
    def unsigned(cls, up: bool, first: int, end: int, step: int) -> "Span":
        """A step may need all 64 bits, so its sign comes apart from it."""
        return cls.until(first, end, step % 2**64 if up else -(-step % 2**64))

    def value(self, iteration: int) -> int:
        return self.first + iteration * self.step

    def counted(self) -> int:
        """The trip count, as far as an event can hold it."""
        return min(self.trips, _MOST_IN_VALUE)


class Loop:
    """A loop whose chunks the runtime hands out one by one."""

    __slots__ = ("chunk", "schedule", "span", "taken", "turns", "work")

    def __init__(self, span: Span, schedule: Schedule, chunk: int, work: Work) -> None:
        self.span = span
        self.schedule = schedule
        self.chunk = chunk  # 0 for one block a thread
        self.work = work
        self.taken = 0  # iterations, under the dynamic and guided schedules
        self.turns: ordered.Turns | None = None


def block(trips: int, parts: int, part: int) -> tuple[int, int]:
    """The first iteration and the end of one of `parts` balanced blocks."""
    size, extra = divmod(trips, parts)
    first = part * size + min(part, extra)
    return first, first + size + (part < extra)


def begin(
    thread: Thread, span: Span, schedule: Schedule, chunk: int, is_ordered: bool = False, merge: bool = True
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
    elif schedule is _GUIDED and (2 * chunk + 1) * size >= span.trips:
        schedule = _DYNAMIC
    if merge:
        chunk = span.trips
    loop = member.share(lambda: Loop(span, schedule, chunk, _WORK[schedule]))
    if is_ordered and loop.turns is None:
        loop.turns = ordered.Turns(thread.process)
    member.loop, member.rounds, member.ordered_left = loop, 0, 0
    thread.log(Kind.WORK_BEGIN, loop.work, member.region.id, span.counted(), thread.load_codeptr())


def next_chunk(thread: Thread, caller: int) -> Span | None:
    """Gives the loop's span, and leaves the chunk in the member's `chunk_first` and `chunk_end`.

    With no chunk left the loop ends, and `caller` is offered to the return address slot for that event.
    """
    member = thread.member
    loop, region = member.loop or unmatched("loop"), member.region
    if member.ordered_left and loop.turns:
        ordered.skip_rest(thread, loop.turns)
    span, chunk = loop.span, loop.chunk
    if loop.schedule is _STATIC and region.size > 1:
        if chunk:
            first = (member.rounds * region.size + member.number) * chunk
            end = first + chunk
        else:
            first, end = (0, 0) if member.rounds else block(span.trips, region.size, member.number)
        member.rounds += 1
    else:
        first = loop.taken
        if loop.schedule is _GUIDED and span.trips - first >= 2 * region.size * (chunk + 1):
            chunk = (span.trips - first) // (2 * region.size)
        loop.taken = end = first + chunk
    if end > span.trips:
        end = span.trips
    if first >= end or region.work_cancelled:
        if thread.ordering:
            thread.ordering.chunks_end(thread)
        thread.store_codeptr(caller)
        thread.log(Kind.WORK_END, loop.work, region.id, 0, thread.load_codeptr())
        return None
    member.chunk_first, member.chunk_end = first, end
    if loop.turns:
        member.ordered_left = end - first
    count, lowest = chunk_fields(span, first, end)
    thread.log(_DISPATCH, _LOOP_CHUNK, count, lowest)
    if thread.ordering and loop.schedule is not _STATIC:
        thread.ordering.chunk_begin(thread, loop.work)
    return span


def chunk_fields(span: Span, first: int, end: int) -> tuple[int, int]:
    """The subject and value of a DISPATCH event. OMPT gives a chunk by its lowest value."""
    lowest, trips = span.first + (first if span.step > 0 else end - 1) * span.step, end - first
    if lowest > _MOST_IN_VALUE:
        lowest -= 2**64
    return trips if trips < _MOST_IN_SUBJECT else _MOST_IN_SUBJECT, lowest

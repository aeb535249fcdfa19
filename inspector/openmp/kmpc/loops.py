"""Clang's entries for loops, sections and `distribute`. Each exists for four types of loop variable."""

from struct import Struct
from typing import NamedTuple

from inspector.machine.guest import Routine
from inspector.openmp.core import doacross, loops, ordered, regions
from inspector.openmp.core.loops import Span
from inspector.openmp.core.state import Thread
from inspector.openmp.kmpc.ident import Idents
from inspector.openmp.settings import Schedule
from inspector.openmp.table import EntryTable
from inspector.trace.events import Dispatch, Kind, Work

ENTRIES = EntryTable()
serve = ENTRIES.serve

# libomp's `sched_type`. Its ordered and no-merge forms lie at fixed distances from these.
_CHUNKED, _BLOCKS, _SIMD_BLOCKS = 33, 34, 45
_SCHEDULES = {
    **dict.fromkeys((_CHUNKED, _BLOCKS, 40, 41, _SIMD_BLOCKS), Schedule.STATIC),
    **dict.fromkeys((35, 44), Schedule.DYNAMIC),
    **dict.fromkeys((36, 39, 42, 43, 46), Schedule.GUIDED),
    **dict.fromkeys((37, 47), Schedule.RUNTIME),
    38: Schedule.AUTO,
}
_UNCHUNKED = (_BLOCKS, 40, 41)
_DISTRIBUTE = {91: _CHUNKED, 92: _BLOCKS}
_ORDERED, _NO_MERGE, _WITHOUT_MODIFIERS = 32, 128, 0xFF
_DISPATCHES = {
    Work.LOOP_STATIC: Dispatch.LOOP_CHUNK,
    Work.SECTIONS: Dispatch.SECTION,
    Work.DISTRIBUTE: Dispatch.DISTRIBUTE_CHUNK,
}


class Share(NamedTuple):
    """A thread's first chunk of a static loop, and how many iterations later its next one begins."""

    first: int
    end: int
    stride: int
    has_last: bool


def static_share(trips: int, parts: int, part: int, schedule: int, chunk: int) -> Share:
    if parts == 1 or schedule not in (_CHUNKED, _SIMD_BLOCKS):
        first, end = loops.block(trips, parts, part)
        return Share(first, end, trips, first < end == trips)
    chunk = min(max(chunk, 1), trips)
    if schedule == _SIMD_BLOCKS:
        chunk *= -(-trips // (parts * chunk))
    chunks = -(-trips // chunk)
    first = min(part * chunk, trips)
    end = first + chunk if part < chunks else first
    if schedule == _SIMD_BLOCKS:
        end = min(end, trips)
    return Share(first, end, chunk * min(parts, chunks), part == (chunks - 1) % parts)


class LoopEntries:
    """The entries for one type of loop variable."""

    def __init__(self, suffix: str, code: str, bound: str, step: str) -> None:
        """`code` is the type for `struct`; `bound` and `step` are letters of a signature."""
        self._mask = 256 ** Struct("<" + code).size - 1
        self._loaded = {order: Struct(order + code) for order in "<>"}
        self._stored = {order: Struct(order + code.upper()) for order in "<>"}
        serve(f"__kmpc_for_static_init_{suffix}", "piipppp" + step * 2)(self.static_init)
        serve(f"__kmpc_dist_for_static_init_{suffix}", "piippppp" + step * 2)(self.distribute_static_init)
        serve(f"__kmpc_dispatch_init_{suffix}", "pii" + bound * 2 + step * 2)(dispatch_init)
        serve(f"__kmpc_dispatch_next_{suffix}", "pipppp")(self.dispatch_next)
        ENTRIES.constant(f"__kmpc_dispatch_fini_{suffix}")  # turns pass by the chunk

    def static_init(
        self, thread: Thread, ident: int, gtid: int, schedule: int, last: int, lower: int, upper: int,
        stride: int, step: int, chunk: int,
    ) -> None:  # fmt: skip
        span = self._span(thread, lower, upper, step)
        schedule &= _WITHOUT_MODIFIERS
        part, parts = thread.member.number, thread.member.region.size
        if schedule in _DISTRIBUTE:
            schedule, (part, parts) = _DISTRIBUTE[schedule], regions.place_in_league(thread)
        share = static_share(span.trips, parts if span.trips else 1, part, schedule, chunk)
        self._give(thread, span, share, last, lower, upper, stride)
        _log_static(thread, thread.process.part(Idents)[ident].work, span, share, parts)

    def distribute_static_init(
        self, thread: Thread, ident: int, gtid: int, schedule: int, last: int, lower: int, upper: int,
        team_upper: int, stride: int, step: int, chunk: int,
    ) -> None:  # fmt: skip
        """Splits the loop among the teams, and then the team's block among its threads."""
        whole = self._span(thread, lower, upper, step)
        team, teams = regions.place_in_league(thread)
        first, end = loops.block(whole.trips, teams, team)
        span = Span(whole.value(first), step, end - first)
        part, parts = thread.member.number, thread.member.region.size
        share = static_share(
            span.trips, parts if span.trips else 1, part, schedule & _WITHOUT_MODIFIERS, chunk
        )
        share = share._replace(has_last=share.has_last and end == whole.trips)
        self._give(thread, span, share, last, lower, upper, stride)
        memory = thread.process.memory
        memory.store(self._stored[memory.byte_order], team_upper, whole.value(end - 1) & self._mask)
        _log_static(thread, Work.DISTRIBUTE, span, share, parts)

    def dispatch_next(
        self, thread: Thread, ident: int, gtid: int, last: int, lower: int, upper: int, stride: int
    ) -> int:
        if not loops.next_chunk(thread):
            thread.store_codeptr()
            loops.end(thread)
            return 0
        member, memory, mask = thread.member, thread.process.memory, self._mask
        first, step, trips = member.loop.span
        layout, end = self._stored[memory.byte_order], member.chunk_end
        memory.store(layout, lower, first + member.chunk_first * step & mask)
        memory.store(layout, upper, first + (end - 1) * step & mask)
        if stride:
            memory.store(layout, stride, step & mask)
        if last:
            memory.store(thread.process.words.int32, last, end == trips)
        return 1

    def _span(self, thread: Thread, lower: int, upper: int, step: int) -> Span:
        memory = thread.process.memory
        layout = self._loaded[memory.byte_order]
        return Span.through(memory.load(layout, lower)[0], memory.load(layout, upper)[0], step)

    def _give(
        self, thread: Thread, span: Span, share: Share, last: int, lower: int, upper: int, stride: int
    ) -> None:
        memory, mask = thread.process.memory, self._mask
        layout = self._stored[memory.byte_order]
        if last:
            memory.store(thread.process.words.int32, last, share.has_last)
        memory.store(layout, stride, (share.stride or 1) * span.step & mask)
        if span.trips:
            memory.store(layout, lower, span.value(share.first) & mask)
            memory.store(layout, upper, span.value(share.end - 1) & mask)


def dispatch_init(
    thread: Thread, ident: int, gtid: int, schedule: int, first: int, last: int, step: int, chunk: int
) -> None:
    merge = not schedule & _NO_MERGE
    schedule &= _WITHOUT_MODIFIERS - _NO_MERGE
    is_ordered = schedule not in _SCHEDULES
    schedule -= _ORDERED * is_ordered
    if schedule not in _SCHEDULES:
        thread.process.host.crash(thread, "a loop asks for a schedule that libomp does not have")
        return
    thread.store_codeptr()
    chunk = 0 if schedule in _UNCHUNKED else max(chunk, 1)
    loops.begin(thread, Span.through(first, last, step), _SCHEDULES[schedule], chunk, is_ordered, merge)


LoopEntries("4", "i", "i", "i")
LoopEntries("4u", "I", "u", "i")
LoopEntries("8", "q", "l", "l")
LoopEntries("8u", "Q", "p", "l")
ENTRIES.constant("__kmpc_dispatch_deinit __kmpc_doacross_fini")
serve("__kmpc_ordered")(ordered.enter)
serve("__kmpc_end_ordered")(ordered.leave)


@serve("__kmpc_for_static_fini", "p")
def static_fini(thread: Thread, ident: int) -> None:
    work = thread.process.part(Idents)[ident].work
    if thread.ordering and work is Work.SECTIONS:
        thread.ordering.chunks_end(thread)
    loops.log_work(thread, Kind.WORK_END, work, 0, thread.site())


@serve("__kmpc_doacross_init", "piip")
def doacross_init(thread: Thread, ident: int, gtid: int, depth: int, bounds: int) -> None:
    rows = thread.process.memory.array(bounds, "i8", 3 * depth).reshape(depth, 3).tolist()
    doacross.begin(thread, [Span.through(*row) for row in rows])


@serve("__kmpc_doacross_wait", "pip")
def doacross_wait(thread: Thread, ident: int, gtid: int, vector: int) -> Routine:
    return doacross.wait(thread, doacross.read_iteration(thread, vector))


@serve("__kmpc_doacross_post", "pip")
def doacross_post(thread: Thread, ident: int, gtid: int, vector: int) -> None:
    doacross.post(thread, doacross.read_iteration(thread, vector))


def _log_static(thread: Thread, work: Work, span: Span, share: Share, parts: int) -> None:
    loops.log_work(thread, Kind.WORK_BEGIN, work, span.trips, thread.site())
    if work is Work.SECTIONS and thread.ordering:
        thread.ordering.chunk_begin(thread, work)
    if parts > 1 and span.trips:
        loops.log_chunk(thread, _DISPATCHES[work], span, share.first, share.end)

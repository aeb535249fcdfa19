"""Clang's entries for static loops, sections and `distribute`: one call gives a thread all of its share."""

from functools import lru_cache, partial
from typing import NamedTuple

from inspector.openmp.core import loops, regions
from inspector.openmp.core.loops import Span
from inspector.openmp.core.state import Thread
from inspector.openmp.kmpc.ident import Idents
from inspector.openmp.kmpc.variables import VARIABLES, Variable
from inspector.openmp.table import EntryTable
from inspector.trace.events import Dispatch, Kind, Work

ENTRIES = EntryTable()
serve = ENTRIES.serve

# libomp's `sched_type`.
_CHUNKED, _SIMD_BLOCKS, _DISTRIBUTE_CHUNKED, _DISTRIBUTE_BLOCKS = 33, 45, 91, 92
_WITHOUT_MODIFIERS = 0xFF
_DISPATCHES = {
    Work.LOOP_STATIC: Dispatch.LOOP_CHUNK,
    Work.SECTIONS: Dispatch.SECTION,
    Work.DISTRIBUTE: Dispatch.DISTRIBUTE_CHUNK,
}
_WORK_BEGIN, _WORK_END, _DISPATCH = Kind.WORK_BEGIN.value, Kind.WORK_END.value, Kind.DISPATCH.value


class Share(NamedTuple):
    """The bounds of a thread's first chunk, and the distance to its next."""

    lower: int
    upper: int
    stride: int
    has_last: bool
    trips: int  # of the whole loop, for its event
    dispatch: tuple[int, int] | None  # the subject and value of the chunk's event


@lru_cache(maxsize=1 << 14)  # programs run the same loops again and again
def share_of(lower: int, upper: int, step: int, schedule: int, chunk: int, part: int, parts: int) -> Share:
    span = Span.through(lower, upper, step)
    trips = span.trips
    if not trips:
        return Share(lower, upper, step, False, 0, None)
    if parts == 1 or schedule not in (_CHUNKED, _DISTRIBUTE_CHUNKED, _SIMD_BLOCKS):
        first, end = loops.block(trips, parts, part)
        stride, has_last = trips, first < end == trips
    else:
        chunk = min(max(chunk, 1), trips)
        if schedule == _SIMD_BLOCKS:
            chunk *= -(-trips // (parts * chunk))
        chunks = -(-trips // chunk)
        first = min(part * chunk, trips)
        end = first + chunk if part < chunks else first
        if schedule == _SIMD_BLOCKS:
            end = min(end, trips)
        stride, has_last = chunk * min(parts, chunks), part == (chunks - 1) % parts
    dispatch = loops.chunk_fields(span, first, end) if parts > 1 else None
    return Share(span.value(first), span.value(end - 1), stride * step, has_last, span.counted(), dispatch)


def begin(
    variable: Variable, thread: Thread, ident: int, gtid: int, schedule: int, last: int, lower: int,
    upper: int, stride: int, step: int, chunk: int, whole_has_last: bool = True,
) -> None:  # fmt: skip
    """`last`, `lower`, `upper` and `stride` point to the guest's variables."""
    process, member = thread.process, thread.member
    memory, region = process.memory, member.region
    load, store, order, mask = memory.load, memory.store, memory.byte_order, variable.mask
    schedule &= _WITHOUT_MODIFIERS
    part, parts = member.number, region.size
    if schedule in (_DISTRIBUTE_CHUNKED, _DISTRIBUTE_BLOCKS):
        part, parts = regions.place_in_league(thread)
    layout = variable.loaded[order]
    share = share_of(load(layout, lower)[0], load(layout, upper)[0], step, schedule, chunk, part, parts)
    own_lower, own_upper, own_stride, has_last, trips, dispatch = share
    layout = variable.stored[order]
    store(layout, lower, own_lower & mask)
    store(layout, upper, own_upper & mask)
    store(layout, stride, own_stride & mask)
    if last:
        store(process.words.int32, last, has_last and whole_has_last)
    work = process.part(Idents)[ident].work
    thread.log(_WORK_BEGIN, work, region.id, trips, thread.sites[thread.return_address])
    if dispatch:
        thread.log(_DISPATCH, _DISPATCHES[work], *dispatch)
    if thread.ordering and work is Work.SECTIONS:
        thread.ordering.chunk_begin(thread, work)


def begin_distributed(variable: Variable, thread: Thread, *arguments: int) -> None:
    """Splits the loop among the teams, and then the team's block among its threads."""
    ident, gtid, schedule, last, lower, upper, team_upper, stride, step, chunk = arguments
    memory = thread.process.memory
    loaded, stored = variable.loaded[memory.byte_order], variable.stored[memory.byte_order]
    bounds = memory.load(loaded, lower)[0], memory.load(loaded, upper)[0]
    team = share_of(*bounds, step, _DISTRIBUTE_BLOCKS, 0, *regions.place_in_league(thread))
    for address, value in ((lower, team.lower), (upper, team.upper), (team_upper, team.upper)):
        memory.store(stored, address, value & variable.mask)
    begin(variable, thread, ident, gtid, schedule, last, lower, upper, stride, step, chunk, team.has_last)


for _suffix, _variable in VARIABLES.items():
    _steps = _variable.step * 2
    serve(f"__kmpc_for_static_init_{_suffix}", "piipppp" + _steps)(partial(begin, _variable))
    serve(f"__kmpc_dist_for_static_init_{_suffix}", "piippppp" + _steps)(
        partial(begin_distributed, _variable)
    )


@serve("__kmpc_for_static_fini", "p")
def end(thread: Thread, ident: int) -> None:
    work = thread.process.part(Idents)[ident].work
    if thread.ordering and work is Work.SECTIONS:
        thread.ordering.chunks_end(thread)
    thread.log(_WORK_END, work, thread.member.region.id, 0, thread.sites[thread.return_address])

"""Clang's entries for static loops, sections and `distribute`: one call gives a thread all of its share."""

from functools import partial

from inspector.compiled.functions import compiled
from inspector.openmp.core import regions
from inspector.openmp.core.iterations import (
    block_start,
    chunk_count,
    chunk_start,
    counted,
    divide,
    is_below,
    least,
    log_chunk,
)
from inspector.openmp.core.state import Thread
from inspector.openmp.kmpc.ident import ident_at
from inspector.openmp.kmpc.variables import VARIABLES, Variable
from inspector.openmp.table import EntryTable
from inspector.trace.events import Dispatch, Kind, Work

ENTRIES = EntryTable()
serve = ENTRIES.serve

# libomp's `sched_type`.
_CHUNKED, _SIMD_BLOCKS, _DISTRIBUTE_CHUNKED, _DISTRIBUTE_BLOCKS = 33, 45, 91, 92
_WITHOUT_MODIFIERS = 0xFF


@compiled
def begin(
    variable: Variable, thread: Thread, ident: int, gtid: int, schedule: int, last: int, lower: int,
    upper: int, stride: int, step: int, chunk: int, whole_has_last: bool = True,
) -> None:  # fmt: skip
    """`last`, `lower`, `upper` and `stride` point to the guest's variables."""
    memory, region, work = thread.memory, thread.member.region, ident_at(thread, ident).work
    schedule &= _WITHOUT_MODIFIERS
    part, parts = thread.member.number, region.size
    if schedule in (_DISTRIBUTE_CHUNKED, _DISTRIBUTE_BLOCKS):
        part, parts = region.team_number, region.league_size or 1
    start = variable.read(memory, lower)
    trips = _trips(variable, start, variable.read(memory, upper), step)
    if parts > 1 and trips and schedule in (_CHUNKED, _DISTRIBUTE_CHUNKED, _SIMD_BLOCKS):
        chunk = least(max(chunk, 1), trips)
        if schedule == _SIMD_BLOCKS:
            chunk *= chunk_count(chunk_count(trips, chunk), parts)
        chunks, first = chunk_count(trips, chunk), chunk_start(trips, chunk, part)
        size = 0 if first == trips else least(chunk, trips - first) if schedule == _SIMD_BLOCKS else chunk
        distance = chunk * least(parts, chunks)
        has_last = part == chunks - 1 - parts * divide(chunks - 1, parts)
    else:
        first = block_start(trips, parts, part)
        size = block_start(trips, parts, part + 1) - first
        distance, has_last = trips or 1, size != 0 and first + size == trips
    memory.write(stride, distance * step, variable.size)
    if last:
        memory.write(last, has_last and whole_has_last, 4)
    thread.log(Kind.WORK_BEGIN, work, region.id, counted(trips), thread.site())
    if trips:
        memory.write(lower, start + first * step, variable.size)
        memory.write(upper, start + (first + size - 1) * step, variable.size)
        if parts > 1:
            log_chunk(thread, _dispatch_of(work), start + first * step, step, size)
    if thread.ordering and work == Work.SECTIONS:
        thread.ordering.chunk_begin(thread, work)


def begin_distributed(variable: Variable, thread: Thread, *arguments: int) -> None:
    """Splits the loop among the teams, and then the team's block among its threads."""
    ident, gtid, schedule, last, lower, upper, team_upper, stride, step, chunk = arguments
    memory, (team, teams) = thread.memory, regions.place_in_league(thread)
    start, bound = variable.read(memory, lower), variable.read(memory, upper)
    trips = _trips(variable, start, bound, step)
    first, end = block_start(trips, teams, team), block_start(trips, teams, team + 1)
    bound = start + (end - 1) * step if trips else bound
    for address, value in ((lower, start + first * step), (upper, bound), (team_upper, bound)):
        memory.write(address, value, variable.size)
    has_last = first != end == trips
    begin(variable, thread, ident, gtid, schedule, last, lower, upper, stride, step, chunk, has_last)


for _suffix, _variable in VARIABLES.items():
    _steps = _variable.step * 2
    serve(f"__kmpc_for_static_init_{_suffix}", "piipppp" + _steps)(partial(begin, _variable))
    serve(f"__kmpc_dist_for_static_init_{_suffix}", "piippppp" + _steps)(
        partial(begin_distributed, _variable)
    )


@serve("__kmpc_for_static_fini", "p")
@compiled
def end(thread: Thread, ident: int) -> None:
    work = ident_at(thread, ident).work
    if thread.ordering and work == Work.SECTIONS:
        thread.ordering.chunks_end(thread)
    thread.log(Kind.WORK_END, work, thread.member.region.id, 0, thread.site())


@compiled
def _trips(variable: Variable, first: int, last: int, step: int) -> int:
    low, high = (first, last) if step > 0 else (last, first)
    is_empty = is_below(high, low) if variable.is_unsigned else high < low
    if high - low == 0xFFFFFFFF and variable.size == 4 and step == 1:
        return 0  # the count wraps, as in libomp. flang writes an empty loop so
    return 0 if is_empty or not step else divide(high - low, abs(step)) + 1


@compiled
def _dispatch_of(work: int) -> int:
    if work == Work.SECTIONS:
        return Dispatch.SECTION
    return Dispatch.DISTRIBUTE_CHUNK if work == Work.DISTRIBUTE else Dispatch.LOOP_CHUNK

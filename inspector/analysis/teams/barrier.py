"""One passage of a team through a barrier, as it stands at one moment."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from inspector.analysis.teams.event import Event, event_at, events_at
from inspector.analysis.teams.index import JOINS, index_of
from inspector.analysis.teams.processes import name_own_threads
from inspector.analysis.teams.words import at_site
from inspector.trace.events import BarrierType, Kind, Sync
from inspector.trace.trace import Trace

_NOUNS = {
    Sync.BARRIER_IMPLICIT: "implicit barrier",
    Sync.BARRIER_WORKSHARE: "implicit barrier",
    Sync.BARRIER_PARALLEL: "end of the region",
    Sync.BARRIER_TEAMS: "end of the teams region",
}


class Arrival(Struct, frozen=True):
    thread: int
    row: int
    time: int
    left: int | None  # the time; None while the thread is still there
    type: BarrierType
    sync: Sync
    site: int


class Barrier(Struct, frozen=True):
    region: int
    ordinal: int  # how many barriers of the region came before
    name: str  # such as "the barrier at hang.c:8"
    site: int
    arrivals: tuple[Arrival, ...]  # in order
    elsewhere: tuple[Arrival, ...]  # members at a barrier of another type, which cannot release this one
    awaited: tuple[int, ...]  # every member that has not arrived, those elsewhere included

    @property
    def type(self) -> BarrierType:
        return self.arrivals[0].type

    @property
    def released(self) -> bool:
        return any(arrival.left is not None for arrival in self.arrivals)


def barrier_at(trace: Trace, position: int, row: int, members: Iterable[int], fork_site: int) -> Barrier:
    """The barrier of the arrival at `position` in `TraceIndex.arrivals`, as it stands at `row`."""
    index = index_of(trace)
    (begins, ends), ordinals = index.arrivals.until(row), index.ordinals(row)
    known = event_at(trace, begins[position])
    # No member leaves before all have arrived, so none of this barrier's spans ends before `known` begins.
    near = index.arrivals.overlapping(known.row, min(row, int(ends[position])))
    near = near[
        (ordinals[near] == ordinals[position]) & (trace.events["subject"][begins[near]] == known.subject)
    ]
    times, events = trace.events["time"], events_at(trace, begins[near])
    arrivals = [
        Arrival(
            event.thread,
            event.row,
            event.time,
            int(times[end]) if end <= row else None,
            barrier_type,
            Sync(event.detail),
            fork_site if event.detail in JOINS else barrier_site(trace, event.site, event.value),
        )
        for event, end, barrier_type in zip(
            events, ends[near].tolist(), _types_of(trace, events), strict=True
        )
    ]
    # Where some members went on to the end of the region, the barrier that they skipped is the news.
    first = min(arrivals, key=lambda arrival: arrival.sync in JOINS)
    here = tuple(arrival for arrival in arrivals if arrival.type == first.type)
    return Barrier(
        known.subject,
        int(ordinals[position]),
        name_barrier(trace, first.sync, first.site),
        first.site,
        here,
        tuple(arrival for arrival in arrivals if arrival.type != first.type),
        tuple(sorted(set(members) - {arrival.thread for arrival in here})),
    )


def barrier_site(trace: Trace, returned_to: int, named: int) -> int:
    """A tail call or a merged call misleads the return address, but not the place that the call names."""
    if not 0 < named < len(trace.sites) or not trace.sites[named].location.line:
        return returned_to
    place = trace.sites[returned_to].location
    return returned_to if place.line == trace.sites[named].location.line and not place.other_lines else named


def name_barrier(trace: Trace, sync: int, site: int) -> str:
    place = at_site(trace, site)
    return f"the {_NOUNS.get(Sync(sync), 'barrier')}{' begun' if place and sync in JOINS else ''}{place}"


def describe_progress(trace: Trace, barrier: Barrier, team_size: int) -> str:
    arrived = f"{len(barrier.arrivals):,} of {team_size:,} arrived"
    if barrier.awaited and not barrier.released:
        return f"{arrived}, waiting for {name_own_threads(trace, barrier.awaited)}"
    if len(barrier.arrivals) < team_size:
        return arrived
    return (
        f"{arrived}, {name_own_threads(trace, [barrier.arrivals[-1].thread])} last"
        + "; released" * barrier.released
    )


def _types_of(trace: Trace, arrivals: list[Event]) -> list[BarrierType]:
    """Only the wait that follows an arrival tells a reduction's barrier from a plain one."""
    following = np.empty((len(arrivals), 2), np.int64)  # the next two events of each one's thread
    for number, arrival in enumerate(arrivals):
        track = trace.tracks[arrival.thread].events["row"]
        at, last = int(track.searchsorted(np.uint32(arrival.row))), len(track) - 1
        following[number] = track[min(at + 1, last)], track[min(at + 2, last)]
    waits = trace.events["kind"][following] == Kind.WAIT_BEGIN
    reduces = (waits & (trace.events["value"][following] & 3 == BarrierType.REDUCTION)).any(axis=1)
    return [
        BarrierType.FORK_JOIN
        if arrival.detail in JOINS
        else BarrierType.REDUCTION
        if reduction
        else BarrierType.PLAIN
        for arrival, reduction in zip(arrivals, reduces.tolist(), strict=True)
    ]

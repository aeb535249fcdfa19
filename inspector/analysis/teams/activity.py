"""What threads did over a stretch of time, at a cost that does not grow with the number of events."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from inspector.analysis.teams.barrier import barrier_site, name_barrier
from inspector.analysis.teams.columns import Rows, looked_up
from inspector.analysis.teams.event import Event, event_at
from inspector.analysis.teams.index import (
    JOINS,
    arrives,
    begins_other_wait,
    fork_sites,
    index_of,
    of_kind,
    row_at,
)
from inspector.analysis.teams.labels import name_detail
from inspector.analysis.teams.spans import OPEN, Selector, strides
from inspector.analysis.teams.words import at_site, name_mutex
from inspector.trace.events import Kind, State
from inspector.trace.table import Column
from inspector.trace.trace import Trace, rows_by_key

_NEARBY = 256
LateJoins = Mapping[int, Column]  # by thread, rising rows at which such a stretch begins, ends, begins...


def late_joins(trace: Trace) -> LateJoins:
    """libomp reports that a worker left a region only at the next fork. Until then it is in fact idle."""
    index, last, events = index_of(trace), len(trace.events) - 1, trace.events
    forks, joins = index.regions.until(last)
    begins, ends = index.members.until(last)
    region_ends = looked_up(events["subject"][forks], joins, events["subject"][begins], OPEN)
    late = region_ends < ends
    bounds = np.column_stack([region_ends[late], ends[late]]).astype(np.uint32)
    return {thread: bounds[own].ravel() for thread, own in rows_by_key(events["thread"][begins[late]])}


def region_changes(trace: Trace) -> dict[int, Column]:
    """By thread, the rising times at which it enters or leaves a region."""
    last, events = len(trace.events) - 1, trace.events
    rows = np.sort(np.concatenate(index_of(trace).members.until(last)))
    rows = rows[rows <= last]
    return {thread: events["time"][rows[own]] for thread, own in rows_by_key(events["thread"][rows])}


class Regions(NamedTuple):
    """The parallel regions that lie in no other, in order of time."""

    starts: Column
    ends: Column
    sites: Column


def outermost_regions(trace: Trace) -> dict[int, Regions]:
    """By process."""
    last, times = len(trace.events) - 1, trace.events["time"]
    all_forks, all_joins = index_of(trace).regions.until(last)
    process_of = np.array([thread.process for thread in trace.threads], np.int64)
    regions = {}
    for process, own in rows_by_key(process_of[trace.events["thread"][all_forks]]):
        forks, joins = all_forks[own], all_joins[own]
        outermost = forks >= np.maximum.accumulate(np.append(0, joins))[:-1]
        forks, joins = forks[outermost], joins[outermost]
        ends = np.where(joins <= last, times[joins.clip(max=last)], np.iinfo(np.int64).max)
        regions[process] = Regions(times[forks], ends, fork_sites(trace, forks))
    return regions


class Sampler:
    """Reads threads' states at some rising times."""

    def __init__(self, trace: Trace, times: Column, late: LateJoins) -> None:
        self.times = times
        self._trace, self._late = trace, late
        self._counts = np.searchsorted(trace.events["time"], times, side="right").astype(np.uint32)

    def states(self, thread: int) -> Column:
        counts, column = self._counts, self._trace.events["state"]
        track = self._trace.tracks[thread].events["row"]
        first, end = np.searchsorted(track, counts[[0, -1]])
        rows = track[max(first - 1, 0) : end]
        states = np.zeros(len(counts), np.uint8)
        if len(rows) > len(counts):
            positions = np.searchsorted(rows, counts)
            states = column[rows[positions - 1]] * (positions > 0)
        elif len(rows):
            changes = np.searchsorted(counts, rows, side="right")
            states[changes[0] :] = np.repeat(column[rows], np.diff(changes, append=len(counts)))
        if thread in self._late:
            states[np.searchsorted(self._late[thread], counts) & 1 == 1] = State.IDLE.value
        return states


class Stretch(NamedTuple):
    """A time in which a thread's state did not change."""

    state: State
    start: int | None  # None if too many events away
    end: int | None
    cause: Event  # the event that says most about it


def stretch_at(trace: Trace, thread: int, time: int, late: LateJoins) -> Stretch | None:
    track, row = trace.tracks[thread].events["row"], row_at(trace, time)
    position = int(np.searchsorted(track, np.uint32(row + 1))) - 1
    if position < 0:
        return None
    low = max(position - _NEARBY, 0)
    rows, times = track[low : position + _NEARBY], trace.events["time"]
    states = trace.events["state"][rows]
    state = State(states[position - low])
    changes = np.flatnonzero(states != state.value)
    split = int(np.searchsorted(changes, position - low))
    first = changes[split - 1] + 1 if split else 0
    start = int(times[rows[first]]) if split or not low else None
    end = trace.end_time if low + len(rows) == len(track) else None
    if split < len(changes):
        end = int(times[rows[changes[split]]])
    if thread in late:
        bound = int(np.searchsorted(late[thread], np.uint32(row + 1)))
        if bound & 1:
            state, start = State.IDLE, int(times[late[thread][bound - 1]])
        elif bound < len(late[thread]) and end is not None:
            end = min(end, int(times[late[thread][bound]]))
    earlier = rows[max(first - 1, 0) : position - low + 1]
    nearby = Rows(trace.events, earlier)
    begins = earlier[arrives(nearby) | begins_other_wait(nearby) | of_kind(Kind.MUTEX_ACQUIRE)(nearby)]
    return Stretch(state, start, end, event_at(trace, begins[-1] if len(begins) else track[position]))


def describe_stretch(trace: Trace, stretch: Stretch) -> tuple[str, int]:
    """What a waiting thread waits for, in a few words, and the site of the wait."""
    cause = stretch.cause
    if stretch.state in (State.WORKING, State.IDLE, State.ABSENT):
        return "", 0
    if cause.kind == Kind.MUTEX_ACQUIRE:
        return name_mutex(trace, cause.subject, cause.detail) + at_site(trace, cause.site), cause.site
    if cause.kind == Kind.WAIT_BEGIN:
        name = name_detail(cause.kind, cause.detail).replace("mpi", "MPI call")
        return name + at_site(trace, cause.site), cause.site
    if cause.kind != Kind.SYNC_BEGIN:
        return "", 0
    site = 0 if cause.detail in JOINS else barrier_site(trace, cause.site, cause.value)
    return name_barrier(trace, cause.detail, site).removeprefix("the "), site


def neighbouring_time(trace: Trace, time: int, forward: bool, chosen: Selector) -> int | None:
    """When the nearest chosen event after, or before, `time` happens."""
    if forward:
        pieces = list(strides(len(trace.events) - 1, row_at(trace, time) + 1))
    else:
        pieces = list(strides(row_at(trace, time - 1)))[::-1]
    for piece in pieces:
        found = np.flatnonzero(chosen(Rows(trace.events, piece)))
        if len(found):
            return int(trace.events["time"][piece.start + found[0 if forward else -1]])
    return None

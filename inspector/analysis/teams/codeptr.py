"""Return addresses that a tool would be given wrongly: null, or inside the runtime."""

from collections import defaultdict

import numpy as np

from inspector.analysis.teams.columns import Rows, among
from inspector.analysis.teams.event import event_at
from inspector.analysis.teams.index import JOINS, TEAM_BARRIERS, index_of, neighbours
from inspector.analysis.teams.labels import name_detail, name_kind
from inspector.analysis.teams.spans import strides
from inspector.analysis.teams.words import at_site, locations_of
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.trace.events import Kind, Mutex, Sync, Work
from inspector.trace.table import Column
from inspector.trace.trace import Trace, rows_by_key
from inspector.wording import counted, name_threads

_CALLS = (
    Kind.WORK_BEGIN,
    Kind.WORK_END,
    Kind.MASKED_BEGIN,
    Kind.MASKED_END,
    Kind.TASK_CREATE,
    Kind.MUTEX_RELEASED,
)
# A construct's events share one address. A null is told at its first; the runtime's own at its last,
# since only what follows shows whether it was a tail call.
_CHECKED_FOR_NULL = (*_CALLS, Kind.PARALLEL_BEGIN, Kind.SYNC_BEGIN, Kind.MUTEX_ACQUIRE)
_CHECKED_FOR_RUNTIME = (*_CALLS, Kind.PARALLEL_END, Kind.SYNC_END, Kind.MUTEX_ACQUIRED)
_OMPT_SYNCS = (*TEAM_BARRIERS, Sync.TASKWAIT, Sync.TASKGROUP)
_ENDED_BY_A_QUERY = (Work.LOOP_DYNAMIC, Work.LOOP_GUIDED, Work.LOOP_OTHER)
_BODY_ENDS = (Kind.IMPLICIT_TASK_END, Kind.TASK_SCHEDULE, Kind.THREAD_END)
_NEARBY = 64


class AddressCheck:
    """Judges the events that the trace held when this was made."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.last = len(trace.events) - 1
        sites = trace.sites[:]
        self._in_runtime = np.array([site.in_runtime for site in sites])
        has_address = np.array([site.address != 0 for site in sites])
        # In a format with no return addresses, every event would look null.
        self.applies = has_address.any() and any(
            has_address[trace.events["site"][piece]].any() for piece in strides(self.last)
        )

    def bad_rows(self, piece: slice) -> Column:
        trace, events = self._trace, Rows(self._trace.events, piece)
        null = piece.start + np.flatnonzero((events["site"] == 0) & among(events["kind"], _CHECKED_FOR_NULL))
        rows = null[~_may_be_null(trace, null)] if len(null) else null
        if self._in_runtime.any():
            inside = self._in_runtime[events["site"]] & among(events["kind"], _CHECKED_FOR_RUNTIME)
            if len(inside := piece.start + np.flatnonzero(inside)):
                rows = np.append(rows, inside[~_may_be_inside(trace, inside, self._in_runtime)])
        return np.asarray(rows)


def codeptr_findings(trace: Trace) -> list[Finding]:
    check = AddressCheck(trace)
    faults: dict[int, list[Column]] = defaultdict(list)
    for piece in strides(check.last if check.applies else -1):
        rows = check.bad_rows(piece)
        bad = Rows(trace.events, rows)
        kinds = bad["kind"].astype(int) << 8 | bad["detail"]
        for fault, own in rows_by_key(kinds << 1 | (bad["site"] != 0)):
            faults[fault].append(rows[own])
    groups = sorted((np.concatenate(parts) for parts in faults.values()), key=lambda rows: rows[0])
    return [_finding(trace, rows) for rows in groups]


def _may_be_null(trace: Trace, rows: Column) -> Column:
    events = Rows(trace.events, rows)
    kinds, details = events["kind"], events["detail"]
    is_sync = kinds == Kind.SYNC_BEGIN.value
    # The primary thread's join has the fork's address, which is judged at the fork.
    excused = is_sync & (among(details, (*JOINS, Sync.BARRIER_IMPLICIT)) | ~among(details, _OMPT_SYNCS))
    excused |= among(kinds, (Kind.MUTEX_ACQUIRE, Kind.MUTEX_RELEASED)) & (details > Mutex.ORDERED.value)
    # libomp 19 loses the address when a worker leaves a critical section.
    excused |= (kinds == Kind.MUTEX_RELEASED.value) & (details == Mutex.CRITICAL.value)
    # In GCC's combined constructs the runtime begins a worker's loop, before any user code.
    work = np.flatnonzero(kinds == Kind.WORK_BEGIN.value)
    before = Rows(trace.events, neighbours(trace, rows[work], -1))
    excused[work] = (before["kind"] == Kind.IMPLICIT_TASK_BEGIN.value) & (before["value"] & 0xFFFF != 0)
    # It also forks the region in which each team of a league begins.
    forks = np.flatnonzero(kinds == Kind.PARALLEL_BEGIN.value)
    if len(forks):
        before = Rows(trace.events, neighbours(trace, rows[forks], -1))
        begins, ends = index_of(trace).regions.until(int(rows[-1]))
        leagues = trace.events["detail"][begins] == 1
        in_league = np.searchsorted(begins[leagues], rows[forks]) > np.searchsorted(
            np.sort(ends[leagues]), rows[forks]
        )
        excused[forks] = (before["kind"] == Kind.IMPLICIT_TASK_BEGIN.value) & in_league
    return np.asarray(excused)


def _may_be_inside(trace: Trace, rows: Column, in_runtime: Column) -> Column:
    """A tail call that ends an outlined body returns into the runtime. Its result cannot be used."""
    events, after = Rows(trace.events, rows), Rows(trace.events, neighbours(trace, rows, 1))
    uses_result = among(events["kind"], (Kind.WORK_BEGIN, Kind.MASKED_BEGIN)) & (
        events["detail"] != Work.TASKLOOP.value
    )
    uses_result |= (events["kind"] == Kind.WORK_END.value) & among(events["detail"], _ENDED_BY_A_QUERY)
    joins = (after["kind"] == Kind.SYNC_BEGIN.value) & among(after["detail"], (*JOINS, Sync.BARRIER_IMPLICIT))
    ends_body = joins | among(after["kind"], _BODY_ENDS) | in_runtime[after["site"]] | (after["site"] == 0)
    is_join = (events["kind"] == Kind.SYNC_END.value) & among(events["detail"], JOINS)
    return np.asarray(is_join | ends_body & ~uses_result)


def _finding(trace: Trace, rows: Column) -> Finding:
    first = event_at(trace, rows[0])
    threads = np.unique(trace.events["thread"][rows]).tolist()
    detail = name_detail(first.kind, first.detail)
    event = f"{name_kind(first.kind)}{f' ({detail})' * bool(detail)}"
    fault = "points into the runtime" if first.site else "is null"
    near = _nearby_site(trace, first.thread, first.row)
    clue = f" The nearest good address is{at_site(trace, near)}." if near else ""
    return Finding(
        FindingKind.BAD_CODEPTR,
        Severity.WARNING,
        f"codeptr_ra {fault} in {counted(len(rows), f'{event} event')} of {name_threads(threads)}, "
        f"so a tool cannot find the construct's source.{clue}",
        locations_of(trace, [near]),
        tuple(threads),
        first.time,
        (Evidence(f"the first, on thread {first.thread}", (), first.thread, first.time),),
    )


def _nearby_site(trace: Trace, thread: int, row: int) -> int:
    """The closest call by the same thread that does lie in the user's code."""
    track = trace.tracks[thread].events["row"]
    position = int(np.searchsorted(track, np.uint32(row)))
    positions = np.arange(max(position - _NEARBY, 0), min(position + _NEARBY, len(track)))
    events = Rows(trace.events, track[positions[np.argsort(abs(positions - position), kind="stable")]])
    sites = events["site"][events["kind"] != Kind.TEAM.value]
    return next((site for site in sites.tolist() if site and not trace.sites[site].in_runtime), 0)

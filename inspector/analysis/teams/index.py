"""The indexes of one trace. Each is built when first asked, and then only extended."""

import threading
from collections.abc import Iterable
from operator import itemgetter
from weakref import WeakKeyDictionary

import numpy as np

from inspector.analysis.teams.columns import Rows, among, group_starts, keyed, sort_order
from inspector.analysis.teams.spans import STRIDE, Latest, Selector, Spans, strides
from inspector.trace.events import Counter, Kind, Sync, TaskStatus
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace, rows_by_key

JOINS = (Sync.BARRIER_PARALLEL, Sync.BARRIER_TEAMS)
TEAM_BARRIERS = (
    Sync.BARRIER,
    Sync.BARRIER_IMPLICIT,
    Sync.BARRIER_EXPLICIT,
    Sync.BARRIER_IMPLEMENTATION,
    Sync.BARRIER_WORKSHARE,
    *JOINS,
)
WORKER_ARRIVAL = 7  # in place of a `Counter`: the arrival that sets both of a worker's counters
_OTHER_WAITS = tuple(sync for sync in Sync if sync not in TEAM_BARRIERS)
_TASK_ENDS = (TaskStatus.COMPLETE, TaskStatus.CANCEL, TaskStatus.LATE_FULFILL, TaskStatus.TASKWAIT_COMPLETE)
_ORDINAL = np.dtype([("ordinal", "<u4")])


def of_kind(kind: Kind, details: Iterable[int] | None = None) -> Selector:
    if details is None:
        return lambda rows: rows["kind"] == kind.value
    return lambda rows: (rows["kind"] == kind.value) & among(rows["detail"], details)


arrives = of_kind(Kind.SYNC_BEGIN, TEAM_BARRIERS)
begins_other_wait = of_kind(Kind.WAIT_BEGIN, _OTHER_WAITS)


class TraceIndex:
    def __init__(self, events: Table) -> None:
        self._events = events
        thread, subject = itemgetter("thread"), itemgetter("subject")
        self.regions = Spans(events, of_kind(Kind.PARALLEL_BEGIN), of_kind(Kind.PARALLEL_END), subject)
        self.teams = Spans(events, of_kind(Kind.TEAM), of_kind(Kind.PARALLEL_END), subject)
        self.members = Spans(
            events, of_kind(Kind.IMPLICIT_TASK_BEGIN), of_kind(Kind.IMPLICIT_TASK_END), thread
        )
        self.arrivals = Spans(events, arrives, of_kind(Kind.SYNC_END, TEAM_BARRIERS), thread)
        self.other_waits = Spans(events, begins_other_wait, of_kind(Kind.WAIT_END, _OTHER_WAITS), thread)
        # libomp may log the next owner before the release, and a thread may release another's lock.
        self.holds = Spans(
            events, of_kind(Kind.MUTEX_ACQUIRED), of_kind(Kind.MUTEX_RELEASED), _holder, subject
        )
        self.tasks = Spans(events, of_kind(Kind.TASK_CREATE), of_kind(Kind.TASK_SCHEDULE, _TASK_ENDS), _task)
        self.work = Spans(events, of_kind(Kind.WORK_BEGIN), of_kind(Kind.WORK_END), thread)
        self.last_events = Latest(events, lambda rows: rows["kind"] != Kind.BARRIER_COUNTER.value, thread)
        self.last_switches = Latest(events, of_kind(Kind.TASK_SCHEDULE), thread)
        self.counters = Latest(events, _sets_counter, _counter_set)
        self._lock = threading.Lock()
        self._ordinals = Table(_ORDINAL)
        self._last_arrivals: Column = np.empty(0, np.int64)  # each member's, until it joins

    def ordinals(self, row: int) -> Column:
        """For each of `arrivals`, how many barriers its thread had already reached in that region."""
        begins, _ = self.arrivals.until(row)
        with self._lock:
            while (done := len(self._ordinals)) < len(begins):
                self._count_arrivals(begins, np.arange(done, min(done + STRIDE, len(begins))))
        return self._ordinals["ordinal"][: len(begins)]

    def _count_arrivals(self, begins: Column, new: Column) -> None:
        positions = np.concatenate([self._last_arrivals, new])
        base = np.concatenate([self._ordinals["ordinal"][self._last_arrivals], np.zeros_like(new)])
        rows = Rows(self._events, begins[positions])
        order = sort_order(rows["subject"], rows["thread"])
        starts = group_starts(rows["subject"][order], rows["thread"][order])
        first = np.flatnonzero(starts)[np.cumsum(starts) - 1]
        ordinals = np.empty(len(order), "<u4")
        ordinals[order] = base[order[first]] + np.arange(len(order)) - first
        self._ordinals.extend(ordinals[len(self._last_arrivals) :].view(_ORDINAL))
        last = order[np.roll(starts, -1)]
        self._last_arrivals = positions[last[~among(rows["detail"][last], JOINS)]]


_indexes: WeakKeyDictionary[Trace, TraceIndex] = WeakKeyDictionary()


def index_of(trace: Trace) -> TraceIndex:
    return _indexes.get(trace) or _indexes.setdefault(trace, TraceIndex(trace.events))


def row_at(trace: Trace, time: int) -> int:
    """The last event that has happened by `time`, or -1."""
    return int(np.searchsorted(trace.events["time"], time, side="right")) - 1


def rows_of(trace: Trace, last: int, *kinds: Kind, first: int = 0) -> Column:
    """The rows up to `last` that hold events of these kinds."""
    found = (
        piece.start + np.flatnonzero(among(trace.events["kind"][piece], kinds))
        for piece in strides(last, first)
    )
    return np.concatenate([np.empty(0, np.int64), *found])


def kinds_between(trace: Trace, first: int, last: int) -> set[int]:
    counts = (np.bincount(trace.events["kind"][piece]) for piece in strides(last, first))
    return {kind for each in counts for kind in np.flatnonzero(each).tolist()}


def neighbours(trace: Trace, rows: Column, step: int) -> Column:
    """The same thread's next or previous event. Where there is none, the event itself."""
    found = rows.copy()
    for thread, own in rows_by_key(trace.events["thread"][rows]):
        track = trace.tracks[thread].events["row"]
        if len(track):
            found[own] = track.take(np.searchsorted(track, rows[own].astype(np.uint32)) + step, mode="clip")
    return found


def latest_by_thread(trace: Trace, *kinds: Kind) -> Latest:
    """An index for one analysis, which the trace does not keep."""
    return Latest(trace.events, lambda rows: among(rows["kind"], kinds), itemgetter("thread"))


def fork_sites(trace: Trace, forks: Column) -> Column:
    """Where regions stand in the source. After a tail call, only the microtask's line says so."""
    sites = np.asarray(trace.events["site"][forks])
    teams = index_of(trace).teams.until(len(trace.events) - 1)[0] if len(forks) else forks
    if not len(teams):
        return sites
    following = Rows(trace.events, teams.take(np.searchsorted(teams, forks.astype(np.uint32)), mode="clip"))
    placed = [site for site in np.unique(following["site"]).tolist() if trace.sites[site].location.line]
    own = (following["subject"] == trace.events["subject"][forks]) & np.isin(following["site"], placed)
    return np.where(own, following["site"], sites)


def counter_key(owners: Column, barrier: int | Column, counter: int) -> Column:
    """The key in `TraceIndex.counters` of one counter of these threads or teams."""
    return owners.astype(np.int64) << 5 | barrier << 3 | counter


def _sets_counter(rows: Rows) -> Column:
    by_worker = of_kind(Kind.WAIT_BEGIN, TEAM_BARRIERS)(rows) & (rows["value"] >> 32 != 0)
    return np.asarray(by_worker | of_kind(Kind.BARRIER_COUNTER)(rows))


def _counter_set(rows: Rows) -> Column:
    of_thread = rows["detail"] & 7 <= Counter.B_WORKER_ARRIVED.value
    return np.where(
        rows["kind"] == Kind.WAIT_BEGIN.value,
        counter_key(rows["thread"], rows["value"] & 3, WORKER_ARRIVAL),
        np.where(of_thread, rows["thread"], rows["subject"]).astype(np.int64) << 5 | rows["detail"],
    )


def _holder(rows: Rows) -> Column:
    return keyed(rows["subject"], rows["thread"])


def _task(rows: Rows) -> Column:
    return np.where(rows["kind"] == Kind.TASK_CREATE.value, rows["subject"], rows["value"])

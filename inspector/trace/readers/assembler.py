"""Completes OMPT events as tools get them: adds each thread's state and region, and numbers the ids."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import islice

import numpy as np

from inspector.trace.checks import known_events, wild_ids
from inspector.trace.events import (
    EVENT,
    IMPLICIT_TASK_KINDS,
    MUTEX_KINDS,
    MUTEX_TRIES,
    SYNC_KINDS,
    Kind,
    State,
    Sync,
    TaskStatus,
    ThreadType,
)
from inspector.trace.readers.limits import MOST_EVENTS, MOST_THREADS, enforce
from inspector.trace.readers.numbering import Numbering
from inspector.trace.records import Site, ThreadInfo
from inspector.trace.table import Column, stable_order
from inspector.trace.trace import Batch, Trace

# As EVENT, but with `codeptr_ra` itself, any number for a thread, and a mutex's or variable's address.
# Only the events that begin a region or an implicit task, or end a region, need to name the region.
RAW_EVENT = np.dtype(
    [
        ("time", "<i8"),
        ("thread", "<u4"),
        ("kind", "u1"),
        ("detail", "u1"),
        ("address", "<u8"),
        ("subject", "<u8"),
        ("value", "<i8"),
    ]
)


def _any_of(*kinds: Kind) -> Column:
    return np.isin(np.arange(256), kinds)


_REDUCTION = (Kind.REDUCTION_BEGIN, Kind.REDUCTION_END)
_IS_SYNC = _any_of(*SYNC_KINDS)
_IS_IMPLICIT_TASK = _any_of(*IMPLICIT_TASK_KINDS)
_NAMES_REGION = _any_of(
    *SYNC_KINDS, *_REDUCTION, Kind.WORK_BEGIN, Kind.WORK_END, Kind.MASKED_BEGIN, Kind.MASKED_END, Kind.CANCEL
)
_NAMES_MUTEX = _any_of(*MUTEX_KINDS, Kind.NEST_LOCK)
_RESUMES = _any_of(Kind.TASK_SCHEDULE, *_REDUCTION)


def _states() -> Column:
    states = np.full((256, 256), State.WORKING, np.uint8)
    states[Kind.THREAD_BEGIN, ThreadType.WORKER] = State.IDLE
    states[Kind.THREAD_END] = State.ABSENT
    states[Kind.WAIT_BEGIN] = State.BARRIER
    states[Kind.WAIT_BEGIN, [Sync.TASKWAIT, Sync.TASKGROUP]] = State.TASK_WAIT
    states[Kind.WAIT_BEGIN, Sync.PTHREAD_CONDITION] = State.BLOCKED
    states[Kind.MUTEX_ACQUIRE] = State.LOCK
    states[Kind.MUTEX_ACQUIRE, list(MUTEX_TRIES)] = State.WORKING
    return states


_STATES = _states()


class Assembler:
    """Feeds a trace, in as many batches as the caller likes."""

    def __init__(self, trace: Trace, site_at: Callable[[int], Site] = Site) -> None:
        """If the trace has threads already, events name them by their ids."""
        self.skipped = Counter[str]()
        self.thread_ids = {thread.id: thread.id for thread in trace.threads}
        self.mutexes = Numbering[int](-1)
        self._trace, self._site_at = trace, site_at
        self._addresses = Numbering[int](0, *range(-1, -len(trace.sites), -1))  # passes over existing sites
        self._variables = Numbering[int](-1)
        self._tasks: dict[int, list[tuple[int, int]]] = defaultdict(list)  # by thread: region, membership
        self._last_state: dict[int, int] = {}  # by thread
        self._before_reduction: dict[int, int] = {}  # the state, by thread
        self._suspended: dict[int, int] = {}  # the state, by task
        self._forks = set[int]()  # addresses
        self._old_barrier: dict[int, int] = {}  # by thread: what its open implicit barrier really is

    def sites_of(self, addresses: Column) -> Column:
        known = len(self._addresses)
        sites = self._addresses.of_column(addresses)
        fresh = [*islice(reversed(self._addresses), len(self._addresses) - known)]
        self._trace.extend(Batch(sites=[self._site_at(address) for address in reversed(fresh)]))
        return sites

    def feed(self, raw: Column) -> None:
        """`raw` has the fields of RAW_EVENT, and is in order of time."""
        known = known_events(raw["kind"], raw["detail"])
        if not known.all():
            self.skipped["events of an unknown kind"] += int(np.count_nonzero(~known))
            raw = raw[known]
        if not len(raw):
            return
        enforce(len(self._trace.events) + len(raw), MOST_EVENTS, "events")
        events = np.empty(len(raw), EVENT)
        for name in ("time", "kind", "detail", "subject", "value"):
            events[name] = raw[name]
        events["thread"], events["site"] = self._number_threads(raw), self.sites_of(raw["address"])
        locking, depending = _NAMES_MUTEX[raw["kind"]], raw["kind"] == Kind.DEPENDENCE
        events["subject"][locking] = self.mutexes.of_column(raw["subject"][locking])
        events["value"][depending] = self._variables.of_column(raw["value"][depending])
        self._tell_old_barriers_apart(events, raw["address"])
        count = len(self._trace.events) + len(events)
        if len(wild := wild_ids(count, events["kind"], events["subject"], events["value"])):
            self.skipped["events with an impossible id"] += len(set(wild.tolist()))
            if not len(events := np.delete(events, wild)):
                return
        order = stable_order(events["thread"])
        self._add_regions(events, order)
        self._add_states(events, order)
        self._trace.extend(Batch(time=int(events["time"][-1]), events=events.tobytes()))

    def _number_threads(self, raw: Column) -> Column:
        """A member of an outermost team gets its OpenMP thread number, where that is still free."""
        keys, first_rows = np.unique(raw["thread"], return_index=True)
        fresh = [key for key in keys[np.argsort(first_rows)].tolist() if key not in self.thread_ids]
        if fresh:
            self._add_threads(fresh, raw)
        return np.array([self.thread_ids[key] for key in keys.tolist()])[np.searchsorted(keys, raw["thread"])]

    def _add_threads(self, keys: list[int], raw: Column) -> None:
        begun = raw[raw["kind"] == Kind.THREAD_BEGIN]
        types = dict(zip(begun["thread"].tolist(), begun["detail"].tolist(), strict=True))
        joins = raw[(raw["kind"] == Kind.IMPLICIT_TASK_BEGIN) & (raw["subject"] > 0)][::-1]
        first_join = {row[0]: row[1:] for row in joins[["thread", "subject", "value"]].tolist()}
        root = min(self.thread_ids, key=self.thread_ids.__getitem__, default=keys[0])
        outermost = self._outermost_teams(raw[raw["thread"] == root])
        wishes = {key: value & 0xFFFF for key, (region, value) in first_join.items() if region in outermost}
        wishes[root] = 0
        reserved = max([*outermost.values(), max(wishes.values()) + 1])
        taken, count = set(self.thread_ids.values()), len(self._trace.threads)
        for key in keys:
            number = wishes.get(key)
            if number is None or number in taken:  # a nested team's worker may begin before an outer one
                number = max(count, reserved)
            count = max(count, number + 1)
            self.thread_ids[key] = number
            taken.add(number)
        enforce(count, MOST_THREADS, "threads and lanes")
        kinds = dict.fromkeys(range(len(self._trace.threads), count), ThreadType.WORKER)
        kinds |= {self.thread_ids[key]: ThreadType(types.get(key, ThreadType.WORKER)) for key in keys}
        threads = [ThreadInfo(number, f"Thread {number}", kind) for number, kind in sorted(kinds.items())]
        self._trace.extend(Batch(threads=threads))

    def _outermost_teams(self, own: Column) -> dict[int, int]:
        """The size of each unnested team that the first thread leads, now or in its events `own`."""
        tasks = own[_IS_IMPLICIT_TASK[own["kind"]]]
        begins = tasks["kind"] == Kind.IMPLICIT_TASK_BEGIN
        depths = len(self._tasks[0]) + np.cumsum(np.where(begins, 1, -1))
        outer = self._tasks[0][:2] + tasks[["subject", "value"]][begins & (depths <= 2)].tolist()
        return {region: value >> 16 & 0xFFFF for region, value in outer}

    def _tell_old_barriers_apart(self, events: Column, addresses: Column) -> None:
        """An older libomp has one kind of implicit barrier. A join has its fork's address, or none."""
        kinds = events["kind"]
        self._forks.update(np.unique(addresses[kinds == Kind.PARALLEL_BEGIN]).tolist())
        vague = (events["detail"] == Sync.BARRIER_IMPLICIT) | (events["detail"] == Sync.BARRIER)
        for row in np.flatnonzero(_IS_SYNC[kinds] & vague).tolist():
            thread, address = int(events["thread"][row]), int(addresses[row])
            if kinds[row] == Kind.SYNC_BEGIN:
                join = not address or address in self._forks
                self._old_barrier[thread] = Sync.BARRIER_PARALLEL if join else events["detail"][row]
            events["detail"][row] = self._old_barrier.get(thread, events["detail"][row])

    def _add_regions(self, events: Column, order: Column) -> None:
        """libomp leaves the region out of a worker's late events, so each thread's is followed here."""
        threads, kinds = events["thread"][order], events["kind"][order]
        changes = np.flatnonzero(_IS_IMPLICIT_TASK[kinds] | (np.diff(threads, prepend=-1) != 0))
        rows = order[changes]
        current, named = [], []
        for thread, kind, *task in events[["thread", "kind", "subject", "value"]][rows].tolist():
            tasks = self._tasks[thread]
            if kind == Kind.IMPLICIT_TASK_BEGIN:
                tasks.append((task[0], task[1]))
            named.append(tasks.pop() if kind == Kind.IMPLICIT_TASK_END and tasks else (task[0], task[1]))
            current.append(tasks[-1][0] if tasks else 0)
        events["subject"][rows], events["value"][rows] = np.array(named, np.int64).T
        inside = _NAMES_REGION[kinds]
        events["subject"][order[inside]] = np.repeat(current, np.diff(changes, append=len(order)))[inside]

    def _add_states(self, events: Column, order: Column) -> None:
        kinds, threads = events["kind"], events["thread"]
        states = _STATES[kinds, events["detail"]]
        states[(kinds == Kind.IMPLICIT_TASK_END) & (events["value"] & 0xFFFF != 0)] = State.IDLE
        firsts = np.flatnonzero(np.diff(threads[order], prepend=-1))
        previous = np.empty(len(order), np.intp)
        previous[order[1:]], previous[order[firsts]] = order[:-1], -1
        rows = np.flatnonzero(_RESUMES[kinds])
        fields = events[["thread", "kind", "detail", "subject", "value"]][rows].tolist()
        cells = states.data
        for row, before, event in zip(rows.tolist(), previous[rows].tolist(), fields, strict=True):
            state = cells[before] if before >= 0 else self._last_state.get(event[0], State.WORKING)
            cells[row] = self._resumed_state(state, *event)
        events["state"] = states
        lasts = order[np.append(firsts[1:], len(order)) - 1]
        self._last_state.update(zip(threads[lasts].tolist(), states[lasts].tolist(), strict=True))

    def _resumed_state(self, state: int, thread: int, kind: int, status: int, task: int, prior: int) -> int:
        """A waiting thread runs tasks and reductions, and afterwards waits again."""
        if kind == Kind.REDUCTION_BEGIN:
            self._before_reduction[thread] = state
            return State.WORKING
        if kind == Kind.REDUCTION_END:
            return self._before_reduction.pop(thread, State.WORKING)
        if status in (TaskStatus.EARLY_FULFILL, TaskStatus.LATE_FULFILL, TaskStatus.TASKWAIT_COMPLETE):
            return state
        if state != State.WORKING:
            self._suspended[prior] = state
        return self._suspended.pop(task, State.WORKING)

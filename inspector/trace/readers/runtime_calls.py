"""Derives OpenMP events from spans that are named for the runtime's functions or constructs.

uftrace records calls such as `__kmpc_barrier`; EZTrace and Score-P record regions such as "OpenMP barrier".
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from inspector.model.location import Location
from inspector.trace.events import Kind, Mutex, Sync, ThreadType, membership
from inspector.trace.readers.assembler import RAW_EVENT, Assembler
from inspector.trace.readers.runtime_names import Role, place_in, role_of
from inspector.trace.readers.runtime_teams import Call, Derived, Teams
from inspector.trace.records import Site
from inspector.trace.stacks import call_rows
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace

_SYNCS = {
    Role.BARRIER: Sync.BARRIER_EXPLICIT,
    Role.IMPLICIT_BARRIER: Sync.BARRIER_WORKSHARE,
    Role.TASKWAIT: Sync.TASKWAIT,
}
_LOCKS = {Role.LOCK: Mutex.LOCK, Role.CRITICAL: Mutex.CRITICAL, Role.PTHREAD_LOCK: Mutex.PTHREAD}
_OUTLINED = re.compile(r"omp_outlined|_omp_fn")
# Events at one time keep the order of their stack rows, and then of these steps within a row.
_STEPS = 16
_BATCH = 1 << 18


def add_runtime_events(
    trace: Trace, skipped: Counter[str], locks: Mapping[int, Column] | None = None
) -> None:
    """`locks` are RAW_EVENT rows by thread, from a producer that says which lock is which."""
    roles = np.array([role_of(site.location.function) for site in trace.sites], np.uint8)
    if not locks and not np.isin(roles, [Role.FORK, *_SYNCS, *_LOCKS]).any():
        return
    tracks = [(thread.id, trace.tracks[thread.id].stack) for thread in trace.threads if not thread.lane]
    threads = [_ThreadCalls(number, stack, roles, trace) for number, stack in tracks if stack]
    teams = Teams([call for thread in threads for call in thread.structure()])
    skipped["members of teams that cannot be told apart"] += teams.unplaced
    if not threads:
        return
    parts = [
        part for thread in threads for part in thread.events(teams, (locks or {}).get(thread.id), not locks)
    ]
    raw, order = np.concatenate([rows for rows, _ in parts]), np.concatenate([steps for _, steps in parts])
    del parts, threads
    order = np.lexsort((order, raw["thread"], raw["time"]))
    assembler = Assembler(trace, lambda site: _place_of(trace.sites[site].location))
    for start in range(0, len(order), _BATCH):
        assembler.feed(raw[order[start : start + _BATCH]])
    if not locks:
        trace.mutex_names = dict.fromkeys(range(1, len(assembler.mutexes)), "a lock")


def _place_of(location: Location) -> Site:
    return Site(location=place_in(location.function) or location)


class _ThreadCalls:
    def __init__(self, thread: int, stack: Table, roles: Column, trace: Trace) -> None:
        self.id, self._stack = thread, stack
        begins, ends = call_rows(stack)
        kept = roles[stack["site"][begins]] != Role.NONE
        self._begins, self._ends = begins[kept], ends[kept]
        self._sites = stack["site"][self._begins]
        self._roles = roles[self._sites]
        # The place of a call is in its own name, or else is the function that made it.
        callers = np.where(self._begins > 0, stack["site"][self._begins - 1], 0)
        used = np.unique(np.append(self._sites, callers))
        places = [trace.sites[site].location for site in used.tolist()]
        placed = used[[bool(place.line or place_in(place.function)) for place in places]]
        users = used[
            (roles[used] == Role.NONE) | [bool(_OUTLINED.search(place.function)) for place in places]
        ]
        self._places = np.where(np.isin(self._sites, placed), self._sites, callers * np.isin(callers, users))

    def structure(self) -> Iterator[Call]:
        """The calls that make teams and tasks."""
        times, count = self._stack["time"], len(self._stack)
        rows = np.flatnonzero(np.isin(self._roles, (Role.FORK, Role.BODY, Role.BODY_OR_TASK, Role.TASK)))
        begins, ends = self._begins[rows], self._ends[rows]
        joins = np.isin(ends - 1, self._ends[self._roles == Role.IMPLICIT_BARRIER])
        columns = (self._roles[rows], self._sites[rows], self._places[rows], begins, ends, joins)
        timing = (times[begins], np.where(ends < count, times.take(ends, mode="clip"), -1))
        for fields in zip(*(column.tolist() for column in (*columns, *timing)), strict=True):
            yield Call(self.id, *fields)

    def events(self, teams: Teams, locks: Column | None, by_name: bool) -> Iterator[tuple[Column, Column]]:
        """Raw events, each with its place in the thread's order."""
        times = self._stack["time"]
        primary = not teams.is_worker(self.id)
        thread_type = ThreadType.INITIAL if primary else ThreadType.WORKER
        own: list[Derived] = [(int(times[0]), 0, -2, Kind.THREAD_BEGIN, thread_type, 0, 0, 0)]
        if primary:
            task = membership(teams.initial_task(self.id), 1, 0)
            own.append((int(times[0]), 0, -1, Kind.IMPLICIT_TASK_BEGIN, 0, 0, 0, task))
        time, row, step, *fields = np.array(own + teams.events_of(self.id), np.int64).T
        yield self._raw(time, *fields), np.where(row < 0, np.searchsorted(times, time), row) * _STEPS + step
        yield from self._waits(teams.body_ends(self.id))
        if locks is not None:
            yield locks, np.searchsorted(times, locks["time"], side="right") * _STEPS - 1
        elif by_name:
            yield from self._locks()

    def _waits(self, body_ends: list[int]) -> Iterator[tuple[Column, Column]]:
        for role, sync in _SYNCS.items():
            chosen = self._roles == role
            begins, ends, places = self._begins[chosen], self._ends[chosen], self._places[chosen]
            joins = np.isin(ends + 1, body_ends) & (role == Role.IMPLICIT_BARRIER)
            details = np.where(joins, Sync.BARRIER_PARALLEL, sync)
            yield self._at(begins, 0, Kind.SYNC_BEGIN, details, places)
            yield self._at(begins, 1, Kind.WAIT_BEGIN, details, places)
            yield self._at(ends, 0, Kind.WAIT_END, details, places)
            yield self._at(ends, 1, Kind.SYNC_END, details, places)

    def _locks(self) -> Iterator[tuple[Column, Column]]:
        """No argument says which lock is meant. Each thread gets its own, so that none is wrongly shared."""
        takes = np.isin(self._roles, [*_LOCKS])
        drops = np.isin(self._roles, (Role.UNLOCK, Role.END_CRITICAL, Role.PTHREAD_UNLOCK))
        held = np.cumsum(takes.astype(np.int64) - drops)
        held -= np.minimum.accumulate(np.minimum(held, 0))
        mutexes = self.id << 32 | held + drops
        drops &= np.append(0, held[:-1]) > 0
        for role, mutex in _LOCKS.items():
            for wanted, kind, rows in (
                (self._roles == role, Kind.MUTEX_ACQUIRE, self._begins),
                (self._roles == role, Kind.MUTEX_ACQUIRED, self._ends),
                (drops & (self._roles == role + 1), Kind.MUTEX_RELEASED, self._begins),
            ):
                yield self._at(rows[wanted], 0, kind, mutex, self._places[wanted], mutexes[wanted])

    def _at(self, rows: Column, step: int, kind: Kind, *fields: Column | int) -> tuple[Column, Column]:
        """Events at stack rows. The row of a call that never ends gives none."""
        raw = self._raw(self._stack["time"].take(rows, mode="clip"), kind, *fields)
        real = rows < len(self._stack)
        return raw[real], rows[real] * _STEPS + step

    def _raw(self, times: Column, *fields: Column | int) -> Column:
        raw = np.zeros(len(times), RAW_EVENT)
        raw["time"], raw["thread"] = times, self.id
        for name, values in zip(("kind", "detail", "address", "subject", "value"), fields, strict=False):
            raw[name] = values
        return raw

"""Derives OpenMP events from spans that are named for the runtime's functions or constructs.

uftrace records calls such as `__kmpc_barrier`; EZTrace and Score-P record regions such as "OpenMP barrier".
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from inspector.model.location import Location
from inspector.model.outlined import is_outlined
from inspector.model.progress import Progress, no_progress
from inspector.trace.events import Kind, Mutex, Sync, ThreadType, membership
from inspector.trace.readers.assembler import RAW_EVENT, Assembler
from inspector.trace.readers.runtime_arguments import RuntimeArguments
from inspector.trace.readers.runtime_names import BODIES, Role, place_in, roles_of
from inspector.trace.readers.runtime_teams import Call, Derived, Teams
from inspector.trace.records import Site
from inspector.trace.stacks import call_rows
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace

_SYNCS = {
    Role.BARRIER: Sync.BARRIER_EXPLICIT,
    Role.IMPLICIT_BARRIER: Sync.BARRIER_WORKSHARE,
    Role.WORKSHARE_BARRIER: Sync.BARRIER_WORKSHARE,
    Role.JOIN: Sync.BARRIER_PARALLEL,
    Role.TASKWAIT: Sync.TASKWAIT,
}
_LOCKS = {Role.LOCK: Mutex.LOCK, Role.CRITICAL: Mutex.CRITICAL, Role.PTHREAD_LOCK: Mutex.PTHREAD}
# Events at one time keep the order of their stack rows, and then of these steps within a row.
_STEPS = 16
_BATCH, _SAMPLED = 1 << 16, 64


class _Part(NamedTuple):
    """Some of a thread's events, in order of time. A field is one value for all, or a column."""

    thread: int
    times: Column
    rows: Column  # of the thread's stack
    steps: Column | int
    fields: tuple[Column | int, ...]  # of RAW_EVENT, from `kind` on


def add_runtime_events(
    trace: Trace,
    skipped: Counter[str],
    locks: Mapping[int, Column] | None = None,
    progress: Progress = no_progress,
) -> None:
    """`locks` are RAW_EVENT rows by thread, from a producer that says which lock is which."""
    names = [site.location.function for site in trace.sites]
    roles = roles_of(names)
    stated = RuntimeArguments(trace)
    locks = locks or stated.locks
    if not locks and not np.isin(roles, [Role.FORK, *_SYNCS, *_LOCKS]).any():
        return
    tracks = [(thread.id, trace.tracks[thread.id].stack) for thread in trace.threads if not thread.lane]
    bodies = _unnamed_bodies([stack for _, stack in tracks], roles, names)
    threads = [_ThreadCalls(number, stack, roles, bodies, trace) for number, stack in tracks if stack]
    teams = Teams([call for thread in threads for call in thread.structure()], stated.regions)
    skipped["members of teams that cannot be told apart"] += teams.unplaced
    parts = [part for thread in threads for part in thread.events(teams, locks or None) if len(part.times)]
    del threads
    assembler = Assembler(trace, lambda site: _place_of(trace.sites[site].location))
    for raw in _merged(parts):
        progress("Finding OpenMP events", int(raw["time"][0]) / max(trace.end_time, 1))
        assembler.feed(raw)
    if not locks:
        trace.mutex_names = dict.fromkeys(range(1, len(assembler.mutexes)), "a lock")
    trace.mutex_names |= {assembler.mutexes[mutex]: name for mutex, name in stated.mutex_names.items()}


def _unnamed_bodies(stacks: list[Table], roles: Column, names: list[str]) -> list[int]:
    """uftrace's demangler drops the suffix of an outlined C++ function, and leaves it its parent's name.

    A fork calls it, and it is either that parent or the outermost call of a worker.
    """
    if "__kmp_fork_call" in names:  # libomp's own calls are traced, and look the same
        return []
    forked, outer = set[int](), set[int]()
    for stack in stacks:
        sites, levels = stack["site"], stack["level"]
        forks = np.flatnonzero(roles.take(sites[:-1]) == np.uint8(Role.FORK))
        forked.update(sites[forks + 1][levels[forks + 1] > levels[forks]].tolist())
        outer.update(sites[forks - 1][levels[forks - 1] < levels[forks]].tolist())
        outer.update(np.unique(sites[levels == 1]).tolist())
    return [site for site in forked & outer if not roles[site] and not names[site].startswith("linux:")]


def _merged(parts: list[_Part]) -> Iterator[Column]:
    """Raw events in order, a stretch of time at once, so that they are never all held."""
    samples = np.sort(np.concatenate([part.times[::_SAMPLED] for part in parts] or [np.empty(0)]))
    per_batch = max(_BATCH // _SAMPLED, len(parts))
    edges = [0, *np.unique(samples[per_batch::per_batch]).tolist(), np.iinfo(np.int64).max]
    bounds = [part.times.searchsorted(edges).tolist() for part in parts]
    for window in range(len(edges) - 1):
        pieces = [slice(*own[window : window + 2]) for own in bounds]
        raw, first = np.zeros(sum(piece.stop - piece.start for piece in pieces), RAW_EVENT), 0
        places = np.empty(len(raw), np.int64)
        for part, piece in zip(parts, pieces, strict=True):
            own, first = slice(first, first + piece.stop - piece.start), first + piece.stop - piece.start
            steps, *fields = (
                each[piece] if isinstance(each, np.ndarray) else each for each in (part.steps, *part.fields)
            )
            places[own] = (part.thread << 40) + part.rows[piece] * _STEPS + steps
            for name, values in zip(
                RAW_EVENT.names or (), (part.times[piece], part.thread, *fields), strict=False
            ):
                raw[name][own] = values
        if len(raw):
            order = np.argsort(places, kind="stable")
            yield raw.take(order.take(np.argsort(raw["time"].take(order), kind="stable")))


def _place_of(location: Location) -> Site:
    return Site(location=place_in(location.function) or location)


def _stray_joins(stack: Table, begins: Column, ends: Column, roles: Column) -> tuple[Column, Column]:
    """Which calls are joins that fell out of their body, and which are the bodies that lost them.

    The last thread to arrive waits for no time, and a span of no length at the very end of another is nested
    after it. `Teams` gives such a body its join back.
    """
    joins, bodies = (np.flatnonzero((roles == role) & (ends < len(stack))) for role in (Role.JOIN, Role.BODY))
    times = stack["time"]
    join_times, body_times = times[ends[joins]], times[ends[bodies]]
    stray = (times[begins[joins]] == join_times) & np.isin(join_times, body_times)
    # Nested regions may end together. A join that lasts until then is the last call in its own body.
    joined = np.isin(ends[bodies] - 1, ends[joins[~stray]])
    return joins[stray], bodies[np.isin(body_times, join_times[stray]) & ~joined]


class _ThreadCalls:
    def __init__(self, thread: int, stack: Table, roles: Column, bodies: list[int], trace: Trace) -> None:
        self.id, self._stack = thread, stack
        begins, ends = call_rows(stack)
        sites = stack["site"][begins]
        own_roles = roles[sites]
        if bodies:  # the runtime calls a body, but not its parent
            by_runtime = (roles[stack["site"][begins - 1]] != Role.NONE) | (stack["level"][begins] == 1)
            own_roles[by_runtime & np.isin(sites, bodies)] = Role.BODY_OR_TASK
        self._shows_joins = Role.JOIN in own_roles
        strays, joinless = _stray_joins(stack, begins, ends, own_roles)
        own_roles[strays], self._joinless = Role.NONE, begins[joinless]
        kept = np.flatnonzero(own_roles)
        self._begins, self._ends = begins[kept], ends[kept]
        self._sites, self._roles = sites[kept], own_roles[kept]
        # The place of a call is in its own name, or else is the function that made it.
        callers = np.where(self._begins > 0, stack["site"][self._begins - 1], 0)
        used = np.flatnonzero(np.bincount(np.append(self._sites, callers)))
        places = [trace.sites[site].location for site in used.tolist()]
        placed = used[[bool(place.line or place_in(place.function)) for place in places]]
        outlined = np.array([is_outlined(place.function) for place in places], bool)
        users = used[outlined | (roles[used] == Role.NONE)]
        self._places = np.where(np.isin(self._sites, placed), self._sites, callers * np.isin(callers, users))

    def structure(self) -> Iterator[Call]:
        """The calls that make teams and tasks."""
        times, count = self._stack["time"], len(self._stack)
        rows = np.flatnonzero(np.isin(self._roles, (Role.FORK, *BODIES, Role.TASK)))
        begins, ends = self._begins[rows], self._ends[rows]
        joins = np.isin(ends - 1, self._ends[self._roles == Role.IMPLICIT_BARRIER])
        joins |= self._shows_joins & ~np.isin(begins, self._joinless)
        columns = (self._roles[rows], self._sites[rows], self._places[rows], begins, ends, joins)
        timing = (times[begins], np.where(ends < count, times.take(ends, mode="clip"), -1))
        for fields in zip(*(column.tolist() for column in (*columns, *timing)), strict=True):
            yield Call(self.id, *fields)

    def events(self, teams: Teams, locks: Mapping[int, Column] | None) -> Iterator[_Part]:
        times, is_worker = self._stack["time"], self.id in teams.workers
        thread_type = ThreadType.WORKER if is_worker else ThreadType.INITIAL
        own: list[Derived] = [(int(times[0]), 0, -2, Kind.THREAD_BEGIN, thread_type, 0, 0, 0)]
        if not is_worker:
            task = membership(teams.initial_tasks[self.id], 1, 0)
            own.append((int(times[0]), 0, -1, Kind.IMPLICIT_TASK_BEGIN, 0, 0, 0, task))
        time, row, step, *fields = np.array(sorted(own + teams.events[self.id]), np.int64).T
        yield _Part(self.id, time, np.where(row < 0, np.searchsorted(times, time), row), step, tuple(fields))
        yield from self._waits(teams)
        if locks is None:
            yield from self._locks()
        elif self.id in locks:
            time, _, *fields = (locks[self.id][name] for name in RAW_EVENT.names or ())
            yield _Part(self.id, time, np.searchsorted(times, time, side="right"), -1, tuple(fields))

    def _waits(self, teams: Teams) -> Iterator[_Part]:
        for role, sync in _SYNCS.items():
            chosen = self._roles == np.uint8(role)
            if role == Role.IMPLICIT_BARRIER and self.id in teams.cut_short:
                chosen[-1:] = False  # nothing says whether this one was the join
            begins, ends, places = self._begins[chosen], self._ends[chosen], self._places[chosen]
            details = np.full(len(begins), sync, np.uint8)
            if role == Role.IMPLICIT_BARRIER:
                details[np.isin(ends + 1, teams.body_ends[self.id])] = Sync.BARRIER_PARALLEL
            yield from self._at(begins, (Kind.SYNC_BEGIN, Kind.WAIT_BEGIN), details, places)
            yield from self._at(ends, (Kind.WAIT_END, Kind.SYNC_END), details, places)

    def _locks(self) -> Iterator[_Part]:
        """No argument says which lock is meant. Each thread gets its own, so that none is wrongly shared."""
        takes = np.isin(self._roles, [*_LOCKS])
        if not takes.any():
            return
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
                details = np.full(np.count_nonzero(wanted), mutex, np.uint8)
                yield from self._at(rows[wanted], (kind,), details, self._places[wanted], mutexes[wanted])

    def _at(self, rows: Column, kinds: tuple[Kind, ...], *fields: Column) -> Iterator[_Part]:
        """An event of each kind at each stack row. The row of a call that never ends gives none."""
        order = np.argsort(rows, kind="stable")[: np.count_nonzero(rows < len(self._stack))]
        rows, fields = rows[order], tuple(field[order] for field in fields)
        times = self._stack["time"][rows]
        return (_Part(self.id, times, rows, step, (kind, *fields)) for step, kind in enumerate(kinds))

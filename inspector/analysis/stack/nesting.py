"""How deep a worker's stack can go on the real runtime, under any schedule.

Which thread does what changes from run to run, so all that any thread did inside a region counts. One thread
may get a whole chain of tasks that wait for each other, and whichever comes first does the work that a lock
guards. So each task's own use is measured, and the tasks are stacked anew.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from inspector.analysis.stack.libomp import Costs
from inspector.analysis.stack.task_frames import SHIFT, Holds, Tasks, measure_tasks, packed
from inspector.analysis.teams.columns import looked_up
from inspector.analysis.teams.index import index_of
from inspector.trace.events import Kind, TaskFlag
from inspector.trace.table import Column
from inspector.trace.trace import Trace, rows_by_key

# A new task runs at once when libomp has this many queued, or libgomp this many unfinished in a team of two.
_FULL_QUEUE, _MOST_UNFINISHED = 256, 128
_THROTTLED_BY = _NEITHER, _LIBGOMP, _BOTH = range(3)
# The places whose greatest depth is kept: any frame, a task's base, a wait, and where each mutex is taken.
_PEAK, _BASE, _WAIT, _FIRST_MUTEX = range(4)


class Depth(NamedTuple):
    total: int
    runtime: int  # the part of it that is the runtime's frames
    untied: int = 0  # more, for unrelated tasks on top


class _Greatest:
    """A depth for each place; 0 for one that was not reached."""

    def __init__(self) -> None:
        self.depths: Column = np.zeros(_FIRST_MUTEX, np.int64)

    def note(self, places: Column, depths: Column) -> None:
        self.depths = np.pad(self.depths, (0, max(int(places.max(initial=0)) + 1 - len(self.depths), 0)))
        np.maximum.at(self.depths, places, depths)


@dataclass
class _OpenTeam:
    """Its members may yet wait further down, and its earlier tasks could have started there."""

    waits_at: int = 0
    creates_at: int = 0
    # By throttling: the depths of its tasks so far, above where they start.
    heights: defaultdict[int, _Greatest] = field(default_factory=lambda: defaultdict(_Greatest))


class WorkerDepth:
    """Takes a whole run, or its windows in turn. No explicit task may span two windows."""

    def __init__(self) -> None:
        self._reached = [_Greatest() for _ in _THROTTLED_BY]  # which holds is known only at the end
        self._rises = _Greatest()  # how much may come on top of each place
        self._teams: dict[int, _OpenTeam] = {}  # by region
        self._childless = self._waiting_parents = 0
        self._untied_waits = self._members_wait = 0

    def note(self, trace: Trace, costs: Costs, rows: range) -> None:
        """`rows` are this window's events. Earlier ones are left from the last; later ones come again."""
        if not (measured := measure_tasks(trace, costs)):
            return
        tasks, holds = _shared_by_teams(measured[0], self._teams), measured[1]
        parents, is_untied = _parents(trace, tasks)
        self._count(tasks, parents, is_untied, (rows.start <= tasks.order) & (tasks.order < rows.stop))
        self._rises.note(holds.mutex + _FIRST_MUTEX, holds.rise)
        # Unlike a tied task, an untied one may start in any wait.
        self._rises.note(np.array([_WAIT]), np.array([tasks.peak[is_untied].max(initial=0)]))
        still_open = trace.events["subject"][index_of(trace).members.open_at(rows.stop - 1)]
        regions, firsts = np.unique(tasks.region, return_index=True)
        chosen = (regions > 0) & np.isin(regions, [*still_open, *self._teams])
        primaries = dict(zip(regions[chosen].tolist(), firsts[chosen].tolist(), strict=True))
        for region, primary in primaries.items():
            team = self._teams.setdefault(region, _OpenTeam())
            team.waits_at, team.creates_at = int(tasks.waits_at[primary]), int(tasks.creates_at[primary])
        for throttling in _THROTTLED_BY[self._throttling :]:
            self._stack_anew(tasks, holds, parents, primaries, throttling, costs)
        self._teams = {region: team for region, team in self._teams.items() if region in still_open}

    def depth(self, threads: int) -> Depth:
        reached, rises = self._reached[self._throttling].depths, self._rises.depths
        deepest = int((reached + rises)[rises > 0].max(initial=reached[_PEAK]))
        # A waiting thread may take any untied task, not only its descendants. Allow one chain a thread.
        chain = int(reached[_BASE]) >> SHIFT
        all_waits = self._untied_waits and self._untied_waits + self._members_wait
        return Depth(*divmod(deepest, 1 << SHIFT), min(max(all_waits - chain, 0), (threads - 1) * chain))

    @property
    def _throttling(self) -> int:
        if self._childless >= _FULL_QUEUE:
            return _BOTH
        return _LIBGOMP if self._childless + self._waiting_parents >= _MOST_UNFINISHED else _NEITHER

    def _count(self, tasks: Tasks, parents: Column, is_untied: Column, is_new: Column) -> None:
        rows, waits = np.arange(len(parents)), tasks.waits_at >> SHIFT
        counts, is_parent = is_new & (parents >= 0), np.isin(rows, parents)
        self._childless += int(np.count_nonzero(counts & ~is_parent))
        self._waiting_parents += int(np.count_nonzero(counts & is_parent & (waits > 0)))
        self._untied_waits += int(
            waits[is_new & (tasks.region == 0) & np.isin(rows, parents[is_untied])].sum()
        )
        self._members_wait = int(waits[tasks.region > 0].max(initial=self._members_wait))

    def _stack_anew(
        self,
        tasks: Tasks,
        holds: Holds,
        parents: Column,
        primaries: dict[int, int],
        throttling: int,
        costs: Costs,
    ) -> None:
        """`primaries` has the first member of each team that is open at either end of the window."""
        children_at = _children_start_at(tasks, throttling, costs)
        bases, teams = _bases(tasks, parents, children_at, primaries)
        rows, holders = np.arange(len(bases)), tasks.order.searchsorted(holds.task)
        owners = np.concatenate([rows, rows, rows, holders])
        places = np.append(np.repeat([_PEAK, _BASE, _WAIT], len(rows)), holds.mutex + _FIRST_MUTEX)
        depths = bases[owners] + np.concatenate(
            [tasks.peak, np.zeros_like(rows), tasks.waits_at, holds.taken_at]
        )
        self._reached[throttling].note(places, depths)
        floating = np.flatnonzero(teams[owners])
        by_team = {region: floating[own] for region, own in rows_by_key(teams[owners[floating]])}
        for region, primary in primaries.items():
            heights, start = self._teams[region].heights[throttling], bases[primary] + children_at[primary]
            if (own := by_team.get(region)) is not None:
                heights.note(places[own], _above(depths[own], start) + 1)  # so that none is 0
            reached = np.flatnonzero(heights.depths)
            self._reached[throttling].note(reached, heights.depths[reached] + start - 1)


def _above(depths: Column, start: int) -> Column:
    totals, runtime = np.subtract(np.divmod(depths, 1 << SHIFT), np.array(divmod(start, 1 << SHIFT))[:, None])
    return packed(totals - runtime.clip(0, totals), runtime.clip(0, totals))


def _bases(
    tasks: Tasks, parents: Column, children_at: Column, primaries: dict[int, int]
) -> tuple[Column, Column]:
    """The deepest at which each task may start; and which of those teams' waits that depends on, or 0."""
    hosts = np.where(tasks.host < 0, -1, tasks.order.searchsorted(tasks.host))
    above_parents = np.where(parents < 0, 0, children_at[parents])
    own_teams = np.where(
        (parents >= 0) & np.isin(tasks.region[parents], list(primaries)), tasks.region[parents], 0
    )
    bases, teams = [0] * (len(hosts) + 1), [0] * (len(hosts) + 1)  # the last is for "none"
    links = (column.tolist() for column in (hosts, tasks.above_host, parents, above_parents, own_teams))
    for task, (host, above_host, parent, above_parent, team) in enumerate(zip(*links, strict=True)):
        bases[task] = max(bases[host] + above_host, bases[parent] + above_parent)
        teams[task] = team or teams[parent] or teams[host]
    return np.array(bases[:-1]), np.array(teams[:-1])


def _shared_by_teams(tasks: Tasks, earlier: dict[int, _OpenTeam]) -> Tasks:
    """A member's work may fall to the primary thread, which began first, and its tasks to any barrier."""
    members = np.flatnonzero(tasks.region)
    regions, firsts, teams = np.unique(tasks.region[members], return_index=True, return_inverse=True)
    for column in (tasks.host, tasks.above_host):
        column[members] = column[members[firsts]][teams]
    waits, creations = np.zeros((2, len(regions)), np.int64)
    for position in np.flatnonzero(np.isin(regions, list(earlier))):
        team = earlier[regions[position]]
        waits[position], creations[position] = team.waits_at, team.creates_at
    for column, greatest in ((tasks.waits_at, waits), (tasks.creates_at, creations)):
        np.maximum.at(greatest, teams, column[members])
        column[members] = greatest[teams]
    return tasks


def _children_start_at(tasks: Tasks, throttling: int, costs: Costs) -> Column:
    """Where a task waits; and where it creates them, if the program has enough tasks to be throttled."""
    if throttling == _NEITHER:
        return tasks.waits_at
    cost = costs.at_once if throttling == _BOTH else min(costs.at_once, costs.taskwait)
    return np.asarray(np.maximum(tasks.waits_at, tasks.creates_at + packed(0, cost)))


def _parents(trace: Trace, tasks: Tasks) -> tuple[Column, Column]:
    """The row of each task's parent, or -1 unless it may run while that waits; and whether it is untied."""
    created = np.flatnonzero(trace.events["kind"] == np.uint8(Kind.TASK_CREATE))
    children, values = trace.events["subject"][created], trace.events["value"][created]
    # The numbers grow for as long as the program runs, so they are searched and not used as indexes.
    flags = looked_up(children, values, tasks.number, -1)
    # A team of one defers no task, but a larger one would.
    may_wait = (flags >= 0) & ((flags & TaskFlag.UNDEFERRED.value == 0) | tasks.is_alone)
    parents = np.full(len(flags), -1)
    parents[may_wait] = looked_up(tasks.number, np.arange(len(flags)), flags[may_wait] >> 32, -1)
    return parents, may_wait & (flags & TaskFlag.UNTIED.value != 0)

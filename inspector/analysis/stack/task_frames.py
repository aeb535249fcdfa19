"""What each task took of its thread's stack, apart from the tasks that ran on top of it."""

from typing import NamedTuple

import numpy as np

from inspector.analysis.stack.libomp import Costs
from inspector.trace.events import Kind, Sync, TaskFlag, TaskStatus
from inspector.trace.table import Column, stable_order
from inspector.trace.trace import Trace

_STARTS = (TaskStatus.SWITCH, TaskStatus.YIELD)
_ENDS = (TaskStatus.COMPLETE, TaskStatus.CANCEL, TaskStatus.DETACH)
_OF_TASKS = (
    Kind.IMPLICIT_TASK_BEGIN,
    Kind.IMPLICIT_TASK_END,
    Kind.TASK_CREATE,
    Kind.TASK_SCHEDULE,
    Kind.WAIT_BEGIN,
)
_HOLDING = (Kind.MUTEX_ACQUIRED, Kind.MUTEX_RELEASED)
_LEAST_START = 16  # bytes: a return address, aligned
# A depth is its total << SHIFT | the runtime's part, so that sums and maxima carry that part along.
SHIFT = 31


class Tasks(NamedTuple):
    """Columns with a row for each task. Depths count from the task's own base, and only inside a region."""

    order: Column  # the row of the event that starts it
    number: Column
    region: Column  # of an implicit task; else 0
    is_alone: Column  # in a team of one
    host: Column  # the `order` of the task below it on the stack, or -1
    above_host: Column
    waits_at: Column  # the deepest place at which it runs its children while it waits
    creates_at: Column
    peak: Column


class Holds(NamedTuple):
    """Columns with a row for each time that a task took a lock."""

    task: Column  # its `order`
    mutex: Column
    taken_at: Column  # above the task's base
    rise: Column  # how much deeper it went while it held the lock


def measure_tasks(trace: Trace, costs: Costs) -> tuple[Tasks, Holds] | None:
    """The tasks are in the order in which they started."""
    measured = (_Events(trace, thread.id).measure(costs) for thread in trace.threads)
    by_thread = list(filter(None, measured))
    if not by_thread:
        return None
    columns, held = (
        list(map(np.concatenate, zip(*each, strict=True))) for each in zip(*by_thread, strict=True)
    )
    order = np.argsort(columns[0])
    return Tasks(*(column[order] for column in columns)), Holds(*held)


class _Nesting:
    """Spans of one thread that nest, from the events that open and close them."""

    def __init__(self, opens: Column, closes: Column) -> None:
        levels = np.cumsum(opens.astype(np.int32) - closes)
        self.opens, self.closes = opens, closes
        self._order = np.argsort(levels, kind="stable")
        self.levels, self.is_inside = levels, levels > 0
        self.owner = self.latest(opens)  # the event that opened the innermost span after each event

    def latest(self, marked: Column) -> Column:
        """For each event, the latest marked one of the same span itself, or else the one that opened it."""
        order = self._order
        positions = np.where((marked | self.opens)[order], np.arange(len(order)), 0)
        latest = np.empty_like(order)
        latest[order] = order[np.maximum.accumulate(positions)]
        return latest


class _Events:
    """The events of one thread that bear on its tasks."""

    def __init__(self, trace: Trace, thread: int) -> None:
        self._stack = trace.tracks[thread].stack
        self._events = trace.events
        rows = trace.tracks[thread].events["row"]
        kinds = trace.events["kind"][rows]
        self._rows = rows[np.isin(kinds, _OF_TASKS)].astype(np.int64)
        self._lock_rows = rows[np.isin(kinds, _HOLDING)]
        self._time, self._kind, self._detail, self._subject, self._value = (
            trace.events[name][self._rows] for name in ("time", "kind", "detail", "subject", "value")
        )

    def measure(self, costs: Costs) -> tuple[Tasks, Holds] | None:
        begins, ends = self._kind == Kind.IMPLICIT_TASK_BEGIN, self._kind == Kind.IMPLICIT_TASK_END
        if not begins.any():
            return None
        is_schedule = self._kind == Kind.TASK_SCHEDULE
        opens = begins | (is_schedule & np.isin(self._detail, _STARTS))
        nesting = _Nesting(opens, ends | (is_schedule & np.isin(self._detail, _ENDS)))
        team_sizes = self._value[_Nesting(begins, ends).owner] >> 16 & 0xFFFF
        is_shared = team_sizes > 1
        counts = np.cumsum((begins.astype(np.int32) - ends) * (self._subject > 0)) > 0
        depths, peaks = self._depths(opens)
        # When every frame has left by a tail call, no row shows what the starts of the tasks took.
        depths = np.where(depths > 0, depths, np.maximum(nesting.levels - 1 - opens, 0) * _LEAST_START)
        bases = depths[nesting.owner]
        is_wait, next_costs = self._next_costs(costs)
        starts = np.flatnonzero(opens)
        below = np.maximum(starts - 1, 0)
        has_host = (starts > 0) & nesting.is_inside[below]
        # A team of one does not show which wait would run a task in a larger one, so take the dearest.
        cost = np.select(
            [begins[starts], (self._detail[starts] == TaskStatus.YIELD) | ~is_shared[starts]],
            [costs.region + costs.each_member * team_sizes[starts], costs.other_wait],
            next_costs[nesting.latest(is_wait | (self._kind == Kind.TASK_CREATE))[below]],
        )

        def greatest(depths: Column, where: Column) -> Column:
            result = np.zeros(len(opens), np.int64)
            np.maximum.at(result, nesting.owner[where], depths[where])
            return result[starts]

        tasks = Tasks(
            order=self._rows[starts],
            number=np.where(begins, self._value >> 32, self._subject)[starts],
            region=np.where(begins, self._subject, 0)[starts],
            is_alone=~is_shared[starts],
            host=np.where(has_host, self._rows[nesting.owner[below]], -1),
            above_host=np.where(has_host & counts[below], packed(depths[starts] - bases[below], cost), 0),
            waits_at=greatest(packed(depths - bases, next_costs), is_wait & counts),
            creates_at=greatest(packed(depths - bases, 0), (self._kind == Kind.TASK_CREATE) & counts),
            peak=greatest(packed(peaks - bases, 0), counts),
        )
        return tasks, self._holds(self._rows[nesting.owner], bases, counts)

    def _holds(self, owners: Column, bases: Column, counts: Column) -> Holds:
        """The arguments say what holds after each of the events that bear on tasks."""
        rows = self._lock_rows
        mutexes, times = self._events["subject"][rows], self._events["time"][rows]
        latest = self._rows.searchsorted(rows) - 1
        is_taken = self._events["kind"][rows] == Kind.MUTEX_ACQUIRED
        taken = np.flatnonzero(is_taken & counts[latest] & (latest >= 0))
        order = stable_order(mutexes)
        releases = np.arange(len(rows))
        releases[order[:-1]] = np.where(np.diff(mutexes[order]) == 0, order[1:], order[:-1])
        depths = np.append(np.insert(self._stack["depth"], 0, 0), 0).astype(np.int64)
        firsts = self._stack["time"].searchsorted(times[taken], "left")
        ends = self._stack["time"].searchsorted(times[releases[taken]], "right") + 1
        peaks = np.maximum.reduceat(depths, np.column_stack((firsts, ends)).ravel())[::2]
        return Holds(
            owners[latest[taken]],
            mutexes[taken],
            packed(depths[firsts] - bases[latest[taken]], 0),
            packed(peaks - depths[firsts], 0),
        )

    def _next_costs(self, costs: Costs) -> tuple[Column, Column]:
        """Which events begin a wait; and what a task costs that starts after each wait or creation."""

        def flagged(flag: TaskFlag) -> Column:
            return np.asarray(self._value & flag.value != 0)

        waits, creates = self._kind == Kind.WAIT_BEGIN, self._kind == Kind.TASK_CREATE
        is_wait = waits | (creates & flagged(TaskFlag.TASKWAIT))
        is_if_false = flagged(TaskFlag.UNDEFERRED) & ~flagged(TaskFlag.FINAL)
        cases = [
            waits & (self._detail == Sync.TASKWAIT),
            waits & (self._detail == Sync.TASKGROUP),
            is_wait,
            is_if_false,
        ]
        return is_wait, np.select(
            cases, [costs.taskwait, costs.taskgroup, costs.other_wait, costs.if_false], costs.at_once
        )

    def _depths(self, opens: Column) -> tuple[Column, Column]:
        """The depth at each event, and the greatest from then until the next."""
        depths = np.insert(self._stack["depth"], 0, 0)
        # A task's first frame has the time of the event that starts it, but comes after that.
        rows = self._stack["time"].searchsorted(self._time - opens, "right")
        rows = np.minimum.accumulate(rows[::-1])[::-1]
        peaks = np.maximum(np.maximum.reduceat(depths, rows), depths[np.append(rows[1:], rows[-1])])
        # Returns take no time, so those that follow a wait have its time too.
        before = np.minimum(self._stack["time"].searchsorted(self._time, "left"), rows)
        return np.maximum(depths[before], depths[rows]).astype(np.int64), peaks.astype(np.int64)


def packed(frames: Column | int, runtime: Column | int) -> Column:
    return np.asarray((np.maximum(frames, 0) + runtime) * (1 << SHIFT) + runtime)

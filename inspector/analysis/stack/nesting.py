"""How deep a worker's stack can go on the real runtime, under any schedule.

Any thread may get a task, a `single`, a section or a dynamic chunk, and one thread may get a whole chain
of tasks that wait for each other. So each task's own use is measured, and the tasks are stacked anew.
"""

from typing import NamedTuple

import numpy as np

from inspector.analysis.stack.libomp import Costs
from inspector.trace.events import Kind, Sync, TaskFlag, TaskStatus, ThreadType, Work
from inspector.trace.table import Column
from inspector.trace.trace import Trace

_STARTS = (TaskStatus.SWITCH, TaskStatus.YIELD)
_ENDS = (TaskStatus.COMPLETE, TaskStatus.CANCEL, TaskStatus.DETACH)
_FOR_ANY_THREAD = (Work.SINGLE_EXECUTOR, Work.SECTIONS, Work.LOOP_DYNAMIC, Work.LOOP_GUIDED, Work.LOOP_OTHER)
_WORK = (Kind.WORK_BEGIN, Kind.WORK_END)
_TASKING = (Kind.TASK_CREATE, Kind.TASK_SCHEDULE)
# A depth is its total << _SHIFT | the runtime's part, so that sums and maxima carry that part along.
_SHIFT = 31


class Depth(NamedTuple):
    total: int
    runtime: int  # the part of it that is the runtime's frames
    untied: int = 0  # more, for unrelated tasks on top


class _Tasks(NamedTuple):
    """Columns with a row for each task. Depths count from the task's own base, and only on a worker."""

    order: Column  # the row of the event that starts it
    number: Column
    host: Column  # the `order` of the task below it on the stack, or -1
    above_host: Column
    waits_at: Column  # the deepest place at which its children can run
    peak: Column


def worker_depth(trace: Trace, costs: Costs) -> Depth:
    by_thread = [tasks for thread in trace.threads if (tasks := _Events(trace, thread.id).tasks(costs))]
    if not by_thread:
        return Depth(0, 0)
    columns = [np.concatenate(parts) for parts in zip(*by_thread, strict=True)]
    order = np.argsort(columns[0])
    tasks = _Tasks(*(column[order] for column in columns))
    hosts = np.where(tasks.host < 0, -1, tasks.order.searchsorted(tasks.host))
    parents = _parents(trace, tasks.number)
    above_parents = np.where(parents < 0, 0, tasks.waits_at[parents])
    starts = [0] * (len(hosts) + 1)  # the last is for "none"
    links = (column.tolist() for column in (hosts, tasks.above_host, parents, above_parents))
    for task, (host, above_host, parent, above_parent) in enumerate(zip(*links, strict=True)):
        starts[task] = max(starts[host] + above_host, starts[parent] + above_parent)
    deepest = int((np.array(starts[:-1]) + tasks.peak).max())
    # A waiting thread may take any untied task, and not only its own descendants. Allow one chain a thread.
    untied_parents = np.unique(_parents(trace, tasks.number, TaskFlag.UNTIED.value))
    all_waits = int((tasks.waits_at[untied_parents[untied_parents >= 0]] >> _SHIFT).sum())
    chain = max(starts) >> _SHIFT
    untied = min(max(all_waits - chain, 0), (len(by_thread) - 1) * chain)
    return Depth(*divmod(deepest, 1 << _SHIFT), untied)


def _parents(trace: Trace, numbers: Column, flag: int = 0) -> Column:
    """Where in `numbers` each task's parent is; -1 unless it has `flag` and may run while that waits."""
    created = np.flatnonzero(trace.events["kind"] == np.uint8(Kind.TASK_CREATE))
    children, values = trace.events["subject"][created], trace.events["value"][created]
    deferred = values & (TaskFlag.UNDEFERRED.value | flag) == flag
    size = int(max(numbers.max(), children.max(initial=0), (values >> 32).max(initial=0))) + 1
    places, parents = np.full(size, -1), np.full(size, -1)
    places[numbers] = np.arange(len(numbers))
    parents[children[deferred]] = places[values[deferred] >> 32]
    return parents[numbers]


class _Nesting:
    """Spans of one thread that nest, from the events that open and close them."""

    def __init__(self, opens: Column, closes: Column) -> None:
        levels = np.cumsum(opens.astype(np.int32) - closes)
        self.opens, self.closes = opens, closes
        self._order = np.argsort(levels, kind="stable")
        self.is_inside = levels > 0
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
        self._is_worker = trace.threads[thread].type is ThreadType.WORKER
        rows = trace.tracks[thread].events["row"]
        kinds = trace.events["kind"][rows]
        wanted = [Kind.IMPLICIT_TASK_BEGIN, Kind.IMPLICIT_TASK_END, *(() if self._is_worker else _WORK)]
        if np.isin(kinds, _TASKING).any():
            wanted += [*_TASKING, Kind.WAIT_BEGIN]
        self._rows = rows[np.isin(kinds, wanted)].astype(np.int64)
        self._time, self._kind, self._detail, self._subject, self._value = (
            trace.events[name][self._rows] for name in ("time", "kind", "detail", "subject", "value")
        )

    def tasks(self, costs: Costs) -> _Tasks | None:
        begins, ends = self._kind == Kind.IMPLICIT_TASK_BEGIN, self._kind == Kind.IMPLICIT_TASK_END
        if not begins.any():
            return None
        is_schedule = self._kind == Kind.TASK_SCHEDULE
        opens = begins | (is_schedule & np.isin(self._detail, _STARTS))
        nesting = _Nesting(opens, ends | (is_schedule & np.isin(self._detail, _ENDS)))
        is_shared = self._value[_Nesting(begins, ends).owner] >> 16 & 0xFFFF > 1
        counts = nesting.is_inside & (self._is_worker | self._any_thread_could(nesting, is_shared))
        depths, peaks = self._depths(opens)
        bases = depths[nesting.owner]
        is_wait, next_costs = self._next_costs(costs, is_shared)
        starts = np.flatnonzero(opens)
        below = np.maximum(starts - 1, 0)
        has_host = (starts > 0) & nesting.is_inside[below]
        cost = np.select(
            [begins[starts], self._detail[starts] == TaskStatus.YIELD],
            [costs.region, costs.other_wait],
            next_costs[nesting.latest(is_wait | (self._kind == Kind.TASK_CREATE))[below]],
        )

        def greatest(depths: Column, where: Column) -> Column:
            result = np.zeros(len(opens), np.int64)
            np.maximum.at(result, nesting.owner[where], depths[where])
            return result[starts]

        return _Tasks(
            order=self._rows[starts],
            number=np.where(begins, self._value >> 32, self._subject)[starts],
            host=np.where(has_host, self._rows[nesting.owner[below]], -1),
            above_host=np.where(has_host & counts[below], _packed(depths[starts] - bases[below], cost), 0),
            waits_at=greatest(_packed(depths - bases, next_costs), is_wait & counts),
            peak=greatest(_packed(peaks - bases, 0), counts),
        )

    def _any_thread_could(self, nesting: _Nesting, is_shared: Column) -> Column:
        """Whether, after each event, the thread is inside work that its team hands to whoever comes."""
        is_task = nesting.opens & (self._kind == Kind.TASK_SCHEDULE)
        takes_work = (self._kind == Kind.WORK_BEGIN) & np.isin(self._detail, _FOR_ANY_THREAD)
        # Of the innermost task alone; then summed over the tasks below it.
        latest_work = nesting.latest(np.isin(self._kind, _WORK))
        own = ((is_task | takes_work) & is_shared)[latest_work].astype(np.int64)
        before = np.append(0, own[:-1])
        return np.cumsum(np.select([nesting.opens, nesting.closes], [own, -before], own - before)) > 0

    def _next_costs(self, costs: Costs, is_shared: Column) -> tuple[Column, Column]:
        """Which events begin a wait; and what a task costs that starts after each wait or creation."""

        def flagged(flag: TaskFlag) -> Column:
            return np.asarray(self._value & flag.value != 0)

        waits, creates = self._kind == Kind.WAIT_BEGIN, self._kind == Kind.TASK_CREATE
        is_wait = waits | (creates & flagged(TaskFlag.TASKWAIT))
        is_if_false = flagged(TaskFlag.UNDEFERRED) & ~flagged(TaskFlag.FINAL) & is_shared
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
        return depths[rows].astype(np.int64), peaks.astype(np.int64)


def _packed(frames: Column, runtime: Column | int) -> Column:
    return np.asarray((np.maximum(frames, 0) + runtime) * (1 << _SHIFT) + runtime)

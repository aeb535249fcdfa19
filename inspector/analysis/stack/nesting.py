"""How deep a worker's stack can go on the real runtime, under any schedule.

Any thread may get a task, a `single`, a section or a dynamic chunk, and one thread may get a whole chain
of tasks that wait for each other. So each task's own use is measured, and the tasks are stacked anew.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inspector.analysis.stack.libomp import Costs
from inspector.trace.events import Kind, Sync, TaskFlag, TaskStatus, ThreadType, Work
from inspector.trace.table import Column
from inspector.trace.trace import Trace

_BEGIN, _END = Kind.IMPLICIT_TASK_BEGIN.value, Kind.IMPLICIT_TASK_END.value
_CREATE, _SCHEDULE, _WAIT = Kind.TASK_CREATE.value, Kind.TASK_SCHEDULE.value, Kind.WAIT_BEGIN.value
_WORK_BEGIN, _WORK_END = Kind.WORK_BEGIN.value, Kind.WORK_END.value
_STARTS = (TaskStatus.SWITCH.value, TaskStatus.YIELD.value)
_ENDS = (TaskStatus.COMPLETE.value, TaskStatus.CANCEL.value, TaskStatus.DETACH.value)
_FOR_ANY_THREAD = {Work.SINGLE_EXECUTOR, Work.SECTIONS, Work.LOOP_DYNAMIC, Work.LOOP_GUIDED, Work.LOOP_OTHER}
_UNDEFERRED, _FINAL, _AWAITS = TaskFlag.UNDEFERRED.value, TaskFlag.FINAL.value, TaskFlag.TASKWAIT.value


class Depth(NamedTuple):
    total: int = 0
    runtime: int = 0  # the part of it that is the runtime's frames

    def plus(self, other: "Depth") -> "Depth":
        return Depth(self.total + other.total, self.runtime + other.runtime)


@dataclass(slots=True)
class _Task:
    """Depths count from `base`. Only what a worker could run is counted."""

    row: int  # of the event that starts it
    number: int
    base: int
    team_size: int
    on_worker: bool  # whichever thread ran it this time
    host: "_Task | None"  # the task below it on the stack
    above_host: Depth
    movable: bool = False  # now inside work that any thread could get
    next_cost: int = 0  # of a task that starts on top of it now
    peak: int = 0
    waits_at: Depth = Depth()  # noqa: RUF009  # the deepest place at which its children can run
    start: Depth = Depth()  # noqa: RUF009


def worker_depth(trace: Trace, costs: Costs) -> Depth:
    tasks: list[_Task] = []
    parents: dict[int, int] = {}
    for thread in trace.threads:
        tasks += _tasks_of(trace, thread.id, costs, parents)
    numbered = {task.number: task for task in tasks}
    deepest = Depth()
    for task in sorted(tasks, key=lambda task: task.row):
        if task.host:
            task.start = task.host.start.plus(task.above_host)
        if parent := numbered.get(parents.get(task.number, -1)):
            task.start = max(task.start, parent.start.plus(parent.waits_at))
        if task.start.total + task.peak > deepest.total:
            deepest = task.start.plus(Depth(task.peak))
    return deepest


def _tasks_of(trace: Trace, thread: int, costs: Costs, parents: dict[int, int]) -> list[_Task]:
    rows = _relevant_rows(trace, thread)
    columns = (trace.events[name][rows].tolist() for name in ("kind", "detail", "subject", "value"))
    depths, peaks = _depths_at(trace, thread, rows)
    is_worker = trace.threads[thread].type is ThreadType.WORKER
    waits = {Sync.TASKWAIT.value: costs.taskwait, Sync.TASKGROUP.value: costs.taskgroup}
    tasks: list[_Task] = []
    top: _Task | None = None
    for row, kind, detail, subject, value, depth, peak in zip(
        rows.tolist(), *columns, depths, peaks, strict=True
    ):
        if kind == _BEGIN:
            on_worker = is_worker or (top is not None and _counts(top))
            above = _above(top, depth, costs.region)
            tasks.append(top := _Task(row, value >> 32, depth, value >> 16 & 0xFFFF, on_worker, top, above))
        elif top is None:
            continue
        elif kind == _SCHEDULE and detail in _STARTS:
            above = _above(top, depth, top.next_cost if detail == _STARTS[0] else costs.other_wait)
            tasks.append(
                top := _Task(
                    row, subject, depth, top.team_size, top.team_size > 1 or _counts(top), top, above
                )
            )
        elif kind == _END or (kind == _SCHEDULE and detail in _ENDS):
            top = top.host
        elif kind == _CREATE and not value & _AWAITS:
            is_if_false = value & _UNDEFERRED and not value & _FINAL and top.team_size > 1
            top.next_cost = costs.if_false if is_if_false else costs.at_once
            if not value & _UNDEFERRED:
                parents[subject] = value >> 32
        elif kind in (_WAIT, _CREATE):
            top.next_cost = waits.get(detail, costs.other_wait)
            top.waits_at = max(top.waits_at, _above(top, depth, top.next_cost))
        elif kind in (_WORK_BEGIN, _WORK_END):
            top.movable = kind == _WORK_BEGIN and detail in _FOR_ANY_THREAD and top.team_size > 1
        if top and _counts(top):
            top.peak = max(top.peak, peak - top.base)
    return tasks


def _counts(task: _Task) -> bool:
    return task.on_worker or task.movable


def _above(host: _Task | None, depth: int, cost: int) -> Depth:
    if host is None or not _counts(host):
        return Depth()
    return Depth(max(depth - host.base, 0) + cost, cost)


def _relevant_rows(trace: Trace, thread: int) -> Column:
    """Leaves out the waits of a thread that has nothing to do with tasks, which may be millions."""
    rows = trace.tracks[thread].events["row"]
    kinds = trace.events["kind"][rows]
    wanted = np.isin(kinds, (_BEGIN, _END, _CREATE, _SCHEDULE))
    if np.isin(kinds, (_CREATE, _SCHEDULE)).any():
        wanted |= kinds == _WAIT
    if trace.threads[thread].type is not ThreadType.WORKER:
        wanted |= np.isin(kinds, (_WORK_BEGIN, _WORK_END))
    return np.asarray(rows[wanted])


def _depths_at(trace: Trace, thread: int, events: Column) -> tuple[list[int], list[int]]:
    """The depth at each of the events, and the greatest from then until the next."""
    if not len(events):
        return [], []
    stack = trace.tracks[thread].stack
    depths = np.insert(stack["depth"], 0, 0)
    times, kinds, details = (trace.events[name][events] for name in ("time", "kind", "detail"))
    # A task's first frame has the time of the event that starts it, but comes after that.
    starts = (kinds == _BEGIN) | ((kinds == _SCHEDULE) & np.isin(details, _STARTS))
    rows = np.minimum.accumulate(stack["time"].searchsorted(times - starts, "right")[::-1])[::-1]
    following = depths[np.append(rows[1:], rows[-1])]
    return depths[rows].tolist(), np.maximum(np.maximum.reduceat(depths, rows), following).tolist()

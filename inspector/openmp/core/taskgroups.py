"""Taskgroups, which wait for all the descendants of their tasks, and hold task reductions."""

from collections.abc import Iterator
from typing import Any

from inspector.machine.guest import Routine
from inspector.openmp.core.misuse import Construct, unmatched
from inspector.openmp.core.state import Task, TaskGroup, Thread
from inspector.openmp.core.tasks import run_tasks_until
from inspector.trace.events import Kind, State, Sync

NO_REDUCTION = "an `in_reduction` variable belongs to no enclosing task reduction"


def begin(thread: Thread, is_implicit: bool = False) -> None:
    task = thread.task
    task.group = TaskGroup(task, is_implicit)
    thread.log(Kind.SYNC_BEGIN, Sync.TASKGROUP, task.region.id, 0, thread.site())
    if thread.ordering:
        thread.ordering.taskgroup_begin(thread)


def end(thread: Thread) -> Routine:
    task, site = thread.task, thread.site()
    group, region = task.group, task.region.id
    if not group or group.owner is not task:
        unmatched(Construct.TASKGROUP)
    thread.log(Kind.WAIT_BEGIN, Sync.TASKGROUP, region, 0, site, State.TASK_WAIT)
    if thread.ordering:
        thread.ordering.await_group(thread)
    yield from run_tasks_until(thread, lambda: not group.unfinished, State.TASK_WAIT)
    thread.log(Kind.WAIT_END, Sync.TASKGROUP, region, 0, site)
    if thread.ordering:
        thread.ordering.taskgroup_end(thread)
    if group.reduce:
        yield from group.reduce(thread, group.reductions)
    task.group = group.outer
    thread.log(Kind.SYNC_END, Sync.TASKGROUP, region, 0, site)
    return None


def innermost(thread: Thread) -> TaskGroup:
    return thread.task.group or unmatched(Construct.TASKGROUP)


def reductions_around(task: Task) -> Iterator[Any]:
    """Innermost first."""
    group = task.group
    while group:
        yield from group.reductions
        group = group.outer

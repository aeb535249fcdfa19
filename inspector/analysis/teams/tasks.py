"""The tasks that are unfinished at one moment, and their ancestors."""

from bisect import bisect_left
from enum import StrEnum

import numpy as np
from msgspec import Struct

from inspector.analysis.teams.event import event_at, events_at
from inspector.analysis.teams.index import index_of, rows_of
from inspector.analysis.teams.labels import name_task_flags
from inspector.analysis.teams.moment import Moment
from inspector.trace.events import Kind, State
from inspector.trace.trace import Trace

MOST_TASKS = 1000  # the oldest unfinished ones are listed, and all that a thread is in


class TaskState(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"  # its thread is in it, and waits
    SUSPENDED = "suspended"
    QUEUED = "queued"
    DEPENDENT = "awaits dependences"
    FINISHED = "finished"


class Task(Struct, frozen=True):
    id: int
    parent: int | None  # None for a task of the initial region, or if the trace does not say
    region: int | None  # only for an implicit task
    state: TaskState
    thread: int | None  # that began it
    site: int  # of its creation
    flags: tuple[str, ...] = ()
    after: tuple[int, ...] = ()  # unfinished tasks that must end first


class Tasks(Struct, frozen=True):
    tasks: tuple[Task, ...]
    left_out: int


def tasks_at(trace: Trace, moment: Moment) -> Tasks:
    index, row = index_of(trace), moment.row
    begins = index.tasks.open_at(row)
    unfinished = trace.events["subject"][begins]
    current = _current_tasks(trace, moment, set(unfinished.tolist()))
    listed = (np.arange(len(begins)) < MOST_TASKS) | np.isin(unfinished, list(current.values()))
    creations = events_at(trace, begins[listed])

    since = rows_of(
        trace, row, Kind.TASK_SCHEDULE, Kind.TASK_DEPENDENCE, first=int(begins.min(initial=row + 1))
    )
    news = events_at(trace, since[np.isin(trace.events["subject"][since], unfinished[listed])])
    runners = {event.subject: event.thread for event in news if event.kind == Kind.TASK_SCHEDULE}
    links = [event for event in news if event.kind == Kind.TASK_DEPENDENCE]
    after: dict[int, list[int]] = {}
    for link, pending in zip(links, np.isin([link.value for link in links], unfinished), strict=True):
        after.setdefault(link.subject, []).extend([link.value] * int(pending))

    def state_of(task: int, thread: int | None) -> TaskState:
        if thread is None:
            return TaskState.DEPENDENT if after.get(task) else TaskState.QUEUED
        if current.get(thread) != task:
            return TaskState.SUSPENDED
        return TaskState.RUNNING if moment.threads[thread].state is State.WORKING else TaskState.WAITING

    tasks = {}
    for team in moment.teams.values():
        outer = moment.teams[team.parent].members if team.parent is not None else ()
        parent = next((member.task for member in outer if member.thread == team.primary), None)
        for member in team.members:
            state = state_of(member.task, member.thread)
            tasks[member.task] = Task(member.task, parent, team.region, state, member.thread, team.site)
    for event in creations:
        task, thread = event.subject, runners.get(event.subject)
        flags, awaited = tuple(name_task_flags(event.value)), tuple(after.get(task, ()))
        tasks[task] = Task(
            task, event.value >> 32, None, state_of(task, thread), thread, event.site, flags, awaited
        )
    _add_finished_ancestors(trace, row, tasks)
    return Tasks(tuple(tasks[task] for task in sorted(tasks)), len(begins) - len(creations))


def _current_tasks(trace: Trace, moment: Moment, unfinished: set[int]) -> dict[int, int]:
    """By thread: the explicit task that it switched to, unless it has since begun an implicit one."""
    index = index_of(trace)
    switches = events_at(trace, index.last_switches.at(moment.row))
    entries = [(event.row, event.thread, event.subject) for event in switches if event.subject in unfinished]
    entries += [
        (event.row, event.thread, event.value >> 32)
        for event in events_at(trace, index.members.open_at(moment.row))
    ]
    return {thread: task for _, thread, task in sorted(entries)}


def _add_finished_ancestors(trace: Trace, row: int, tasks: dict[int, Task]) -> None:
    """Task ids rise in order of creation."""
    creations, subjects = index_of(trace).tasks.until(row)[0], trace.events["subject"]
    orphans = list(tasks.values())
    while orphans and len(tasks) < 2 * MOST_TASKS:
        parent = orphans.pop().parent
        if parent is None or parent in tasks:
            continue
        position = bisect_left(creations, parent, key=lambda creation: int(subjects[creation]))
        if position < len(creations) and (event := event_at(trace, creations[position])).subject == parent:
            tasks[parent] = Task(parent, event.value >> 32, None, TaskState.FINISHED, None, event.site)
            orphans.append(tasks[parent])

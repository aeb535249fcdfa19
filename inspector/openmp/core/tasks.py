"""Explicit tasks: queueing, stealing, running and waiting for them.

As in libomp, each thread pushes and pops at one end of its own deque, and thieves take from the other.
"""

from collections.abc import Callable, Sequence
from typing import Any

from inspector.machine.guest import BLOCK, Call, Routine
from inspector.openmp.core import dependences
from inspector.openmp.core.dependences import Node
from inspector.openmp.core.polling import back_off
from inspector.openmp.core.state import Body, Region, Task, Thread
from inspector.trace.events import CancelFlag, Dispatch, Kind, State, Sync, TaskFlag, TaskStatus

_CREATE, _SCHEDULE = Kind.TASK_CREATE.value, Kind.TASK_SCHEDULE.value
_SWITCH, _COMPLETE = TaskStatus.SWITCH.value, TaskStatus.COMPLETE.value
_EXPLICIT, _UNDEFERRED = TaskFlag.EXPLICIT.value, TaskFlag.UNDEFERRED.value
_FINAL, _TARGET = TaskFlag.FINAL.value, TaskFlag.TARGET.value
_WORKING, _TASK_WAIT = State.WORKING.value, State.TASK_WAIT.value
_SYNC_BEGIN, _WAIT_BEGIN = Kind.SYNC_BEGIN.value, Kind.WAIT_BEGIN.value
_WAIT_END, _SYNC_END = Kind.WAIT_END.value, Kind.SYNC_END.value
_TASKWAIT = Sync.TASKWAIT.value


class ExplicitTask(Task):
    __slots__ = ("block", "call", "chunk", "destructor", "flags", "handle", "holds", "node", "resumes")

    def __init__(self, thread: Thread, call: Call | Body | None, block: int, flags: int) -> None:
        """`block` is guest memory that the task owns; `flags` are `TaskFlag`s."""
        self.parent = parent = thread.task
        self.region = region = parent.region
        self.icvs = parent.icvs
        self.group = parent.group
        self.depth = parent.depth + 1
        self.children = 0
        self.accesses = None
        if parent.final:
            flags |= _FINAL | _UNDEFERRED
        elif region.size == 1:
            flags |= _UNDEFERRED
        self.final = flags & _FINAL != 0
        self.flags = flags | _EXPLICIT
        self.call = call
        self.block = block
        self.holds = 1  # what must still happen before it is complete: its body, and a detach event
        self.resumes = False  # an untied task has asked for its next part
        self.destructor: Call | None = None
        self.node: Node | None = None
        self.chunk: tuple[int, int] | None = None  # of a taskloop, as its event gives it
        self.handle: Any = None


def submit(thread: Thread, task: ExplicitTask, needs: Sequence[tuple[int, int]] = ()) -> Routine | None:
    """Gives a routine if the task must run now. `needs` are addresses with their `Dependence`."""
    included = task.parent.final
    announce(thread, task, included, needs)
    if needs and not dependences.register(thread, task, needs):
        return None
    if task.flags & _UNDEFERRED or len(thread.member.deque) >= thread.process.settings.deque_size:
        return run(thread, task, _WORKING)
    _enqueue(thread, task)
    return None


def run_undeferred(thread: Thread, task: ExplicitTask, needs: Sequence[tuple[int, int]] = ()) -> Routine:
    caller = thread.return_address
    if needs:
        yield from await_dependences(thread, needs)
    thread.return_address = caller  # other tasks may have run meanwhile
    announce(thread, task, undeferred=True)
    return (yield from run(thread, task, _WORKING))


def announce(
    thread: Thread, task: ExplicitTask, undeferred: bool, needs: Sequence[tuple[int, int]] = ()
) -> None:
    parent = task.parent
    task.id = next(thread.process.task_ids)
    parent.children += 1
    task.region.unfinished += 1
    if task.group:
        task.group.unfinished += 1
    if undeferred:
        task.flags |= _UNDEFERRED
    thread.log(_CREATE, 0, task.id, parent.id << 32 | task.flags, thread.sites[thread.return_address])
    if thread.ordering:
        task.handle = thread.ordering.task_create(
            thread, task.id, undeferred, needs, task.flags & _TARGET != 0
        )


def run(thread: Thread, task: ExplicitTask, state: int, status: int = _SWITCH) -> Routine:
    """`state` is what the thread goes back to."""
    prior = thread.task
    enter(thread, task, status)
    cancelled = cancellation_of(task) if thread.process.settings.cancellation else 0
    if cancelled and task.holds == 1:
        thread.log(Kind.CANCEL, cancelled | CancelFlag.DISCARDED_TASK, task.region.id)
    elif isinstance(task.call, Call):
        yield task.call
    elif task.call:
        yield from task.call(thread)
    if task.resumes or task.destructor:
        yield from wind_up(task)
    leave(thread, task, prior, state)
    return None


def enter(thread: Thread, task: ExplicitTask, status: int = _SWITCH) -> None:
    thread.log(_SCHEDULE, status, task.id, thread.task.id)
    thread.task = task
    if task.chunk:
        thread.log(Kind.DISPATCH, Dispatch.TASKLOOP_CHUNK, *task.chunk)
    if thread.ordering:
        thread.ordering.task_enter(thread, task.handle)


def wind_up(task: ExplicitTask) -> Routine:
    """An untied task's later parts stay on its thread, which the specification allows."""
    while task.resumes and isinstance(task.call, Call):
        task.resumes = False
        yield task.call
    if task.destructor:
        yield task.destructor
    return None


def leave(thread: Thread, task: ExplicitTask, prior: Task, state: int) -> None:
    task.holds -= 1
    status = _COMPLETE
    if task.holds:
        status = TaskStatus.DETACH
    elif task.group and task.group.cancelled:
        status = TaskStatus.CANCEL
    thread.log(_SCHEDULE, status, prior.id, task.id, 0, state)
    thread.task = prior
    if thread.ordering:
        thread.ordering.task_leave(thread)
    if not task.holds:
        _complete(thread, task)


def detach(thread: Thread, task: ExplicitTask) -> int:
    """Holds the task back from completing, and gives the handle of the event that lets it."""
    task.holds += 1
    thread.process.events[task.block] = task
    return task.block


def fulfil(thread: Thread, task: ExplicitTask) -> None:
    """The event of a `detach` clause. Any thread may fulfil it, even one outside the team."""
    task.holds -= 1
    status = TaskStatus.EARLY_FULFILL if task.holds else TaskStatus.LATE_FULFILL
    thread.log(_SCHEDULE, status, 0, task.id)
    if thread.ordering:
        thread.ordering.task_fulfil(thread, task.handle)
    if not task.holds:
        _complete(thread, task)
        region = task.region
        if not region.unfinished:  # no member is awake to notice
            _rouse_idle(thread, region)
            _rouse(thread, region.members[0])


def cancellation_of(task: Task) -> int:
    """The `CancelFlag` of the construct whose cancellation reaches the task, or 0."""
    group = task.group
    while group and not group.cancelled:
        group = group.outer
    return CancelFlag.TASKGROUP if group else CancelFlag.PARALLEL if task.region.cancelled else 0


def take(thread: Thread, ancestor: Task | None = None) -> ExplicitTask | None:
    """A thread that waits inside a task may only start that task's descendants."""
    member = thread.member
    region, own = member.region, member.deque
    if own and (ancestor is None or _descends(own[-1], ancestor)):
        region.queued -= 1
        return own.pop()
    first = int(thread.process.random.random() * region.size)
    for victim in region.members[first:] + region.members[:first]:
        for task in victim.deque:
            if ancestor is None or _descends(task, ancestor):
                victim.deque.remove(task)
                region.queued -= 1
                return task
    return None


def help_until(thread: Thread, done: Callable[[], bool], state: int) -> Routine:
    waiter = thread.task
    region = waiter.region
    while not done():
        if region.queued and (task := take(thread, waiter)):
            yield from run(thread, task, state)
        else:
            region.stalled[waiter] = thread
            yield BLOCK
    return None


def taskwait(thread: Thread) -> Routine:
    task, site = thread.task, thread.site()
    region = task.region.id
    thread.log_two(_SYNC_BEGIN, _WAIT_BEGIN, _TASKWAIT, region, site, _TASK_WAIT)
    if task.children:
        yield from help_until(thread, lambda: not task.children, _TASK_WAIT)
    task.accesses = None
    if thread.ordering:
        thread.ordering.taskwait(thread)
    thread.log_two(_WAIT_END, _SYNC_END, _TASKWAIT, region, site, _WORKING)
    return None


def await_dependences(thread: Thread, needs: Sequence[tuple[int, int]]) -> Routine:
    """`taskwait depend`, and the wait before an undeferred task. OMPT reports a task that never runs."""
    number, waiter = next(thread.process.task_ids), thread.task
    flags = TaskFlag.TASKWAIT | TaskFlag.UNDEFERRED | TaskFlag.MERGEABLE
    thread.log(_CREATE, 0, number, waiter.id << 32 | flags, thread.site())
    node = dependences.watch(thread, number, needs)
    yield from help_until(thread, lambda: not node.blockers, _TASK_WAIT)
    if thread.ordering:
        thread.ordering.await_dependences(thread, needs)
    thread.log(_SCHEDULE, TaskStatus.TASKWAIT_COMPLETE, 0, number)
    return None


def taskyield(thread: Thread) -> Routine | int:
    task = take(thread, thread.task) if thread.member.region.queued else None
    return run(thread, task, _WORKING, TaskStatus.YIELD) if task else back_off(thread)


def discard(thread: Thread, task: ExplicitTask) -> None:
    thread.process.tasks.pop(task.block, None)
    if task.block:
        thread.process.memory.free(task.block)


def _complete(thread: Thread, task: ExplicitTask) -> None:
    if thread.ordering:
        thread.ordering.task_complete(thread, task.handle)
    parent, group, region = task.parent, task.group, task.region
    parent.children -= 1
    region.unfinished -= 1
    task.accesses = None
    if task.node:
        for ready in dependences.resolve(task.node):
            if ready is None:
                _rouse(thread, parent)
            else:
                _enqueue(thread, ready)
    if region.stalled and not parent.children:
        _rouse(thread, parent)
    if group:
        group.unfinished -= 1
        if not group.unfinished:
            _rouse(thread, group.owner)
    discard(thread, task)


def _enqueue(thread: Thread, task: ExplicitTask) -> None:
    region, member = task.region, thread.member
    (member if member.region is region else region.members[0]).deque.append(task)
    region.queued += 1
    if not _rouse_idle(thread, region) and region.stalled:
        ancestor: Task = task
        while ancestor.depth and ancestor not in region.stalled:
            ancestor = ancestor.parent
        _rouse(thread, ancestor)


def _rouse(thread: Thread, waiter: Task) -> None:
    if stalled := waiter.region.stalled.pop(waiter, None):
        thread.process.host.wake(stalled)


def _rouse_idle(thread: Thread, region: Region) -> bool:
    for barrier in region.team.barriers:
        if barrier.idle:
            helper = next(iter(barrier.idle))
            make_routine = barrier.idle.pop(helper)
            thread.process.host.wake(helper, make_routine(helper, barrier) if make_routine else None)
            return True
    return False


def _descends(task: Task, ancestor: Task) -> bool:
    while task.depth > ancestor.depth:
        task = task.parent
    return task is ancestor

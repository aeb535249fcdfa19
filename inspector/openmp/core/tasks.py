"""The life of an explicit task, and waiting for tasks."""

from collections.abc import Callable, Sequence

from inspector.compiled.functions import compiled, interpreted
from inspector.machine.guest import PENDING, Routine
from inspector.machine.memory import refuse_address
from inspector.openmp.core import dependences, task_graph
from inspector.openmp.core.iterations import log_chunk
from inspector.openmp.core.polling import back_off
from inspector.openmp.core.state import ExplicitTask, Task, Thread
from inspector.openmp.core.task_memory import allocate, as_explicit, discard
from inspector.openmp.core.task_queues import enqueue, suspend, take, wake_idle, wake_suspended
from inspector.trace.events import CancelFlag, Dispatch, Kind, State, Sync, TaskFlag, TaskStatus

Depends = Sequence[tuple[int, int]]  # addresses with their `Dependence`


@compiled
def submit(thread: Thread, task: ExplicitTask) -> None:
    """Leaves steps if the task must run now."""
    create(thread, task, thread.task.final)
    _start(thread, task)


def submit_dependent(thread: Thread, task: ExplicitTask, depends: Depends) -> None:
    create(thread, task, thread.task.final)
    if thread.ordering and depends:
        thread.ordering.task_depend(thread, task.fiber, depends)
    if not depends or dependences.register(thread, task, depends):
        _start(thread, task)


def submit_empty(thread: Thread, depends: Depends) -> None:
    """`taskwait depend nowait`: nothing waits for it but the later tasks that depend on it."""
    submit_dependent(thread, allocate(thread, 0, 0), depends)


@compiled
def run_undeferred(thread: Thread, task: ExplicitTask) -> None:
    create(thread, task, True)
    run(thread, task)


@compiled
def create(thread: Thread, task: ExplicitTask, undeferred: bool) -> None:
    if task.id:  # only hand-written calls could submit a task twice
        refuse_address(task.block)
    parent = thread.task
    task.id, task.parent, task.depth = thread.process.new_task_id(), parent, parent.depth + 1
    task.region, task.icv_set, task.group = parent.region, parent.icv_set, parent.group
    task.flags |= TaskFlag.EXPLICIT | (TaskFlag.FINAL if parent.final else 0)
    if undeferred or task.region.size == 1:
        task.flags |= TaskFlag.UNDEFERRED
    task.final = task.flags & TaskFlag.FINAL != 0
    parent.children += 1
    parent.references += 1
    task.region.unfinished += 1
    if task.group:
        task.group.unfinished += 1
    if not thread.events.omits_tasks(1):
        thread.log(Kind.TASK_CREATE, 0, task.id, parent.id << 32 | task.flags, thread.site())
    if thread.ordering:
        thread.ordering.task_create(
            thread, task.fiber, task.id, undeferred, task.flags & TaskFlag.TARGET != 0
        )


@compiled
def run(
    thread: Thread, task: ExplicitTask, state: int = State.WORKING, status: int = TaskStatus.SWITCH
) -> None:
    """Leaves steps. `state` is what the thread goes back to."""
    enter(thread, task, state, status)
    thread.then(finish)
    cancelled = cancellation_of(task) if thread.process.can_cancel else 0
    if cancelled and task.holds == 1:
        thread.log(Kind.CANCEL, cancelled | CancelFlag.DISCARDED_TASK, task.region.id)
    elif task.has_body:
        _begin_body(thread, task)
    elif task.function:
        thread.call(task.function, task.arguments[0], task.arguments[1])


@compiled
def enter(
    thread: Thread, task: ExplicitTask, state: int = State.WORKING, status: int = TaskStatus.SWITCH
) -> None:
    task.is_omitted = state == State.WORKING and thread.events.omits_tasks(1)
    if not task.is_omitted:
        thread.log(Kind.TASK_SCHEDULE, status, task.id, thread.task.id)
    task.thread, task.prior, task.prior_state = thread, thread.task, state
    thread.task = task
    if task.chunk_trips:
        log_chunk(thread, Dispatch.TASKLOOP_CHUNK, task.chunk_first, task.chunk_step, task.chunk_trips)
    if thread.ordering:
        thread.ordering.task_enter(thread, task.fiber)


@compiled
def finish(thread: Thread) -> None:
    """An untied task's later parts stay on its thread, which the specification allows."""
    task = as_explicit(thread.task)
    if task.resumes or task.destructor:
        thread.then(finish)
        thread.call(task.function if task.resumes else task.destructor, task.arguments[0], task.arguments[1])
        task.resumes, task.destructor = False, task.destructor if task.resumes else 0
        return
    task.holds -= 1
    is_cancelled = task.group is not None and task.group.cancelled
    status = TaskStatus.DETACH if task.holds else TaskStatus.CANCEL if is_cancelled else TaskStatus.COMPLETE
    if not (task.is_omitted and thread.events.omits_tasks(1)):
        thread.log(Kind.TASK_SCHEDULE, status, task.prior.id, task.id, 0, task.prior_state)
    thread.task = task.prior
    if thread.ordering:
        thread.ordering.task_leave(thread, not task.holds)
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
    thread.log(Kind.TASK_SCHEDULE, status, 0, task.id)
    if thread.ordering and task.id:
        thread.ordering.task_fulfil(thread, task.fiber)
    if not task.holds:
        region = task.region
        if thread.ordering:
            thread.ordering.task_complete(task.fiber)
        _complete(thread, task)
        if not region.unfinished:  # no member is awake to notice
            wake_idle(region.plain)
            wake_suspended(region.primary)


@compiled
def cancellation_of(task: Task) -> int:
    """The `CancelFlag` of the construct whose cancellation reaches the task, or 0."""
    group = task.group
    while group and not group.cancelled:
        group = group.outer
    return CancelFlag.TASKGROUP if group else CancelFlag.PARALLEL if task.region.cancelled else 0


def run_tasks_until(thread: Thread, done: Callable[[], bool], state: int) -> Routine:
    while not done():
        run_next_task(thread, state)
        yield PENDING
    return None


@compiled
def taskwait(thread: Thread) -> None:
    task = thread.task
    task.wait_site, task.is_wait_logged = thread.site(), False
    if not thread.events.is_brief:
        _log_wait(thread, task)
    if thread.ordering:
        thread.ordering.await_children(thread)
    _await_children(thread)


def await_dependences(thread: Thread, depends: Depends) -> Routine:
    """`taskwait depend`, and the wait before an undeferred task. OMPT reports a task that never runs."""
    number, caller = thread.process.new_task_id(), thread.return_address
    flags = TaskFlag.TASKWAIT | TaskFlag.UNDEFERRED | TaskFlag.MERGEABLE
    thread.log(Kind.TASK_CREATE, 0, number, thread.task.id << 32 | flags, thread.site())
    node = dependences.watch(thread, number, depends)
    yield from run_tasks_until(thread, lambda: not node.blockers, State.TASK_WAIT)
    if thread.ordering:
        thread.ordering.await_dependences(thread, depends)
    thread.log(Kind.TASK_SCHEDULE, TaskStatus.TASKWAIT_COMPLETE, 0, number)
    thread.return_address = caller  # other tasks may have run meanwhile
    return None


def taskyield(thread: Thread) -> Routine | int:
    if task := take(thread, thread.task):
        run(thread, task, State.WORKING, TaskStatus.YIELD)
        return 0
    return back_off(thread)


@compiled
def _start(thread: Thread, task: ExplicitTask) -> None:
    if task.flags & TaskFlag.UNDEFERRED or thread.member.queued >= thread.process.deque_size:
        run(thread, task)
    else:
        enqueue(thread, task)


@interpreted
def _begin_body(thread: Thread, task: ExplicitTask) -> None:
    thread.begin(task.body(thread))


@compiled
def run_next_task(thread: Thread, state: int) -> None:
    task = take(thread, thread.task)
    if task:
        run(thread, task, state)
    else:
        suspend(thread)


@compiled
def _log_wait(thread: Thread, task: Task) -> None:
    task.is_wait_logged = True
    thread.log(Kind.SYNC_BEGIN, Sync.TASKWAIT, task.region.id, 0, task.wait_site, State.TASK_WAIT)
    thread.log(Kind.WAIT_BEGIN, Sync.TASKWAIT, task.region.id, 0, task.wait_site, State.TASK_WAIT)


@compiled
def _await_children(thread: Thread) -> None:
    task = thread.task
    if task.children:
        thread.then(_await_children)
        run_next_task(thread, State.TASK_WAIT if task.is_wait_logged else State.WORKING)
        if task.is_suspended and not task.is_wait_logged:  # it may be for good
            _log_wait(thread, task)
        return
    task.has_dephash = False
    if thread.ordering:
        thread.ordering.taskwait(thread)
    if task.is_wait_logged or not thread.events.omits_tasks(4):
        thread.log(Kind.WAIT_END, Sync.TASKWAIT, task.region.id, 0, task.wait_site)
        thread.log(Kind.SYNC_END, Sync.TASKWAIT, task.region.id, 0, task.wait_site)


@compiled
def _complete(thread: Thread, task: ExplicitTask) -> None:
    task.parent.children -= 1
    task.region.unfinished -= 1
    task.has_dephash = False
    if task.has_node:
        _free_successors(thread, task)
    if not task.parent.children:
        wake_suspended(task.parent)
    if task.group:
        task.group.unfinished -= 1
        if not task.group.unfinished:
            wake_suspended(task.group.owner)
    discard(thread, task)


@interpreted
def _free_successors(thread: Thread, task: ExplicitTask) -> None:
    for block in task_graph.resolve(task.node):
        if block:
            enqueue(thread, thread.process.tasks[block])
        else:
            wake_suspended(task.parent)

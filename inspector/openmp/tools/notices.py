"""Turns the runtime's events into a tool's callbacks, and keeps each task's frames and state meanwhile."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from inspector.machine.layout import QUEUING_LOCK
from inspector.openmp.core.state import Process
from inspector.openmp.tools.delivery import Notice, ToolThread
from inspector.openmp.tools.records import Callback, Record, ThreadState, ToolRegion, ToolTask, text_record
from inspector.trace.events import (
    MUTEX_TRIES,
    Dependence,
    Dispatch,
    Kind,
    Mutex,
    Sync,
    TaskFlag,
    TaskStatus,
    ThreadType,
)

_BEGIN, _END = 1, 2
_INITIAL, _IMPLICIT = 1, 2
_BY_PROGRAM, _BY_RUNTIME, _LEAGUE, _TEAM = 1, 2, 1 << 30, -(1 << 31)
_WARNING, _FATAL = 1, 2
_HAS_DEPENDENCES_AT = 4
# After these entries the program calls the construct's body itself.
_LEAVES_BODY = re.compile(
    r"__kmpc_serialized_parallel|__kmpc_omp_task_begin_if0|GOMP_parallel_\w*start|GOMP_teams4"
)
_HINT_AT = {"__kmpc_critical_with_hint": 3, "omp_init_lock_with_hint": 1, "omp_init_nest_lock_with_hint": 1}
_JOINS = (Sync.BARRIER_PARALLEL, Sync.BARRIER_TEAMS)
_SYNC_STATES: dict[int, ThreadState] = {
    Sync.BARRIER_EXPLICIT: ThreadState.WAIT_BARRIER_EXPLICIT,
    Sync.BARRIER_IMPLEMENTATION: ThreadState.WAIT_BARRIER_IMPLEMENTATION,
    Sync.BARRIER_WORKSHARE: ThreadState.WAIT_BARRIER_WORKSHARE,
    Sync.BARRIER_PARALLEL: ThreadState.WAIT_BARRIER_PARALLEL,
    Sync.BARRIER_TEAMS: ThreadState.WAIT_BARRIER_TEAMS,
    Sync.TASKWAIT: ThreadState.WAIT_TASKWAIT,
    Sync.TASKGROUP: ThreadState.WAIT_TASKGROUP,
}
_MUTEX_STATES: dict[int, ThreadState] = {
    Mutex.LOCK: ThreadState.WAIT_LOCK,
    Mutex.NEST_LOCK: ThreadState.WAIT_LOCK,
    Mutex.CRITICAL: ThreadState.WAIT_CRITICAL,
    Mutex.ATOMIC: ThreadState.WAIT_ATOMIC,
    Mutex.ORDERED: ThreadState.WAIT_ORDERED,
}
_NO_ADDRESS = 1 << 62  # marks the wait id of a mutex that lies inside the runtime

# Of a thread and its task: an event's detail, subject and value, and its `codeptr_ra`.
Handler = Callable[[ToolThread, ToolTask, int, int, int, int], None]


class Notices:
    """A region's address is the key that orders its threads' notices, and a mutex's is its wait id."""

    def __init__(self, process: Process) -> None:
        self._process, self._tools = process, process.host.tools
        self._regions: dict[int, ToolRegion] = {}
        self._tasks: dict[int, ToolTask] = {}  # explicit ones, until they are complete
        self.mutex_addresses: dict[int, int] = {}
        self._latest_creation: Notice | None = None
        self._latest_work = 0
        self._handlers: dict[int, Handler] = {
            Kind.PARALLEL_BEGIN: self._begin_region,
            Kind.PARALLEL_END: self._end_region,
            Kind.IMPLICIT_TASK_END: self._end_implicit_task,
            Kind.DISPATCH: self._dispatch,
            Kind.TASK_CREATE: self._create_task,
            Kind.TASK_SCHEDULE: self._schedule_task,
            Kind.TASK_DEPENDENCE: self._order_tasks,
            Kind.FLUSH: self._flush,
            Kind.CANCEL: self._cancel,
        }
        for begin, handler in (
            (Kind.WORK_BEGIN, self._work),
            (Kind.MASKED_BEGIN, self._masked),
            (Kind.REDUCTION_BEGIN, self._reduction),
            (Kind.SYNC_BEGIN, partial(self._synchronise, Callback.SYNC_REGION)),
            (Kind.WAIT_BEGIN, partial(self._synchronise, Callback.SYNC_REGION_WAIT)),
        ):
            self._handlers |= {begin: partial(handler, _BEGIN), begin + 1: partial(handler, _END)}
        for kind in range(Kind.MUTEX_ACQUIRE, Kind.LOCK_DESTROY + 1):
            self._handlers[kind] = partial(self._mutex, kind)

    def hear(self, thread: ToolThread, kind: int, detail: int, subject: int, value: int, site: int) -> None:
        if kind == Kind.IMPLICIT_TASK_BEGIN:
            self._begin_implicit_task(thread, self._regions[subject], value >> 16 & 0xFFFF, value & 0xFFFF)
        elif thread.task and (handler := self._handlers.get(kind)):
            handler(thread, thread.task, detail, subject, value, self._tools.address_at(site))

    def begin_thread(self, thread: ToolThread, thread_type: ThreadType, awaits: int) -> None:
        thread.post(Callback.THREAD_BEGIN, thread_type, thread.address, awaits=awaits)
        if thread_type is ThreadType.INITIAL:
            thread.task = task = ToolTask(self._process, ToolRegion(self._process, None, 1), _INITIAL)
            thread.post(Callback.IMPLICIT_TASK, _BEGIN, task.region.address, task.address, 1, 1, _INITIAL)

    def end_thread(self, thread: ToolThread, releases: int) -> None:
        """One that is at work in a region gets no closing events, as on libomp."""
        task = thread.task
        if task and task.ancestor:
            return
        if task:
            thread.post(Callback.IMPLICIT_TASK, _END, task.region.address, task.address, 0, 1, _INITIAL)
        thread.post(Callback.THREAD_END, thread.address, releases=releases)

    def dependences(self, thread: ToolThread, number: int, clauses: Sequence[tuple[int, int]]) -> None:
        """Of the task that was just created, or with the `number` 0, of a doacross loop's iteration."""
        if not (clauses and thread.task):
            return
        task = self._tasks[number] if number else thread.task
        if number and self._latest_creation:
            self._latest_creation.arguments[_HAS_DEPENDENCES_AT] = 1
        fields = (field for variable, kind in clauses for field in (variable % 2**64, kind))
        array, key = Record(self._process, "Qi4x" * len(clauses), *fields), task.region.address
        awaits = key if clauses[0][1] == Dependence.SINK else 0
        self._enter(thread, thread.task)
        arguments = task.address, array.address, len(clauses)
        thread.post(Callback.DEPENDENCES, *arguments, awaits=awaits, releases=key, kept=(task, array))

    def error(self, thread: ToolThread, message: str, is_fatal: bool) -> None:
        text = text_record(self._process, encoded := message.encode())
        arguments = _FATAL if is_fatal else _WARNING, text.address, len(encoded), thread.thread.return_address
        if thread.task:
            self._enter(thread, thread.task)
        thread.post(Callback.ERROR, *arguments, kept=(text,))

    def control(self, thread: ToolThread, *arguments: int) -> Notice:
        if thread.task:
            self._enter(thread, thread.task)
        return thread.post(Callback.CONTROL_TOOL, *arguments, thread.thread.return_address)

    def _leaves_body(self, thread: ToolThread) -> bool:
        return bool(_LEAVES_BODY.fullmatch(self._tools.entry_served(thread.thread)))

    def _enter(self, thread: ToolThread, task: ToolTask) -> None:
        """The task's code has called the runtime."""
        if not (task.frame[1] or task.has_ended):
            is_programs = self._leaves_body(thread)
            address = self._tools.callers_frame(thread.thread) if is_programs else thread.thread.entry_frame()
            thread.set_frame(task, task.with_enter(address, is_programs))

    def _begin_body(self, thread: ToolThread, task: ToolTask, ancestor: ToolTask | None, number: int) -> None:
        is_programs = thread.task is not None and self._leaves_body(thread)
        address = self._tools.callers_frame(thread.thread) if is_programs else thread.thread.calling_frame()
        task.begin(ancestor, number)
        thread.set_frame(task, task.with_exit(address, is_programs))
        thread.task = task

    def _end_body(self, thread: ToolThread, task: ToolTask) -> None:
        if not task.has_ended:
            task.has_ended, task.frame = True, task.with_enter(0)
            thread.set_frame(task, task.with_exit(0))

    def _begin_region(
        self, thread: ToolThread, task: ToolTask, league: int, id: int, size: int, at: int
    ) -> None:
        flags = (_LEAGUE if league else _TEAM) | (_BY_PROGRAM if self._leaves_body(thread) else _BY_RUNTIME)
        self._regions[id] = region = ToolRegion(self._process, task, size, flags)
        self._enter(thread, task)
        arguments = task.address, task.frame_address, region.address, size, flags, at
        thread.post(Callback.PARALLEL_BEGIN, *arguments, releases=region.address, kept=(region,))

    def _end_region(self, thread: ToolThread, task: ToolTask, league: int, id: int, _: int, at: int) -> None:
        region = self._regions.pop(id)
        thread.post(Callback.PARALLEL_END, region.address, task.address, region.flags, at, kept=(region,))

    def _begin_implicit_task(self, thread: ToolThread, region: ToolRegion, size: int, number: int) -> None:
        kind = _INITIAL if region.flags & _LEAGUE else _IMPLICIT
        is_undeferred = kind == _IMPLICIT and size == 1
        task = ToolTask(self._process, region, kind | (TaskFlag.UNDEFERRED if is_undeferred else 0))
        if not number:
            region.resize(size)
        self._begin_body(thread, task, region.encountering, number)
        arguments = _BEGIN, region.address, task.address, size, number, kind
        thread.post(Callback.IMPLICIT_TASK, *arguments, awaits=region.address)

    def _end_implicit_task(
        self, thread: ToolThread, task: ToolTask, _: int, id: int, value: int, at: int
    ) -> None:
        kind, number = task.flags & (_INITIAL | _IMPLICIT), task.thread_number
        size = 0 if number or kind == _INITIAL else value >> 16 & 0xFFFF
        self._end_body(thread, task)
        thread.post(Callback.IMPLICIT_TASK, _END, 0, task.address, size, number, kind)
        thread.task = None if number else task.ancestor

    def _work(
        self, end: int, thread: ToolThread, task: ToolTask, work: int, _: int, count: int, at: int
    ) -> None:
        self._enter(thread, task)
        self._latest_work = at
        thread.post(Callback.WORK, work, end, task.region.address, task.address, count, at)

    def _dispatch(
        self, thread: ToolThread, task: ToolTask, kind: int, count: int, first: int, at: int
    ) -> None:
        chunk = Record(self._process, "qq", first, count)
        if kind != Dispatch.TASKLOOP_CHUNK:  # that task has yet to begin
            self._enter(thread, task)
        instance = self._latest_work if kind == Dispatch.SECTION else chunk.address
        thread.post(Callback.DISPATCH, task.region.address, task.address, kind, instance, kept=(chunk,))

    def _masked(self, end: int, thread: ToolThread, task: ToolTask, *event: int) -> None:
        self._enter(thread, task)
        thread.post(Callback.MASKED, end, task.region.address, task.address, event[-1])

    def _reduction(self, end: int, thread: ToolThread, task: ToolTask, *event: int) -> None:
        self._enter(thread, task)
        key = task.region.address
        arguments = Sync.REDUCTION, end, key, task.address, event[-1]
        thread.post(
            Callback.REDUCTION, *arguments, awaits=key * (end == _BEGIN), releases=key * (end == _END)
        )
        task.is_reducing = end == _BEGIN

    def _synchronise(
        self, callback: Callback, end: int, thread: ToolThread, task: ToolTask, kind: int, *event: int
    ) -> None:
        if kind not in _SYNC_STATES:
            return
        if end == _END and kind not in (Sync.TASKWAIT, Sync.TASKGROUP):
            while task.ancestor and task.ancestor.region is task.region:  # a cancel may find it in a task
                task = task.ancestor
        (self._end_body if kind in _JOINS else self._enter)(thread, task)
        key, is_wait = task.region.address, callback is Callback.SYNC_REGION_WAIT
        arguments = kind, end, 0 if kind in _JOINS and end == _END else key, task.address, event[-1]
        if is_wait and end == _BEGIN:
            thread.post(callback, *arguments, releases=key)
            task.waits.append((_SYNC_STATES[kind], 0))
        elif is_wait:
            thread.post(callback, *arguments, awaits=key)
            del task.waits[-1:]
        else:
            thread.post(callback, *arguments)

    def _mutex(
        self, event: int, thread: ToolThread, task: ToolTask, kind: int, id: int, change: int, at: int
    ) -> None:
        if kind >= Mutex.PTHREAD:
            return
        self._enter(thread, task)
        wait_id = self.mutex_addresses.get(id) or _NO_ADDRESS | id
        if event in (Kind.MUTEX_ACQUIRE, Kind.LOCK_INIT):
            index = _HINT_AT.get(self._tools.entry_served(thread.thread))
            hint = thread.thread.argument(index) & 0xFFFFFFFF if index else 0
            callback = Callback.LOCK_INIT if event == Kind.LOCK_INIT else Callback.MUTEX_ACQUIRE
            thread.post(callback, kind, hint, QUEUING_LOCK, wait_id, at)
        elif event == Kind.MUTEX_ACQUIRED:
            thread.post(Callback.MUTEX_ACQUIRED, kind, wait_id, at, awaits=wait_id)
        elif event == Kind.MUTEX_RELEASED:
            thread.post(Callback.MUTEX_RELEASED, kind, wait_id, at, releases=wait_id)
        elif event == Kind.NEST_LOCK:
            thread.post(Callback.NEST_LOCK, _BEGIN if change > 0 else _END, wait_id, at)
        else:
            thread.post(Callback.LOCK_DESTROY, kind, wait_id, at, awaits=wait_id)
            self.mutex_addresses.pop(id, None)
        if event == Kind.MUTEX_ACQUIRE and kind not in MUTEX_TRIES:
            task.waits.append((_MUTEX_STATES[kind], wait_id))
        elif task.waits and task.waits[-1][1] == wait_id:
            task.waits.pop()

    def _create_task(
        self, thread: ToolThread, parent: ToolTask, _: int, id: int, value: int, at: int
    ) -> None:
        flags, own = value & 0xFFFFFFFF, thread.thread.newest_task
        if flags & TaskFlag.TASKWAIT:
            own = None
        elif not (own and own.id == id):  # a copy constructor has made others since
            own = next(each for each in self._process.tasks.values() if each.id == id)
        memory = (own.block, own.size) if own else ()
        self._tasks[id] = task = ToolTask(self._process, parent.region, flags, *memory)
        self._enter(thread, parent)
        arguments = parent.address, parent.frame_address, task.address, flags, 0, at
        self._latest_creation = thread.post(
            Callback.TASK_CREATE, *arguments, releases=task.region.address, kept=(task,)
        )
        if flags & TaskFlag.TASKWAIT:
            parent.waits.append((ThreadState.WAIT_TASKWAIT, 0))

    def _schedule_task(
        self, thread: ToolThread, current: ToolTask, status: int, next_id: int, prior_id: int, at: int
    ) -> None:
        if status in (TaskStatus.SWITCH, TaskStatus.YIELD):
            self._enter(thread, current)
            self._begin_body(thread, task := self._tasks[next_id], current, current.thread_number)
            thread.post(
                Callback.TASK_SCHEDULE, current.address, status, task.address, awaits=task.region.address
            )
            return
        if prior_id not in self._tasks:  # its event was fulfilled before it was submitted
            return
        goes_on = status in (TaskStatus.DETACH, TaskStatus.EARLY_FULFILL)
        task = self._tasks[prior_id] if goes_on else self._tasks.pop(prior_id)
        key = task.region.address
        if next_id and task.ancestor:
            self._end_body(thread, task)
            thread.post(Callback.TASK_SCHEDULE, task.address, status, task.ancestor.address, releases=key)
            thread.task = task.ancestor
            return
        self._enter(thread, current)
        thread.post(Callback.TASK_SCHEDULE, task.address, status, 0, awaits=key, releases=key, kept=(task,))
        if status == TaskStatus.TASKWAIT_COMPLETE:
            current.waits.pop()

    def _order_tasks(
        self, thread: ToolThread, task: ToolTask, _: int, sink: int, source: int, at: int
    ) -> None:
        first, second = pair = self._tasks[source], self._tasks[sink]
        thread.post(
            Callback.TASK_DEPENDENCE, first.address, second.address, releases=task.region.address, kept=pair
        )

    def _flush(self, thread: ToolThread, task: ToolTask, *event: int) -> None:
        self._enter(thread, task)
        thread.post(Callback.FLUSH, thread.address, event[-1])

    def _cancel(self, thread: ToolThread, task: ToolTask, flags: int, *event: int) -> None:
        self._enter(thread, task)
        thread.post(Callback.CANCEL, task.address, flags, event[-1])

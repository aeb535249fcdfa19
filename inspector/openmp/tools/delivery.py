"""Calls a tool's callbacks on the thread whose events they are.

A handler cannot call the guest from where it logs an event, and often blocks its thread next. So each event
becomes a *notice*, which the thread's *deputy* delivers. The deputy has the thread's stack, storage and id,
but its own place in the scheduler: it runs while the thread waits in a queue, and may itself wait for the
tool's locks. The thread does not go on until its deputy is done.
"""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from functools import cache
from heapq import heappop, heappush
from itertools import count

from msgspec import Struct

from inspector.machine.guest import BLOCK, Call, Routine
from inspector.machine.layout import PREEMPTED
from inspector.machine.layout import Thread as Field
from inspector.openmp.core.state import ImplicitTask, Process, Task, Thread
from inspector.openmp.posix.threads import pthread_of
from inspector.openmp.tools.records import Callback, Frame, Record, ThreadState, ToolTask

_CALL_ARGUMENTS = 7  # the callback, and its six
# A library's code cannot give way while it waits for its own lock, so none must be held by a thread that has
# stopped to read the clock. There is a limit, since a callback may also poll.
_UNBROKEN_CALLS = 1000
# What the deputy's calls overwrite of the thread's own.
_KEPT_FIELDS = (
    (Field.ARGUMENTS, Field.STACK_POINTER),
    (Field.LAST_TRAP, 8),
    (Field.FUNCTION, Field.CALL_ARGUMENTS + 8 * _CALL_ARGUMENTS - Field.FUNCTION),
)


View = tuple[ToolTask | None, ThreadState, int]  # a thread's task, its state and its wait id


class Notice(Struct, gc=False):
    """It `awaits` the earlier notices that `release` the same key, on whichever thread."""

    number: int
    callback: Callback
    arguments: list[int]
    action: Callable[[Thread], Routine] | None  # in place of a callback
    awaits: int
    releases: int
    kept: Sequence[Record]
    frames: list[tuple[ToolTask, Frame]]  # that have changed since the last one
    view: View
    runtime_view: tuple[ImplicitTask, Task]  # for the `omp_*` routines that the callback may call
    result: int | None = None


class Order:
    """Callbacks overlap as on a real runtime, but none overtakes one that the program's order puts first."""

    def __init__(self) -> None:
        self.numbers = count(1)
        self._undelivered: dict[int, OrderedDict[int, None]] = {}
        self._waiting: dict[int, list[tuple[int, Thread]]] = {}

    def expect(self, notice: Notice) -> None:
        if notice.releases:
            self._undelivered.setdefault(notice.releases, OrderedDict())[notice.number] = None

    def is_due(self, key: int, number: int) -> bool:
        earlier = self._undelivered.get(key)
        return not earlier or next(iter(earlier)) >= number

    def wake_when_due(self, notice: Notice, deputy: Thread) -> None:
        heappush(self._waiting.setdefault(notice.awaits, []), (notice.number, deputy))

    def pass_on(self, notice: Notice) -> None:
        key = notice.releases
        self._undelivered.get(key, OrderedDict()).pop(notice.number, None)
        waiting = self._waiting.get(key)
        while waiting and self.is_due(key, waiting[0][0]):
            heappop(waiting)[1].wake()
        if not self._undelivered.get(key):
            self._undelivered.pop(key, None)
            self._waiting.pop(key, None)

    def forget(self) -> None:
        self._undelivered.clear()
        self._waiting.clear()


class Callbacks:
    """The guest's table of them."""

    def __init__(self, process: Process) -> None:
        table = process.host.stub_call("__inspector_tool_callbacks").function
        self.table = process.memory.array(table, "u8", max(Callback) + 1)
        self._caller = process.host.stub_call("__inspector_call_tool").function
        self.order, self.is_probed = Order(), cache(process.host.tools.is_probed)

    def call(self, function: int, *arguments: int) -> Call:
        """A Check leaves alone whatever such a call does."""
        return Call(self._caller, (function, *arguments))


class ToolThread(Record):
    """A thread as the tool knows it."""

    def __init__(self, thread: Thread, callbacks: Callbacks) -> None:
        process = thread.process
        super().__init__(process, "32x")
        self.thread, self._callbacks, self._order = thread, callbacks, callbacks.order
        self.task: ToolTask | None = None  # as of the latest event
        self.has_ended = self.is_busy = self._is_due = False
        self._notices: deque[Notice] = deque()
        self._frames: list[tuple[ToolTask, Frame]] = []
        self._shown: ToolTask | None = None
        self._view = self.memory.layout("3Q")
        self.deputy = deputy = Thread(process)
        deputy.ordering, deputy.id_address = None, pthread_of(thread).thread.id_address
        process.host.tools.add_deputy(deputy, thread, self._deliver())
        self.memory.write(thread.context + Field.TOOL, self.address)

    def hide(self) -> None:
        """From a tool that has declined, and may ask all the same."""
        self.memory.write(self.thread.context + Field.TOOL, 0)

    def set_frame(self, task: ToolTask, frame: Frame) -> None:
        """The tool sees it from the next notice on."""
        task.frame = frame
        self._frames.append((task, frame))

    def post(
        self,
        callback: Callback,
        *arguments: int,
        awaits: int = 0,
        releases: int = 0,
        kept: Sequence[Record] = (),
        action: Callable[[Thread], Routine] | None = None,
    ) -> Notice:
        """`kept` are the records that the arguments point to, beside the thread's task and its ancestors."""
        thread, number = self.thread, next(self._order.numbers)
        views = self._now(), (thread.member, thread.task or thread.member)
        notice = Notice(number, callback, [*arguments], action, awaits, releases, kept, self._frames, *views)
        self._frames = []
        thread.is_diverted = True
        is_wanted = action or self._callbacks.table[callback] or not self._order.is_due(awaits, notice.number)
        if is_wanted or self.is_busy or self._notices:
            self._notices.append(notice)
            self._order.expect(notice)
        else:
            self._show(notice.frames, *notice.view)
        return notice

    def attend(self) -> None:
        """After notices that another thread has posted. One that runs gets them at its next call."""
        if self.thread.is_waiting:
            self.holds_back(False)

    def holds_back(self, is_due: bool) -> bool:
        """Whether the thread must wait for its deputy. If it `is_due` now, the deputy then lets it go on."""
        thread = self.thread
        if not (self.is_busy or self._notices):
            self._settle()
        elif not self.is_busy and self.memory.read(thread.context + Field.LAST_TRAP) != PREEMPTED:
            self.is_busy = True
            self.deputy.wake()
        self._is_due |= is_due and self.is_busy
        return self.is_busy

    def _now(self) -> View:
        task = self.task
        if not task:
            return None, ThreadState.IDLE, 0
        if task.is_reducing:
            return task, ThreadState.WORK_REDUCTION, 0
        return task, *(task.waits[-1] if task.waits else task.region.working)

    def _show(
        self, frames: list[tuple[ToolTask, Frame]], task: ToolTask | None, state: ThreadState, wait_id: int
    ) -> None:
        for changed, frame in frames:
            changed.show(frame)
        self._shown = task
        self.memory.store(self._view, self.address + 8, task.address if task else 0, state, wait_id)

    def _settle(self) -> None:
        """A task that waits for nothing now goes back to its own code."""
        if (task := self.task) and task.frame[1] and not task.waits:
            self.set_frame(task, task.with_enter(0))
        self._show(self._frames, *self._now())
        self._frames, self.thread.is_diverted = [], False

    def _deliver(self) -> Routine:
        thread, deputy = self.thread, self.deputy
        while True:
            views = [self.memory.view(thread.context + offset, size) for offset, size in _KEPT_FIELDS]
            kept = [*map(bytes, views)]
            deputy.specifics = thread.specifics
            while self._notices:
                yield from self._deliver_one(self._notices.popleft())
            for view, contents in zip(views, kept, strict=True):
                view[:] = contents
            self._settle()
            if self._is_due and not (thread.heap_index or thread.queue is thread.run_queue):
                thread.run_queue.schedule_at(thread, deputy.clock)
            self.is_busy = self._is_due = False
            thread.has_run = True
            yield BLOCK

    def _deliver_one(self, notice: Notice) -> Routine:
        deputy = self.deputy
        if not self._order.is_due(notice.awaits, notice.number):
            self._order.wake_when_due(notice, deputy)
            yield BLOCK
        self._show(notice.frames, *notice.view)
        deputy.member, deputy.task = notice.runtime_view
        if notice.action:
            yield from notice.action(deputy)
        elif function := int(self._callbacks.table[notice.callback]):
            deputy.unbroken_calls = 0 if self._callbacks.is_probed(function) else _UNBROKEN_CALLS
            notice.result = yield self._callbacks.call(function, *notice.arguments)
            deputy.unbroken_calls = 0
        if notice.releases:
            self._order.pass_on(notice)
        return None

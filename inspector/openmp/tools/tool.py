"""A tool's life: it starts at the program's first call of OpenMP, meets each thread, and ends at the exit."""

import re
from collections.abc import Sequence
from functools import partial

from inspector.machine.guest import Delay, GuestThread, Routine
from inspector.model.errors import InputError
from inspector.model.options import TOOL_FACT
from inspector.openmp.core.state import Process, Thread
from inspector.openmp.tools.delivery import Callbacks, ToolThread
from inspector.openmp.tools.notices import Notices
from inspector.openmp.tools.records import Callback
from inspector.openmp.tools.search import Search
from inspector.trace.events import Kind, ThreadType

_STARTED, _THREADS_ENDED = 1, 2  # keys of the order, which are no addresses
_NO_CALLBACK = -1
_OPENMP_ENTRY = re.compile(
    r"(__kmpc|kmp|GOMP|ompc?|__tgt)_|__inspector_(meet_tool|flush|(thread|team)_number)"
)
_CONSTRUCTS = (Kind.PARALLEL_BEGIN, Kind.TASK_CREATE, Kind.SYNC_BEGIN, Kind.WORK_BEGIN)


class Tool:
    """It is `Process.tool` from when one may exist until it has ended."""

    def __init__(self, process: Process) -> None:
        self._process, self._host = process, process.host
        self._callbacks, self._notices = Callbacks(process), Notices(process)
        self.mutex_addresses = self._notices.mutex_addresses
        self._threads: dict[GuestThread, ToolThread] = {}
        self._has_begun = False
        self._description = 0  # its `ompt_start_tool_result_t`, once it is initialised
        self._host.tools.begin(self._hear)

    def watch(self, thread: Thread) -> None:
        """A new thread. One that the program made is unknown to the tool until it first uses OpenMP."""
        thread.is_diverted, thread.diversion = True, partial(self._meet_at_call, thread)

    def tell(self, thread: Thread, kind: Kind, detail: int) -> None:
        """An event of the call being served that the trace does not keep."""
        self._hear(thread, thread, kind, detail, 0, 0, thread.site())

    def dependences(self, thread: Thread, task: int, clauses: Sequence[tuple[int, int]]) -> None:
        if known := self._known(thread):
            self._notices.dependences(known, task, clauses)

    def error(self, thread: Thread, message: str, is_fatal: bool) -> Routine:
        if known := self._known(thread):
            self._notices.error(known, message, is_fatal)
            yield Delay(0)
        return None

    def control(self, thread: Thread, command: int, modifier: int, argument: int) -> Routine:
        if known := self._known(thread):
            notice = self._notices.control(known, command, modifier, argument)
            yield Delay(0)
            return _NO_CALLBACK if notice.result is None else notice.result
        if function := int(self._callbacks.table[Callback.CONTROL_TOOL]):  # the tool calls itself
            return (yield self._callbacks.call(function, command, modifier, argument, thread.return_address))
        return _NO_CALLBACK

    def end_thread(self, thread: Thread) -> Routine:
        """Before its own data is destroyed."""
        if known := self._known(thread):
            self._notices.end_thread(known, _THREADS_ENDED)
            known.has_ended = True
            yield Delay(0)
        return None

    def finalize(self, caller: Thread) -> None:
        """The caller goes on once that is done, or if it is in a callback, that ends first."""
        if not self._description:
            return
        own = next((each for each in self._threads.values() if caller in (each.thread, each.deputy)), None)
        own = own or self._meet(caller, None)
        for known in self._threads.values():
            if known is not own and not known.has_ended and (known.thread.is_waiting or known.is_busy):
                self._notices.end_thread(known, _THREADS_ENDED)
                known.post(Callback.NONE, releases=_THREADS_ENDED)
                known.attend()
        if not own.has_ended:
            own.post(Callback.NONE, awaits=_THREADS_ENDED)
            self._notices.end_thread(own, 0)
        own.post(Callback.NONE, awaits=_THREADS_ENDED, action=partial(self._finalize, self._description))
        self._description, self._process.tool = 0, None

    def enter_child(self, thread: Thread) -> None:
        """After a fork, which copies no other thread."""
        self._callbacks.order.forget()
        for known in self._threads.values():
            if known.thread.id != thread.id:
                known.has_ended = True
                thread.run_queue.drop(known.deputy)

    def _known(self, thread: GuestThread) -> ToolThread | None:
        known = self._threads.get(thread)
        return known if known and not known.has_ended else None

    def _meet_at_call(self, thread: Thread, is_due: bool) -> bool:
        if not self._process.tool:
            thread.is_diverted = False
        elif thread.trap >= 0 and _OPENMP_ENTRY.match(self._host.tools.entry_served(thread)):
            return self._meet(thread, ThreadType.INITIAL).holds_back(is_due)
        return False

    def _meet(self, thread: Thread, thread_type: ThreadType | None) -> ToolThread:
        self._threads[thread] = known = ToolThread(thread, self._callbacks)
        thread.diversion, known.has_ended = known.holds_back, thread_type is None
        if not self._has_begun:
            self._has_begun = True
            known.post(Callback.NONE, releases=_STARTED, action=self._start)
        if thread_type:
            self._notices.begin_thread(known, thread_type, _STARTED)
        return known

    def _hear(self, logger: GuestThread, thread: GuestThread, kind: int, detail: int, *event: int) -> bool:
        """Whether the trace keeps the event. It keeps none of the tool's own."""
        if logger.is_deputy:
            if kind in _CONSTRUCTS:
                message = "the OMPT tool runs an OpenMP construct in a callback, which OpenMP does not allow"
                raise InputError(message, self._host.locate(logger.return_address))
            return False
        if not self._process.tool:
            return True
        if kind == Kind.THREAD_BEGIN and detail == ThreadType.WORKER:
            assert isinstance(thread, Thread)
            self._meet(thread, ThreadType.WORKER)
        elif known := self._known(thread):
            self._notices.hear(known, kind, detail, *event)
            if thread is not logger:
                known.attend()
        return True

    def _start(self, deputy: Thread) -> Routine:
        host, memory, call = self._host, deputy.memory, self._callbacks.call
        processors = host.stub_call("__inspector_tool_processors").function
        memory.write(processors, self._process.settings.icvs.threads[0])
        search = Search(host, self._process.settings.tool, call)
        if description := (yield from search.run()):
            lookup = host.stub_call("__inspector_tool_lookup").function
            if (yield call(memory.word(description), lookup, 0, description + 16)) & 0xFFFFFFFF:
                self._description = description
                host.note_fact(TOOL_FACT, search.name)
                return None
        self._process.tool = None
        self._stop()
        for known in self._threads.values():
            known.hide()
        return None

    def _finalize(self, description: int, deputy: Thread) -> Routine:
        self._stop()
        if function := deputy.memory.word(description + 8):
            yield self._callbacks.call(function, description + 16)
        return None

    def _stop(self) -> None:
        self._callbacks.table[:] = 0
        self._host.tools.end()

"""What code that serves a guest's calls may ask of the machine and the scheduler.

An *entry* stands in for one function that the guest calls. Its handler takes the calling thread and the
call's arguments, and gives the call's result. Handlers run one at a time, in order of their threads' clocks.

A handler that cannot finish at once leaves *steps* with `GuestThread.then`, and may `block`, `sleep` or
`call` the guest. The newest step runs when the thread next can, and the last one gives the result.

An interpreted handler may instead be a generator (a *routine*), which returns the result and may first yield:

- `Call`, to run guest code on this thread's stack; the yield gives that code's 64-bit result;
- `BLOCK`, to wait until `GuestThread.wake`;
- `Delay`, to let the other threads run for a time; the yield gives 1 if a wake cut it short;
- `PENDING`, after compiled code that may have left steps; the yield gives their result, or 0.
"""

import struct
from collections.abc import Callable, Generator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

import msgspec

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.primitives import WORD, rows_at
from inspector.compiled.structs import held, word
from inspector.elf.dwarf.debug_info import DebugInfo
from inspector.machine.event_log import EventLog
from inspector.machine.layout import CALLING_FRAME, ENTRY_FRAME, Thread
from inspector.machine.memory import Memory
from inspector.machine.run_queue import LATEST, Schedulable
from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.model.verdict import Gap
from inspector.trace.events import State, ThreadType

TICKS_PER_SECOND = 1_000_000_000  # for the guest's clocks and sleeps; a tick is about one instruction
IN_GUEST = 0  # among a thread's steps, guest code that is under way


class Call(msgspec.Struct, gc=False):
    function: int
    arguments: Sequence[int] = ()  # integers and pointers


class Delay(NamedTuple):
    ticks: int


class Wait(Enum):
    BLOCK = auto()
    PENDING = auto()


BLOCK, PENDING = Wait.BLOCK, Wait.PENDING
Request = Call | Delay | Wait
Routine = Generator[Request, int, int | float | None]


class Entry(NamedTuple):
    """`signature` has a letter for each argument: i int32, u uint32, l int64, p pointer or uint64."""

    signature: str
    handler: Callable[..., Routine | int | float | None]


class GuestThread(Schedulable):
    """The scheduler's part of a thread. The runtime derives its own thread from this."""

    clock: int = word()  # ticks; while a handler runs, the time of its events
    return_address: int = word()  # of the call being served; valid until the handler first calls the guest
    memory: Memory = held()
    events: EventLog = held()
    # The scheduler then asks `diversion`, before and after it serves the thread, whether to set it aside.
    is_diverted: bool = word()
    diversion: Callable[[bool], bool]  # it hears whether the thread could go on now, and then must wake it
    is_deputy = False  # it runs an OMPT tool's callbacks
    unbroken_calls: int = word()  # so many more of its calls let no other thread run, unless they wait
    # The rest is private to the scheduler.
    context: int = word()
    register_arguments: int = word()
    stack_arguments_at: int = word()
    pace: int = word()
    trap: int = word()
    steps: int = word()  # the address of a stack of them
    depth: int = word()
    has_moved_on: bool = word()  # it has waited at a barrier, or finished a call of the guest
    has_run: bool = word()
    is_ahead: bool = word()  # of the turns that it follows: it waits at `trap_ahead`
    trap_ahead: int = word()
    routines: list[Routine]

    @compiled
    def log(
        self,
        kind: int,
        detail: int = 0,
        subject: int = 0,
        value: int = 0,
        site: int = 0,
        state: int = State.WORKING,
        /,
    ) -> None:
        self.log_for(self, kind, detail, subject, value, site, state)

    @compiled
    def log_for(
        self, other: "GuestThread", kind: int, detail: int, subject: int, value: int, site: int, state: int
    ) -> None:
        """An event of another thread, at this one's time."""
        if not self.events.is_observed or self._tell_observer(other, kind, detail, subject, value, site):
            self.events.add(self.clock, other.id, kind, detail, subject, value, site, state)

    @interpreted
    def _tell_observer(
        self, other: "GuestThread", kind: int, detail: int, subject: int, value: int, site: int
    ) -> bool:
        return self.events.observer(self, other, kind, detail, subject, value, site)

    @compiled
    def site(self) -> int:
        """Of the call being served."""
        return self.events.site_at(self.return_address)

    @compiled
    def stack_pointer(self) -> int:
        return self.memory.read(self.context + Thread.STACK_POINTER)

    def entry_frame(self) -> int:
        """While an OMPT tool is hosted: the runtime's frame for the call being served."""
        return self.stack_pointer() - ENTRY_FRAME * self.stack_arguments_at

    def calling_frame(self) -> int:
        """Likewise, the one from which the runtime then calls the guest."""
        return self.stack_pointer() - CALLING_FRAME * self.stack_arguments_at

    @compiled
    def argument(self, index: int) -> int:
        """Of the call being served, for variadic entries."""
        if index < self.register_arguments:
            return self.memory.read(self.context + Thread.ARGUMENTS + 8 * index)
        first = self.stack_pointer() + self.stack_arguments_at
        return self.memory.read(first + 8 * (index - self.register_arguments))

    @compiled
    def then(self, step: Any) -> None:
        """`step` is a compiled function of the thread."""
        rows_at(WORD, self.steps)[self.depth] = step
        self.depth += 1

    @compiled
    def call(self, function: int, first: int = 0, second: int = 0) -> None:
        """The thread's next turn starts this call, and a RETURNED trap ends it."""
        # A null function must crash like any other bad one, and 0 tells the stub that there is no call.
        self.memory.write(self.context + Thread.FUNCTION, function or 2)
        self.memory.write(self.context + Thread.CALL_COUNT, 2)
        self.memory.write(self.context + Thread.CALL_ARGUMENTS, first)
        self.memory.write(self.context + Thread.CALL_ARGUMENTS + 8, second)
        self.then(IN_GUEST)

    @compiled
    def add_argument(self, value: int) -> None:
        """To the call that is about to start."""
        count = self.memory.read(self.context + Thread.CALL_COUNT)
        self.memory.write(self.context + Thread.CALL_ARGUMENTS + 8 * count, value)
        self.memory.write(self.context + Thread.CALL_COUNT, count + 1)

    def begin(self, routine: Routine) -> None:
        """Makes the routine the newest step."""
        self.routines.append(routine)
        _await_routine(self)


def as_word(result: float | None) -> int:
    return int.from_bytes(struct.pack("<d", result), "little") if isinstance(result, float) else result or 0


@compiled
def _await_routine(thread: GuestThread) -> None:
    thread.then(_resume_routine)


@compiled
def _resume_routine(thread: GuestThread) -> int:
    depth = thread.depth
    _await_routine(thread)  # beforehand, so that it lies below any steps that the routine leaves
    if _advance_routine(thread):
        return 0
    thread.depth = depth
    return thread.result


@interpreted
def _advance_routine(thread: GuestThread) -> bool:
    """Whether it has more to do."""
    routine: Any = thread.routines[-1]
    try:
        request = routine.send(thread.result if routine.gi_suspended else None)
    except StopIteration as finished:
        thread.routines.pop()
        thread.result = as_word(finished.value)
        return False
    if request is BLOCK:
        thread.is_waiting = True
    elif type(request) is Call:
        thread.call(request.function, *request.arguments[:2])
        for argument in request.arguments[2:]:
            thread.add_argument(argument)
    elif request is not PENDING:
        thread.sleep(min(request.ticks, LATEST))
    return True


class ToolHost(Protocol):
    """What it takes to host an OMPT tool."""

    def definition_of(self, function: str) -> int:
        """Its address in the program, or in a linked library that is no OpenMP runtime, or 0."""

    def adopt_library(self, address: int) -> str:
        """Lets the library that holds the address call the simulated runtime. Gives its path, or nothing."""

    def is_probed(self, address: int) -> bool:
        """Whether that code gives way to other threads while it spins."""

    def begin(self, observer: Callable[..., bool]) -> None:
        """From now on the runtime has frames. See `EventLog.observer`."""

    def end(self) -> None: ...

    def add_deputy(self, deputy: GuestThread, thread: GuestThread, routine: Routine) -> None:
        """It shares the thread's id, stack and storage, so only one may run at a time. It begins asleep."""

    def entry_served(self, thread: GuestThread) -> str:
        """The name of the call that the thread has just made, or nothing after any other trap."""

    def callers_frame(self, thread: GuestThread) -> int:
        """Of the function that made the call being served."""

    def address_at(self, site: int) -> int: ...


class Host(Protocol):
    memory: Memory
    tools: ToolHost
    claims_spin: Callable[[int], bool]  # all threads have spun since that tick: is it for another process?
    original_of: Callable[[int], int]  # the host's address for one in a device's copy, and else the same
    main_stack_size: int  # the initial thread's, as `ulimit -s` would set it

    @property
    def runtime_address(self) -> int:
        """An address inside the runtime, for a `codeptr_ra` that points there."""

    @property
    def bias(self) -> int:
        """What the guest's addresses add to those of its debug information."""

    @property
    def debug_info(self) -> DebugInfo: ...

    def frame_registers(self, address: int, probe_frame: int) -> tuple[dict[int, int], int | None]:
        """As `Machine.frame_registers`, for the function that holds `address`."""

    def start_thread(
        self, thread: GuestThread, thread_type: ThreadType, stack_size: int, routine: Routine
    ) -> None:
        """Gives `thread` its id, clock, stack and thread-local storage. It ends when `routine` does."""

    def main_call(self) -> Call:
        """For the initial thread to yield: constructors, `main`, then the guest's `exit`.

        After its `atexit` handlers and destructors the guest calls the entry `__inspector_exit(status)`.
        """

    def end_thread(self, thread: GuestThread) -> None:
        """Drops the calling thread once its routine yields `PENDING`, as `pthread_exit` needs."""

    def exit(self, status: int) -> None:
        """Ends the run once the current handler returns or yields."""

    def die(self, signal: int) -> None:
        """Ends the run as that signal would, and reports nothing."""

    def stub_call(self, symbol: str, *arguments: int) -> Call:
        """For a routine to yield: a call of a function in resources/guest."""

    def stop(self) -> None:
        """Ends the run as the user's Stop does."""

    def write(self, stream: int, text: str) -> None:
        """Adds to the program's standard output (1) or standard error (2)."""

    def has_relatives(self) -> bool:
        """Whether the program is at work in other processes too, which go by the real clock."""

    def note_relatives(self, share_memory: bool) -> None:
        """Others than its children. If they `share_memory`, they may end a spin."""

    def idle(self, seconds: float) -> None:
        """Lets real time pass, in which no thread runs."""

    def hang(self) -> None:
        """Ends the run as one that can never go on."""

    def note_gap(self, gap: Gap) -> None: ...

    def set_errno(self, thread: GuestThread, number: int) -> None: ...

    def pause(self) -> None:
        """A breakpoint: pauses the run after the current handler, if someone can resume it."""

    def crash(self, thread: GuestThread, message: str) -> None:
        """Ends the run in a `crash` finding at the call being served, as a fatal error of libomp does."""

    def stack_bounds(self, thread: GuestThread) -> tuple[int, int]:
        """The lowest address of the thread's stack, and the one just above it."""

    def call_stack(self, thread: GuestThread) -> tuple[Location, ...]:
        """Innermost frame first."""

    def locate(self, address: int) -> Location:
        """The source of the call that returns to `address`."""

    def frames_at(self, address: int) -> tuple[Location, ...]:
        """As `locate`, with the functions that were inlined there, innermost first."""

    def site_of(self, location: Location) -> int:
        """A site for a place that has no address."""

    def tls_bounds(self, thread: GuestThread) -> Sequence[tuple[int, int]]:
        """The ranges of the thread's thread-local storage, errno included."""

    def symbol_at(self, address: int) -> tuple[str, int] | None:
        """The guest's global that holds `address`, and the offset into it."""

    def address_of(self, symbol: str) -> int | None: ...

    def name_mutex(self, mutex: int, name: str) -> None: ...

    def note_fact(self, name: str, value: str) -> None: ...

    def report(self, finding: Finding) -> None: ...

    def withdraw(self, finding: Finding) -> None:
        """Takes back what was reported, when a better finding replaces it."""

"""What code that serves a guest's calls may ask of the machine and the scheduler.

An *entry* stands in for one function that the guest calls. Its handler takes the calling thread and the
call's arguments. It returns the call's result; or `PARK`, to wait until `Host.wake` and then give the guest
0; or a generator (a *routine*), which returns the result and may first yield:

- `Call`, to run guest code on this thread's stack; the yield gives that code's 64-bit result;
- `BLOCK`, to wait until `Host.wake`;
- `Delay`, to let the other threads run for a time; the yield gives 1 if `Host.wake` cut it short.

Handlers run one at a time, in order of their threads' clocks.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol

from msgspec import Struct

from inspector.machine.memory import Memory
from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.trace.events import ThreadType

TICKS_PER_SECOND = 1_000_000_000  # for the guest's clocks and sleeps; a tick is about one instruction


class Call(Struct, gc=False):
    function: int
    arguments: Sequence[int] = ()  # integers and pointers, any number of them


class Delay(NamedTuple):
    ticks: int


class Parked(Enum):
    PARK = auto()


PARK = Parked.PARK
BLOCK = None
Routine = Generator[Call | Delay | None, int, int | float | None]


class Entry(NamedTuple):
    """`signature` has a letter for each argument: i int32, u uint32, l int64, p pointer or uint64."""

    signature: str
    handler: Callable[..., Routine | Parked | int | float | None]
    # A short cut for threads that all make the same call, given in order of their clocks. If it returns
    # True, it has served them all, and they go on at the last one's time with the result 0.
    for_all: Callable[..., bool] | None = None


class GuestThread:
    """The scheduler's part of a thread. The runtime derives its own thread from this."""

    __slots__ = (
        "budget",
        "clock",
        "context",
        "has_moved_on",
        "id",
        "pace",
        "resumption",
        "return_address",
        "routines",
        "ticket",
    )

    id: int  # from 0, in order of `Host.start_thread`
    clock: int  # ticks; while a handler runs, the time of its events
    return_address: int  # of the call being served; valid until the handler's first `Call`
    # The rest is private to the scheduler.
    budget: int
    context: int
    has_moved_on: bool  # it has parked, or finished a `Call`
    pace: int
    resumption: int
    routines: list[Routine]
    ticket: int


class Host(Protocol):
    memory: Memory
    main_stack_size: int  # the initial thread's, as `ulimit -s` would set it
    emit: Callable[[bytes], None]  # takes one or more rows from `pack_event`
    site_ids: dict[int, int]  # index it with a guest address to get the `site` column; 0 gives 0

    @property
    def runtime_address(self) -> int:
        """An address inside the runtime, for a `codeptr_ra` that points there."""

    def start_thread(
        self, thread: GuestThread, thread_type: ThreadType, stack_size: int, routine: Routine
    ) -> None:
        """Gives `thread` its id, clock, stack and thread-local storage. It ends when `routine` does."""

    def run_main(self) -> Routine:
        """For the initial thread to delegate to: constructors, `main`, then the guest's `exit`.

        After its `atexit` handlers and destructors the guest calls the entry `__inspector_exit(status)`.
        """

    def wake(self, thread: GuestThread, routine: Routine | None = None) -> None:
        """Lets a waiting thread go on. A parked one first runs `routine`, whose result the guest gets."""

    def wake_all(self, threads: Iterable[GuestThread]) -> None:
        """As `wake` for each, but faster. None of them may be in a `Delay`."""

    def end_thread(self, thread: GuestThread) -> None:
        """Drops the calling thread once its handler next yields, as `pthread_exit` needs."""

    def exit(self, status: int) -> None:
        """Ends the run once the current handler returns or yields."""

    def run_exit(self, status: int) -> Routine:
        """Calls the guest's `exit`."""

    def destroy_thread_locals(self) -> Routine:
        """Runs the destructors of the calling thread's `thread_local` objects."""

    def stop(self) -> None:
        """Ends the run as the user's Stop does."""

    def write(self, stream: int, text: str) -> None:
        """Adds to the program's standard output (1) or standard error (2)."""

    def set_errno(self, thread: GuestThread, number: int) -> None: ...

    def pause(self) -> None:
        """A breakpoint: pauses the run after the current handler, if someone can resume it."""

    def crash(self, thread: GuestThread, message: str) -> None:
        """Ends the run in a `crash` finding at the call being served, as a fatal error of libomp does."""

    def arguments(self, thread: GuestThread, count: int) -> Sequence[int]:
        """The first `count` arguments of the call being served, for variadic entries."""

    def stack_pointer(self, thread: GuestThread) -> int: ...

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

"""What a debugger needs of a machine: to stop the guest, and to read its threads' registers.

No stop changes the run. Registers go by DWARF's numbers, and a vector register is one long integer,
or on s390x two words.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

from inspector.machine.base import Frame, Machine
from inspector.machine.guest import GuestThread
from inspector.machine.layout import PREEMPTED, RETURNED, SIGNALLED, Control, Thread

_COMPARED_BYTES = 1 << 16


class Cause(Enum):
    BREAKPOINT = auto()
    WRITE = auto()  # the thread has come to the next instruction of the user's code after one
    ALARM = auto()
    DEADLINE = auto()  # between two turns
    END = auto()


class Place(NamedTuple):
    """Where a thread is."""

    code: int
    registers: dict[int, int]
    is_in_call: bool  # `code` is a return address


class Stops(ABC):
    sources: tuple[str, ...] = ()  # in resources/guest
    stack_pointer: int  # its register

    def __init__(self, machine: Machine, on_stop: Callable[[Cause], None]) -> None:
        """Once the program is loaded. The guest goes on when `on_stop` returns."""
        self._machine, self._memory, self._on_stop = machine, machine.memory, on_stop
        self._watched: dict[range, bytes] = {}  # with their first bytes

    @abstractmethod
    def break_at(self, addresses: Collection[int]) -> None:
        """In the user's code. They replace the earlier ones."""

    @abstractmethod
    def _watch(self, ranges: Sequence[range]) -> None: ...

    @abstractmethod
    def _take_written(self) -> set[range]: ...

    @abstractmethod
    def running(self) -> Place:
        """At a breakpoint, or after a write."""

    @abstractmethod
    def after_fork(self) -> None:
        """In the child."""

    @abstractmethod
    def guess_registers(self, frame: Frame) -> dict[int, int]:
        """Its stack and frame pointers, where nothing has kept the others."""

    @abstractmethod
    def _ticks_left(self) -> int: ...

    @abstractmethod
    def _set_ticks_left(self, ticks: int) -> None: ...

    @abstractmethod
    def _at_signal(self) -> Place: ...

    @abstractmethod
    def _preempted(self, saved: int, size: int) -> dict[int, int]: ...

    @abstractmethod
    def _in_runtime(self, stub_sp: int) -> Place:
        """From what `__inspector_trap` has saved."""

    @abstractmethod
    def _outer_stub_sp(self, stub_sp: int) -> int:
        """From what `__inspector_invoke` has saved."""

    def watch(self, ranges: Collection[range]) -> None:
        """For writes. They replace the earlier ones."""
        if self._watched.keys() != {*ranges}:
            self._watched = {each: self._head(each) for each in ranges}
            self._watch([*self._watched])

    def written(self) -> set[range]:
        """After a write. One call of a library may have written several."""
        changed = {each for each, data in self._watched.items() if self._head(each) != data}
        self._watched |= {each: self._head(each) for each in changed}
        return changed | self._take_written()

    def _head(self, watched: range) -> bytes:
        return self._memory.peek(watched.start, min(len(watched), _COMPARED_BYTES))

    def set_alarm(self, thread: int, time: int) -> None:
        """It rings as each of the thread's turns begins in which its clock may reach that time."""
        self._memory.write(self._machine.control + Control.ALARM_THREAD, thread + 1)
        self._memory.write(self._machine.control + Control.ALARM_TIME, time)

    def wind_alarm(self, time: int) -> None:
        """In a turn: it rings again at the first tick probe that brings the clock to that later time."""
        memory, control = self._memory, self._machine.control
        start, budget, pace = memory.load(memory.layout("3q"), control + Control.START)
        whole = budget + memory.read(control + Control.WITHHELD)
        quiet = min(whole, (16 * (time - start) - 1) // pace)
        memory.write(control + Control.WITHHELD, whole - quiet)
        memory.write(control + Control.BUDGET, quiet)
        self._set_ticks_left(self._ticks_left() + quiet - budget)

    def now(self) -> int:
        """The running thread's clock, as the stub reckons it."""
        memory = self._memory
        start, budget, pace = memory.load(memory.layout("3q"), self._machine.control + Control.START)
        return int(start + ((budget - self._ticks_left()) * pace >> 4))

    def waiting(self, thread: GuestThread) -> Place | None:
        """None in a call of the runtime. Without registers if only the shadow stack tells."""
        machine, context = self._machine, thread.context
        trap = self._memory.read(context + Thread.LAST_TRAP)
        if trap == PREEMPTED:
            registers = self._preempted(*self._memory.load(self._memory.layout("QQ"), context))
            registers[self.stack_pointer] = machine.stack_pointer(context)
            return Place(thread.return_address, registers, False)
        if trap >= RETURNED:
            return None
        return self._at_signal() if trap == SIGNALLED else Place(thread.return_address, {}, False)

    def runtime_calls(self, thread: GuestThread, is_running: bool, is_in_one: bool) -> list[Place]:
        """Those that are under way, innermost first. All but the one that it is in have called the guest."""
        machine, context = self._machine, thread.context
        stub_sp = (
            machine.word_at("__inspector_stub_sp") if is_running else machine.field(context, Thread.STUB_SP)
        )
        floor, top = (machine.field(context, end) for end in (Thread.STUB_STACK_FLOOR, Thread.STUB_STACK_TOP))
        calls = []
        while floor < stub_sp <= top:  # the outermost call has saved another thread's
            calls += [self._in_runtime(stub_sp)] if is_in_one else []
            floor, stub_sp, is_in_one = stub_sp, self._outer_stub_sp(stub_sp), True
        return calls

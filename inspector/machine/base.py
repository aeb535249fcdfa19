"""What both machines share: the engine's side of the stub in resources/guest."""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.elf.file import STT_OBJECT
from inspector.machine import layout
from inspector.machine.journal import Journal
from inspector.machine.layout import Control, Thread
from inspector.machine.linking import Program, Target
from inspector.machine.memory import PAGE, Memory, address_space, whole_pages
from inspector.machine.run_queue import MOST_LIVE_THREADS
from inspector.model.errors import InputError
from inspector.trace.events import STACK_ROW

_STACK_RESERVE = 256 << 20  # how far a thread may run on past its limit, so that its need can be measured
ARITHMETIC_EXCEPTION = "integer division by zero, or another arithmetic exception"
_GUARD = 1 << 20
_STUB_STACK = 64 << 20  # at most
_STUB_STACK_MARGIN = 64 << 10
_PROBE_BYTES = 128
_LARGE_VARIABLE = 4 << 20  # its page faults would cost as much as filling it
_SITE_CAPACITY = 1 << 24
_QUARANTINED_CONTEXTS = 256  # ended threads' stacks are reused only after this many
_ARGUMENT_FIELDS = {
    "<": {"i": "i4x", "u": "I4x", "l": "q", "p": "Q"},
    ">": {"i": "4xi", "u": "4xI", "l": "q", "p": "Q"},
}


class Frame(NamedTuple):
    """One frame of the shadow call stack."""

    entry: int
    low: int
    site: int
    caller: int


class SignalInfo(NamedTuple):
    """Why a thread cannot go on."""

    signal: int
    description: str
    address: int | None = None  # that it touched
    unsupported: bool = False  # the machine lacks something; the program is not at fault


def _stack_reserve(live_threads: int) -> int:
    """Under `ulimit -v` later threads get ever less, so that all reserves together cost a sixth of it."""
    share = address_space() // (1024 + 4 * live_threads**2)
    return min(max(1 << share.bit_length() >> 1, _GUARD), _STACK_RESERVE)


class Machine(ABC):
    """A context is the guest address of one thread's `struct thread`."""

    memory: Memory
    target: Target
    quantum = 1_000_000  # ticks in a full turn
    dense_rows: int  # how many stack rows record every call and return
    spare_rows = 0  # how many more record the deepest stack between any two calls of the runtime
    skew = 0  # bytes that set a thread's stacks off against each other
    register_arguments: int
    stack_arguments_at: int
    general_registers: slice  # within a preempted thread's saved registers
    callee_saved: tuple[slice, ...]
    program: Program
    bias: int  # added to the program's link addresses
    # One of these two runs the thread that the control block names, until its next trap.
    native_turn = 0  # the address of a C function
    take_turn: Callable[[], None]

    def __init__(self) -> None:
        self._context_count = 0
        self._regions: dict[int, tuple[int, int]] = {}
        self._quarantine: defaultdict[int, deque[int]] = defaultdict(deque)

    @abstractmethod
    def _load(self, program: Program) -> None:
        """Maps the program and sets `bias`. None of the user's code may run."""

    @abstractmethod
    def _adopt(self, context: int) -> None:
        """Gives a new thread its thread-local storage."""

    @abstractmethod
    def _release(self, context: int) -> None: ...

    @abstractmethod
    def _guard(self, address: int, size: int) -> None: ...

    @abstractmethod
    def _is_allocated(self, address: int) -> bool:
        """Whether it was mapped after the program was loaded."""

    @abstractmethod
    def attach_journal(self, journal: Journal) -> None:
        """Once the program is loaded. A replay that its journal cannot serve stops as if by `STOP_SIGNAL`."""

    @abstractmethod
    def signal_info(self) -> SignalInfo:
        """Explains a SIGNALLED trap."""

    @abstractmethod
    def frame_registers(self, function: int, probe_frame: int) -> tuple[dict[int, int], int | None]:
        """A function's stack and frame pointers by DWARF's numbers, and its canonical frame address.

        `probe_frame` is the frame address of a probe that it called on entry. What is not known is left out.
        """

    @abstractmethod
    def library_return_address(self, context: int, frame: Frame) -> int:
        """For a thread that is inside a library: where `frame` called it from, or 0."""

    def enter_child(self, context: int) -> None:
        """After a fork by that thread. Only the native machine serves one."""
        raise NotImplementedError

    def load(self, program: Program) -> None:
        self.program = program
        self._load(program)
        memory = self.memory
        self.control = self.symbol("__inspector_control")
        self.site_addresses = memory.array(sites := memory.reserve(8 * _SITE_CAPACITY), "u8", _SITE_CAPACITY)
        site_at = memory.reserve(4 * len(self.user_code) + PAGE)
        crossing_at = memory.reserve(2 * len(self.user_code) + PAGE)
        self._crossings = memory.array(crossing_at, "u2", len(self.user_code))
        settings = 1, sites, site_at, self.user_code.start, len(self.user_code), crossing_at, self.dense_rows
        memory.store(memory.layout("7Q"), self.control + Control.SITE_COUNT, *settings)
        memory.write(self.symbol("__inspector_spare_rows"), self.spare_rows)
        for symbol in program.elf.symbols:
            if (
                symbol.size >= _LARGE_VARIABLE
                and symbol.type == STT_OBJECT
                and "__inspector" not in symbol.name
            ):
                memory.prefer_huge_pages(self.bias + symbol.address, symbol.size)

    @cached_property
    def user_code(self) -> range:
        return self.user_section("text")

    @cached_property
    def unprobed_code(self) -> range:
        """The user's object files."""
        return range(self.symbol("__inspector_text_unprobed"), self.user_code.stop)

    def frame_bytes(self, function: int, opcode: bytes, origin: int, scale: int) -> int | None:
        """From the `function_record`, whose address its probe loads. Code without probes has none.

        That instruction is `opcode` and a distance in units of `scale`, from `origin` bytes past its start.
        """
        offset = self.memory.peek(function, _PROBE_BYTES).find(opcode)
        if offset < 0 or function >= self.unprobed_code.start:
            return None
        record = function + offset + origin + scale * self.memory.read(function + offset + len(opcode), 4)
        return self.memory.read(record, 4) if record in self.user_code else None

    def symbol(self, name: str) -> int:
        return self.bias + self.program.symbols[name].address

    def word_at(self, symbol: str) -> int:
        return self.memory.word(self.symbol(symbol))

    def user_section(self, name: str) -> range:
        """The part of text, data or bss that came from the user's files."""
        return range(self.symbol(f"__inspector_{name}_begin"), self.symbol(f"__inspector_{name}_end"))

    def decoder(self, signature: str) -> Callable[[memoryview, int], tuple[Any, ...]]:
        """Reads a trap's arguments, given `memory.space` and the context."""
        fields = _ARGUMENT_FIELDS[self.memory.byte_order]
        return self.memory.layout("".join(fields[letter] for letter in signature)).unpack_from

    def new_context(self, stack_limit: int, enforced: bool) -> int:
        """The stub traps once when an `enforced` limit is passed, and always at the end of the reserve."""
        if len(self._regions) >= MOST_LIVE_THREADS:
            raise InputError(
                f"the program asks for more than {MOST_LIVE_THREADS:,} threads at once, which is the limit"
            )
        memory = self.memory
        rows_at = whole_pages(layout.THREAD_BYTES + PAGE)
        frames_at = rows_at + whole_pages(STACK_ROW.itemsize * layout.ROW_CAPACITY)
        reserve = _stack_reserve(len(self._regions))
        most_frames = (stack_limit + reserve + _GUARD) // 8  # so that the probes need not count them
        # The scheduler's steps get as much. A nested call of the guest takes less of those.
        stub_stack_bytes = min(whole_pages(stack_limit + reserve >> 1), _STUB_STACK)
        steps_at = frames_at + whole_pages(memory.layout(layout.FRAME_FIELDS).size * most_frames) + self.skew
        stub_stack_at = steps_at + stub_stack_bytes
        guard_at = stub_stack_at + stub_stack_bytes
        size = guard_at + _GUARD + reserve + whole_pages(stack_limit) + 2 * PAGE + self.skew
        quarantine = self._quarantine[size]
        is_due = len(quarantine) > min(_QUARANTINED_CONTEXTS, address_space() // 32 // size)
        start = quarantine.popleft() if is_due else memory.reserve(size)
        memory.keep_pages_small(start, size)
        self._guard(start + guard_at, _GUARD)
        # Threads at one offset in their pages would share a few cache sets.
        stagger = self._context_count * 320 % PAGE
        self._context_count += 1
        context, top = start + stagger, start + size - PAGE - stagger
        self._regions[context] = start, size
        floor = top - stack_limit if enforced else top - stack_limit - reserve
        stub_stack = start + stub_stack_at + _STUB_STACK_MARGIN, start + guard_at - stagger
        fields = top, top, floor, top, 0, 0, start + frames_at, start + rows_at, *stub_stack
        memory.store(memory.layout("10Q"), context + Thread.STACK_POINTER, *fields)
        memory.store(memory.layout("QQ"), start + frames_at, 2**64 - 1, top)
        self._adopt(context)
        return context

    def retire(self, context: int) -> None:
        self._release(context)
        start, size = self._regions.pop(context)
        self.memory.clear_pages(start, size)
        self._quarantine[size].append(start)

    def field(self, context: int, field: Thread) -> int:
        return self.memory.word(context + field)

    def tls_bounds(self, context: int) -> list[tuple[int, int]]:
        block, errno = self.field(context, Thread.TLS_BLOCK), self.field(context, Thread.ERRNO_ADDRESS)
        return [(block, block + self.program.tls_bytes), (errno, errno + 4)]

    def room_for_steps(self, context: int) -> int:
        """An address of this process, for the scheduler's own stack of the thread."""
        bottom = self.field(context, Thread.STUB_STACK_FLOOR) - _STUB_STACK_MARGIN
        return self.memory.origin + bottom - (self.field(context, Thread.STUB_STACK_TOP) - bottom)

    def stack_pointer(self, context: int) -> int:
        return self.field(context, Thread.STACK_POINTER)

    def is_heap_or_stack(self, address: int) -> bool:
        """False for the program's image, and for the memory of the engine and the stub."""
        for context, (start, size) in self._regions.items():
            if start <= address < start + size:
                return address >= self.reserve_floor(context)
        return self._is_allocated(address)

    def preempted_state(self, context: int) -> tuple[memoryview, int]:
        """The saved registers, and how many calls the thread has made to the runtime."""
        registers, size, calls = self.memory.array(context, "u8", 3).tolist()
        return self.memory.view(registers, size), calls

    def frames(self, context: int, most: int) -> list[Frame]:
        """Innermost first."""
        frame, start = self.memory.layout(layout.FRAME_FIELDS), self.field(context, Thread.FRAMES)
        levels = range(self.field(context, Thread.LEVEL), 0, -1)[:most]
        return [Frame(*self.memory.load(frame, start + level * frame.size)) for level in levels]

    def returns_to_runtime(self) -> range:
        """Holds the return address of any function that the runtime has called."""
        return range(self.symbol("__inspector_invoke") + 1, self.symbol("__inspector_invoked") + 1)

    def frame_address(self, frame: Frame) -> int:
        """What `__builtin_frame_address` gives in it."""
        return frame.low

    def frame_sites(self, context: int) -> NDArray[Any]:
        """The site of every frame, outermost first."""
        level, start = self.field(context, Thread.LEVEL), self.field(context, Thread.FRAMES)
        fields = self.memory.layout(layout.FRAME_FIELDS).size // 4
        return self.memory.array(start, "u4", fields * (level + 1)).reshape(-1, fields)[1:, 4]

    def take_rows(self, context: int) -> bytes:
        """The STACK_ROW rows that the thread has written since the last call."""
        count = self.field(context, Thread.ROW_COUNT)
        if not count:
            return b""
        self.memory.write(context + Thread.ROW_COUNT, 0)
        rows = self.memory.view(self.field(context, Thread.ROWS), count * STACK_ROW.itemsize)
        return (
            np.frombuffer(rows, STACK_ROW.newbyteorder(self.memory.byte_order))
            .astype(STACK_ROW, copy=False)
            .tobytes()
        )

    def reserve_floor(self, context: int) -> int:
        """The lowest address that the thread's stack may ever reach."""
        return whole_pages(self.field(context, Thread.STUB_STACK_TOP)) + _GUARD

    def stack_peak(self, context: int, thorough: bool) -> int:
        """What the probes saw; if `thorough`, also what code without probes left on the stack."""
        lowest = self.field(context, Thread.LOWEST)
        if thorough and lowest > (floor := self.reserve_floor(context)):
            lowest = self.memory.lowest_written(floor, lowest)
        return self.field(context, Thread.STACK_TOP) - lowest

    def new_site(self, tagged_address: int) -> int:
        site = self.site_count()
        self.site_addresses[site] = tagged_address
        self.memory.write(self.control + Control.SITE_COUNT, site + 1)
        return site

    def site_count(self) -> int:
        return self.memory.word(self.control + Control.SITE_COUNT)

    def runtime_crossings(self) -> dict[int, str | None]:
        """By return address, the entry that the user's code has called there.

        None stands one byte into each function that the runtime has called.
        """
        offsets = np.flatnonzero(self._crossings >= layout.CALLED_BY_RUNTIME)
        names = [*[None] * layout.FIRST_ENTRY, *self.program.entries]
        return {self.user_code.start + offset: names[self._crossings[offset]] for offset in offsets.tolist()}

    def libraries(self) -> Iterable[tuple[Path, int]]:
        """The shared libraries that are loaded now, each with its bias."""
        return ()

    def library_function(self, name: str) -> int:
        """Its address in the first of the linked libraries that has it, or 0."""
        return 0

    def counted_calls(self) -> Collection[tuple[int, int, int]]:
        """Caller's address, callee's address and count, as mcount and the entry hook saw them."""
        count = self.word_at("__inspector_arc_count")
        arcs = self.memory.array(self.symbol("__inspector_arcs"), "u8", 3 * count).reshape(count, 3)
        return [tuple(arc) for arc in arcs.tolist()]

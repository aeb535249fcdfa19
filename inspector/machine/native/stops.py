"""The engine's side of resources/guest/stops.c."""

import ctypes
import mmap
import os
import signal
import struct
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import compress

import numpy as np

from inspector.machine.base import Frame
from inspector.machine.memory import PAGE, libc, whole_pages
from inspector.machine.native.machine import NativeMachine
from inspector.machine.native.system_calls import Dispatch
from inspector.machine.stops import Cause, Place, Stops
from inspector.model.errors import InputError

_BREAK = 0xCC
_COUNTERS, _RANGES = 4, 4096
_MAPPINGS = 0x1000 << 32  # Linux puts nothing here by itself
_MAP_NORESERVE = 0x4000
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT, signal.SIGTRAP)
_RBP, _RSP, _XMM = 6, 7, range(17, 33)
# The registers in the order in which each has saved them.
_BY_LINUX = (8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7)
_BY_PREEMPTION = (11, 10, 9, 8, 5, 4, 1, 2, 0, 15, 14, 13, 12, 6, 3)
_BY_TRAP = (7, 7, 15, 14, 13, 12, 6, 3)
_GENERAL_AT, _FLOATING_AT, _XMM_AT = 40, 224, 160  # in `ucontext_t`, and in what xsave writes
_PERF_EVENT_OPEN, _PERF_BREAKPOINT, _ON_WRITE = 298, 5, 2
_PERF_FLAGS = 1 << 5 | 1 << 6 | 1 << 36 | 1 << 37  # exclude_kernel, exclude_hv, remove_on_exec, sigtrap
_PERF_ATTRIBUTES = struct.Struct("II8xQ16xQ4xIQQ56x")
_Callback = ctypes.CFUNCTYPE(ctypes.c_long)


class _Shared(ctypes.Structure):
    _fields_ = (
        ("report", _Callback),
        *((name, ctypes.c_long) for name in ("cause", "context", "original", "counter_count")),
        *((name, ctypes.c_long * _COUNTERS) for name in ("counters", "counts")),
        ("range_count", ctypes.c_long),
        ("ranges", ctypes.c_long * (2 * _RANGES)),
        ("is_written", ctypes.c_bool * _RANGES),
    )


class NativeStops(Stops):
    sources = ("stops.c",)
    stack_pointer = _RSP
    _machine: NativeMachine

    def __init__(self, machine: NativeMachine, on_stop: Callable[[Cause], None]) -> None:
        super().__init__(machine, on_stop)
        self._guest = guest = machine.guest
        self._code = machine.memory.array(machine.user_code.start, "u1", len(machine.user_code))
        self._original, self._offsets = self._code.copy(), np.zeros(0, np.int64)
        self._owners: list[range] = []  # of each counter or protected range
        self._shared = shared = _Shared.in_dll(guest, "__inspector_stops")
        shared.report = self._callback = _Callback(self._report)
        shared.original = self._original.ctypes.data
        self._ticks = ctypes.c_long.from_address(machine.symbol("__inspector_ticks"))
        self._dispatch = dispatch = Dispatch.in_dll(guest, "__inspector_dispatch")
        dispatch.next_mapping, dispatch.kept_signals = _MAPPINGS, sum(1 << number for number in _FAULTS)
        machine.memory.map = self._map
        guest["__inspector_attach_stops"]()

    def _report(self) -> int:
        self._on_stop(Cause.WRITE if self._shared.cause else Cause.BREAKPOINT)
        return 0

    def _map(self, size: int) -> int:
        """Like the guest's own mappings, at addresses that do not depend on what the debugger allocates."""
        function, flags = libc["mmap"], mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
        function.restype, rights = ctypes.c_long, mmap.PROT_READ | mmap.PROT_WRITE
        wanted = ctypes.c_long(self._dispatch.next_mapping)
        if (address := function(wanted, ctypes.c_size_t(size), rights, flags, -1, ctypes.c_long())) < 0:
            raise InputError(f"the system refused {size >> 20} MiB of address space for the replay")
        self._dispatch.next_mapping += whole_pages(size) + PAGE
        self._guest["__inspector_protect_watched"](True)
        return int(address)

    def break_at(self, addresses: Collection[int]) -> None:
        self._code[self._offsets] = self._original[self._offsets]
        self._offsets = np.fromiter(addresses, np.int64, len(addresses)) - self._machine.user_code.start
        self._code[self._offsets] = _BREAK

    def _watch(self, ranges: Sequence[range]) -> None:
        if len(ranges) > _RANGES:
            raise InputError(f"more than {_RANGES:,} pieces of memory would have to be watched")
        shared, protect = self._shared, self._guest["__inspector_protect_watched"]
        protect(False)
        self._close_counters()
        shared.range_count, shared.counts[:] = 0, [0] * _COUNTERS
        self._take_written()
        self._owners = []
        if not self._open_counters(ranges):
            self._close_counters()
            shared.ranges[: 2 * len(ranges)] = [end for each in ranges for end in (each.start, each.stop)]
            shared.range_count, self._owners = len(ranges), [*ranges]
            protect(True)

    def _open_counters(self, ranges: Sequence[range]) -> bool:
        """False if the debug registers are too few, or the system keeps them from its users."""
        shared = self._shared
        for owner, start, size in _aligned_parts(ranges):
            fields = _PERF_BREAKPOINT, _PERF_ATTRIBUTES.size, 1, _PERF_FLAGS, _ON_WRITE, start, size
            if (
                shared.counter_count == _COUNTERS
                or (counter := _open_counter(_PERF_ATTRIBUTES.pack(*fields))) < 0
            ):
                return False
            shared.counters[shared.counter_count] = counter
            shared.counter_count += 1
            self._owners.append(owner)
        return True

    def _take_written(self) -> set[range]:
        count, marks = len(self._owners), self._shared.is_written
        written, marks[:count] = {*compress(self._owners, marks[:count])}, [False] * count
        return written

    def _close_counters(self) -> None:
        for counter in self._shared.counters[: self._shared.counter_count]:
            os.close(counter)
        self._shared.counter_count = 0

    def running(self) -> Place:
        place = self._saved_by_linux(self._shared.context + _GENERAL_AT)
        return place._replace(
            registers=place.registers | self._vectors(self._memory.word(self._shared.context + _FLOATING_AT))
        )

    def after_fork(self) -> None:
        self._machine.enter_snapshot()
        self._guest["__inspector_begin_dispatch"]()

    def guess_registers(self, frame: Frame) -> dict[int, int]:
        return {_RSP: frame.low, _RBP: frame.entry - 8}

    def _ticks_left(self) -> int:
        return self._ticks.value

    def _set_ticks_left(self, ticks: int) -> None:
        self._ticks.value = ticks

    def _at_signal(self) -> Place:
        return self._saved_by_linux(self._machine.symbol("__inspector_last_registers"))

    def _preempted(self, saved: int, size: int) -> dict[int, int]:
        return self._words(_BY_PREEMPTION, saved + size - 8 * len(_BY_PREEMPTION)) | self._vectors(saved)

    def _in_runtime(self, stub_sp: int) -> Place:
        registers = self._words(_BY_TRAP, stub_sp - 8 * len(_BY_TRAP))
        registers[_RSP] += 8
        return Place(self._memory.word(registers[_RSP] - 8), registers, True)

    def _outer_stub_sp(self, stub_sp: int) -> int:
        return self._memory.word(stub_sp)

    def _saved_by_linux(self, address: int) -> Place:
        return Place(self._memory.word(address + 8 * len(_BY_LINUX)), self._words(_BY_LINUX, address), False)

    def _words(self, numbers: tuple[int, ...], address: int) -> dict[int, int]:
        values = self._memory.load(self._memory.layout(f"{len(numbers)}Q"), address)
        return dict(zip(numbers, values, strict=True))

    def _vectors(self, saved: int) -> dict[int, int]:
        values = self._memory.load(self._memory.layout("16s" * len(_XMM)), saved + _XMM_AT)
        return {number: int.from_bytes(value, "little") for number, value in zip(_XMM, values, strict=True)}


def _aligned_parts(ranges: Sequence[range]) -> Iterator[tuple[range, int, int]]:
    for each in ranges:
        start = each.start
        while start < each.stop:
            size = next(size for size in (8, 4, 2, 1) if start % size == 0 and start + size <= each.stop)
            yield each, start, size
            start += size


def _open_counter(attributes: bytes) -> int:
    return int(libc.syscall(_PERF_EVENT_OPEN, attributes, 0, -1, -1, ctypes.c_long()))

"""The guest is a shared object in this process, and each of its threads a stack to switch to."""

import ctypes
import mmap
import os
import re
import signal
from collections.abc import Callable, Iterator
from pathlib import Path

from inspector.machine.base import ARITHMETIC_EXCEPTION, Frame, Machine, SignalInfo
from inspector.machine.descriptors import RESERVED, set_aside
from inspector.machine.journal import Journal
from inspector.machine.layout import Control
from inspector.machine.linking import MPI_NAME, Program, Target
from inspector.machine.memory import PAGE, Memory, libc, map_pages
from inspector.machine.native.dialect import X86
from inspector.machine.native.namespace import libraries_of, load_in_namespace, loader_lock
from inspector.machine.native.system_calls import Dispatcher
from inspector.model.errors import InputError
from inspector.processes.children import STOP_SIGNAL
from inspector.toolchain.link import link_shared
from inspector.toolchain.targets import HOST_TRIPLE

_ADDRESS_SPACE = 1 << 47
_SPIN_TIMER_SECONDS = 0.001
_SEARCHED_WORDS = 64
_CALL_OPCODE = 0xE8
_SIGNALS = {
    signal.SIGSEGV: "segmentation fault",
    signal.SIGBUS: "bus error",
    signal.SIGFPE: ARITHMETIC_EXCEPTION,
    signal.SIGILL: "illegal instruction",
    signal.SIGABRT: "aborted",
    signal.SIGTRAP: "trap instruction",
}


class NativeMemory(Memory):
    def __init__(self) -> None:
        super().__init__(memoryview((ctypes.c_char * _ADDRESS_SPACE).from_address(0)).cast("B"), "<", 0)
        self._mappings: list[mmap.mmap] = []
        self.map: Callable[[int], int] = self._map_anywhere
        self.open_own()

    def open_own(self) -> None:
        self._own_memory = set_aside(os.open("/proc/self/mem", os.O_RDONLY))

    def reserve(self, size: int) -> int:
        """Behind a guard page, in case the guest overruns a block that lies below."""
        _protect(address := self.map(PAGE + size), PAGE)
        return address + PAGE

    def _map_anywhere(self, size: int) -> int:
        pages, address = map_pages(size)
        self._mappings.append(pages)
        return address

    def peek(self, address: int, size: int) -> bytes:
        try:
            return os.pread(self._own_memory, size, address)
        except (OSError, OverflowError):
            return b""


class NativeMachine(Machine):
    target = Target(
        HOST_TRIPLE,
        X86(),
        ("native.c", "native_switch.s", "futex.c", "descriptors.c", "system_calls.c", "tool_libraries.c"),
        "movl ${number}, %r11d\njmp __inspector_trap",
        link_shared,
        on_demand={
            "processes.c": re.compile(r"v?fork|daemon|f?exec[lv]p?e?|popen|posix_spawnp?|sem_open"),
            "mpi.c": MPI_NAME,
            "python_lock.c": re.compile(
                r"PyGILState_(Ensure|Release)|PyEval_(Restore|Acquire|Save|Release)Thread|PyThreadState_DeleteCurrent"
            ),
        },
        stub_flags=("-mgeneral-regs-only",),  # probes save no vector register
    )
    dense_rows = 24_000_000
    register_arguments = 6
    stack_arguments_at = 8
    general_registers = slice(-120, None)
    callee_saved = (slice(-48, None),)
    memory: NativeMemory

    def __init__(self) -> None:
        super().__init__()
        self.memory = NativeMemory()
        self._without_lender: set[int] = set()  # a fork copies no other thread

    def _load(self, program: Program) -> None:
        self.guest = self._open(program)
        reserved = (ctypes.c_uint * 2).in_dll(self.guest, "__inspector_reserved_descriptors")
        reserved[:] = [RESERVED.start, RESERVED.stop]
        self._engine_memory = _mapped_ranges()
        self.native_turn = ctypes.addressof(ctypes.c_char.in_dll(self.guest, "__inspector_resume"))
        self.bias = self.native_turn - program.symbols["__inspector_resume"].address
        self.guest["__inspector_attach"](STOP_SIGNAL, loader_lock())
        self._start_timer()

    def _open(self, program: Program) -> ctypes.CDLL:
        return load_in_namespace(program.path)

    def _start_timer(self) -> None:
        if self.program.has_unprobed_code:
            signal.setitimer(signal.ITIMER_VIRTUAL, _SPIN_TIMER_SECONDS, _SPIN_TIMER_SECONDS)

    def attach_journal(self, journal: Journal) -> None:
        self._dispatcher = Dispatcher(self.guest, journal)

    def _adopt(self, context: int) -> None:
        if error := self.guest["__inspector_adopt"](ctypes.c_void_p(context)):
            raise InputError(f"the system refused one more thread ({os.strerror(error)})")

    def _release(self, context: int) -> None:
        if context in self._without_lender:
            self._without_lender.remove(context)
        else:
            self.guest["__inspector_release"](ctypes.c_void_p(context))

    def enter_child(self, context: int) -> None:
        self._without_lender = {context}
        self.memory.open_own()

    def enter_snapshot(self) -> None:
        """After a fork of which the guest knows nothing."""
        self._without_lender = {*self._regions}
        self.memory.open_own()
        self._start_timer()

    def _guard(self, address: int, size: int) -> None:
        _protect(address, size)

    def libraries(self) -> Iterator[tuple[Path, int]]:
        return libraries_of(self.guest)

    def library_function(self, name: str) -> int:
        return ctypes.cast(getattr(self.guest, name, 0), ctypes.c_void_p).value or 0

    def _is_allocated(self, address: int) -> bool:
        return not any(address in mapping for mapping in self._engine_memory)

    def signal_info(self) -> SignalInfo:
        number = self.memory.word(self.control + Control.SIGNAL)
        touched = number in (signal.SIGSEGV, signal.SIGBUS)
        address = self.memory.word(self.control + Control.FAULT_ADDRESS) if touched else None
        return SignalInfo(number, _SIGNALS.get(signal.Signals(number), ""), address)

    def frame_registers(self, function: int, probe_frame: int) -> tuple[dict[int, int], int | None]:
        rbp, rsp, size = 6, 7, self.frame_bytes(function, b"\x48\x8d\x0d", 7, 1)  # leaq to %rcx
        bottom = probe_frame + 16  # above the probe's saved rbp and return address
        return (
            ({rsp: bottom}, None)
            if size is None
            else ({rsp: bottom, rbp: bottom + size - 8}, bottom + size + 8)
        )

    def frame_address(self, frame: Frame) -> int:
        return frame.entry - 8

    def library_return_address(self, context: int, frame: Frame) -> int:
        """It lies just below the frame, or below whatever was pushed since."""
        bottom = max(self.stack_pointer(context), frame.low - 8 * _SEARCHED_WORDS)
        for slot in range(frame.low - 8, bottom - 8, -8):
            address = int.from_bytes(self.memory.peek(slot, 8), "little")
            if address - 6 in self.user_code and self._follows_call(address):
                return address
        return 0

    def _follows_call(self, address: int) -> bool:
        code = self.memory.peek(address - 7, 7)
        # An indirect call is 0xFF with 2 in its ModRM byte's middle bits, then up to five bytes.
        return code[2] == _CALL_OPCODE or any(
            code[at] == 0xFF and code[at + 1] >> 3 & 7 == 2 for at in range(6)
        )


def _protect(address: int, size: int) -> None:
    libc.mprotect(ctypes.c_void_p(address), ctypes.c_size_t(size), 0)


def _mapped_ranges() -> list[range]:
    spans = (line.split()[0].split(b"-") for line in Path("/proc/self/maps").read_bytes().splitlines())
    return [range(int(start, 16), int(end, 16)) for start, end in spans]

"""The engine as the runtime and the detector see it: `machine.guest.Host`."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from signal import SIGABRT

from inspector.elf.dwarf.debug_info import DebugInfo
from inspector.elf.thread_locals import linked_libraries, thread_local_bytes
from inspector.engine.failures import crash_finding
from inspector.engine.recorder import Recorder
from inspector.engine.scheduler import Scheduler
from inspector.engine.symbolizer import Symbolizer
from inspector.machine.base import Machine
from inspector.machine.guest import Call, GuestThread, Routine, ToolHost
from inspector.machine.layout import Control, Thread
from inspector.machine.memory import PAGE
from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.model.verdict import Gap
from inspector.openmp.stack_sizes import initial_stack_size
from inspector.trace.events import ThreadType
from inspector.trace.records import Ending, Outcome, ThreadInfo


class GuestHost:
    def __init__(
        self,
        machine: Machine,
        scheduler: Scheduler,
        symbolizer: Symbolizer,
        recorder: Recorder,
        tools: ToolHost,
        command: Sequence[str],
        enforce_stack_limits: bool,
    ) -> None:
        self._machine = machine
        self._scheduler = scheduler
        self._symbolizer = symbolizer
        self._recorder = recorder
        self._command = command
        self._enforce_stack_limits = enforce_stack_limits
        self.outcome: Outcome | None = None
        self.at_breakpoint = self._is_one_of_several = self._shares_memory = False
        self.claims_spin: Callable[[int], bool] = lambda since: False
        self.original_of: Callable[[int], int] = lambda address: address

        self.memory, self.tools = machine.memory, tools
        self.main_stack_size = initial_stack_size()
        self.end_thread = scheduler.end
        self.frames_at = symbolizer.frames_at
        self.site_of = symbolizer.site_of
        self.symbol_at = symbolizer.symbol_at

    @property
    def runtime_address(self) -> int:
        return self._symbolizer.runtime_address

    @property
    def bias(self) -> int:
        return self._machine.bias

    @property
    def debug_info(self) -> DebugInfo:
        return self._symbolizer.debug_info

    def frame_registers(self, address: int, probe_frame: int) -> tuple[dict[int, int], int | None]:
        symbol = self.symbol_at(address)
        return self._machine.frame_registers(address - symbol[1], probe_frame) if symbol else ({}, None)

    def start_thread(
        self, thread: GuestThread, thread_type: ThreadType, stack_size: int, routine: Routine
    ) -> None:
        if thread_type is ThreadType.INITIAL:
            self.note_fact("static_tls_bytes", str(self._thread_local_bytes))
        room = max(0, stack_size - self.tls_on_stack(thread_type))
        self._scheduler.add(thread, self._machine.new_context(room, self._enforce_stack_limits), routine)
        self._recorder.add_thread(ThreadInfo(thread.id, f"Thread {thread.id}", thread_type, stack_size))

    def tls_on_stack(self, thread_type: ThreadType) -> int:
        """The C library carves a new thread's static TLS out of its stack."""
        return 0 if thread_type is ThreadType.INITIAL else self._thread_local_bytes

    @cached_property
    def _thread_local_bytes(self) -> int:
        """The few bytes of the system's own libraries belong to the allowance for starting a thread."""
        guest = self._machine.program.elf
        libraries = [each for each in linked_libraries(guest) if thread_local_bytes([each]) > PAGE // 4]
        return thread_local_bytes([guest, *libraries])

    def main_call(self) -> Call:
        return self.stub_call("__inspector_start", len(self._command), self.memory.strings(self._command))

    def stub_call(self, symbol: str, *arguments: int) -> Call:
        return Call(self._machine.symbol(symbol), arguments)

    def finish(self, outcome: Outcome) -> None:
        if not self.memory.word(self._machine.control + Control.DENSE_ROWS):
            self.note_fact("thinned_stack_rows", "true")
        self.outcome = self.outcome or outcome
        self._scheduler.needs_attention = True

    def die(self, signal: int) -> None:
        """With the exit code that a shell gives for that signal."""
        self.finish(Outcome(Ending.CRASHED, 128 + signal))

    def exit(self, status: int) -> None:
        self.finish(Outcome(Ending.EXITED, status & 0xFF))

    def stop(self) -> None:
        self.finish(Outcome(Ending.STOPPED))

    def write(self, stream: int, text: str) -> None:
        with suppress(OSError):  # the program may have closed it
            os.write(stream, text.encode())

    def has_relatives(self) -> bool:
        return self._is_one_of_several or self.shares_memory()

    def shares_memory(self) -> bool:
        """Any child may."""
        with suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return True
        return self._shares_memory

    def note_relatives(self, share_memory: bool) -> None:
        self._is_one_of_several = True
        self._shares_memory |= share_memory

    def idle(self, seconds: float) -> None:
        time.sleep(seconds)
        self._scheduler.until_housekeeping = 0  # so that findings are sent, and Stop is heard

    def hang(self) -> None:
        self.finish(Outcome(Ending.HUNG))

    def note_gap(self, gap: Gap) -> None:
        self._recorder.batch.gaps.append(gap)

    def set_errno(self, thread: GuestThread, number: int) -> None:
        self.memory.write(self._machine.field(thread.context, Thread.ERRNO_ADDRESS), number, 4)

    def pause(self) -> None:
        self.at_breakpoint = self._scheduler.needs_attention = True

    def crash(self, thread: GuestThread, message: str) -> None:
        self.report(crash_finding(thread, message, self.call_stack(thread)))
        self.die(SIGABRT)

    def stack_bounds(self, thread: GuestThread) -> tuple[int, int]:
        machine, context = self._machine, thread.context
        return machine.reserve_floor(context), machine.field(context, Thread.STACK_TOP)

    def tls_bounds(self, thread: GuestThread) -> Sequence[tuple[int, int]]:
        return self._machine.tls_bounds(thread.context)

    def call_stack(self, thread: GuestThread) -> tuple[Location, ...]:
        stack = self._symbolizer.call_stack(thread, thread.return_address)
        return stack or self.frames_at(thread.return_address)

    def locate(self, address: int) -> Location:
        return self.frames_at(address)[0]

    def address_of(self, symbol: str) -> int | None:
        return self._machine.symbol(symbol) if symbol in self._machine.program.symbols else None

    def name_mutex(self, mutex: int, name: str) -> None:
        self._recorder.batch.mutex_names[mutex] = name

    def note_fact(self, name: str, value: str) -> None:
        self._recorder.batch.facts[name] = value

    def report(self, finding: Finding) -> None:
        self._recorder.batch.findings.append(finding)

    def withdraw(self, finding: Finding) -> None:
        batch = self._recorder.batch
        if finding in batch.findings:
            batch.findings.remove(finding)
        else:
            batch.withdrawn.append(finding)

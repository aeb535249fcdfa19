"""The guest is a static executable under Unicorn. The stub switches its threads, as it does natively."""

import os
import signal
from collections.abc import Callable, Iterator
from types import FrameType

from unicorn import UC_HOOK_INTR, UC_PROT_EXEC, UC_PROT_READ, UC_PROT_WRITE
from unicorn import s390x_const as registers
from unicorn.unicorn import Uc, UcContext, UcError

from inspector.elf.file import SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, STT_FUNC
from inspector.machine.base import Frame, Machine, SignalInfo
from inspector.machine.journal import Journal
from inspector.machine.layout import Control, Thread
from inspector.machine.linking import Program, Target
from inspector.machine.memory import PAGE, whole_pages
from inspector.machine.s390x.cpu import forget_translations, new_cpu
from inspector.machine.s390x.dialect import SystemZ, drop_return_probes, preemption_distance
from inspector.machine.s390x.exceptions import explain_exception
from inspector.machine.s390x.hooks import BlockCounter, FlatMemory
from inspector.machine.s390x.later import trampolines
from inspector.machine.s390x.memory import HEAP, EmulatedMemory
from inspector.machine.s390x.repairs import Repairs
from inspector.machine.s390x.stop_checks import Stoppable, make_stoppable
from inspector.machine.s390x.syscalls import Killed, SystemCalls, Unserved
from inspector.model.errors import InputError
from inspector.processes.children import STOP_SIGNAL
from inspector.toolchain.link import link_static
from inspector.toolchain.targets import S390X_TRIPLE

_PC, _R1, _R2, _R14, _R15 = (
    getattr(registers, f"UC_S390X_REG_{name}") for name in ("PC", "R1", "R2", "R14", "R15")
)
_TICKS = registers.UC_S390X_REG_A3
_SUPERVISOR_CALL = 2  # Unicorn's number for the interrupt
_SVC_BYTES = 2
_STARTUP_STACK = 1 << 20
_SAVED_R14 = 112
_AT_PHDR, _AT_PHENT, _AT_PHNUM, _AT_PAGESZ, _AT_RANDOM = 3, 4, 5, 6, 25
_IMAGE_BASE = 0x1000000
_KEPT_SYMBOLS = (
    "start",
    "call_exit",
    "destroy_thread_locals",
    "arcs",
    "arc_count",
    "lost_calls",
    "preempt_unprobed",
    "abandon",
)


class S390xMachine(Machine):
    memory: EmulatedMemory
    target = Target(
        S390X_TRIPLE,
        SystemZ(),
        ("s390x.c", "s390x_quad.c", "s390x_switch.s"),
        "lghi %r1, {number}\njg __inspector_trap",
        link_static,
        stub_flags=("-msoft-float", "-fno-pic"),  # probes save no floating-point register
        link_flags=(
            "--wrap=exit",
            "--wrap=__libc_start_main",
            *(f"--undefined=__inspector_{name}" for name in _KEPT_SYMBOLS),
            "--undefined=ompt_start_tool",  # only the engine calls it
        ),
    )
    dense_rows = 500_000  # a row costs far more under emulation
    skew = 6 * PAGE  # pages that lie a multiple of 1 MiB apart evict each other from Unicorn's TLB
    register_arguments = 5
    stack_arguments_at = 160
    general_registers = slice(120)
    callee_saved = (slice(48, 112), *(slice(120 + 16 * number, 128 + 16 * number) for number in range(8, 16)))
    bias = 0

    def __init__(self) -> None:
        super().__init__()
        self.memory = EmulatedMemory()
        self._system_calls = SystemCalls(self.memory)
        self._signal_info: SignalInfo | None = None
        self._records_returns = True
        self._interrupted: dict[int, UcContext] = {}
        # For a debugger. The first says whether it halted the CPU, which then goes on.
        self.on_halt: Callable[[], bool] = lambda: False
        self.after_engine: Callable[[], None] = lambda: None

    def _load(self, program: Program) -> None:
        self.cpu = cpu = new_cpu()
        make_stoppable(cpu, Stoppable.BETWEEN_BLOCKS if program.has_unprobed_code else Stoppable.AT_TRAPS)
        self._map_image(program)
        cpu.hook_add(UC_HOOK_INTR, self._on_interrupt)
        self._engine_point = self.symbol("__inspector_engine_point")
        self._restore_point = self.symbol("__inspector_restore_point")
        signal.signal(STOP_SIGNAL, self._on_stop)
        self._in_system_call = False
        cpu.reg_write(_R15, self._startup_stack(program))
        self._run_stub(program.elf.entry)
        self.take_turn = self._take_turn
        if program.has_unprobed_code:
            self._counter = BlockCounter(cpu, self.unprobed_code)
            self.take_turn = self._take_counted_turn

    def _map_image(self, program: Program) -> None:
        elf, memory = program.elf, self.memory
        memory.view(_IMAGE_BASE, PAGE)[:] = elf.data[:PAGE].ljust(
            PAGE, b"\0"
        )  # musl reads the program headers
        sections = [section for section in elf.sections if section.flags & SHF_ALLOC]
        for section in sections:
            contents = elf.contents(section)
            memory.view(section.address, len(contents))[:] = contents
        functions = {
            range(s.address, s.address + s.size) for s in elf.symbols if s.type == STT_FUNC and s.section
        }
        self._repairs = Repairs(memory.space, functions)
        self._trampolines = trampolines.Trampolines(memory.space, self._repairs.expandable)
        code_end = max(
            section.address + section.size for section in sections if section.flags & SHF_EXECINSTR
        )
        writable = whole_pages(code_end)
        end = (max(section.address + section.size for section in sections) + PAGE) // PAGE * PAGE
        if end > HEAP.start:
            raise InputError(
                "the program's static data is too large for the s390x machine; raise `ulimit -v`"
            )
        data = UC_PROT_READ | UC_PROT_WRITE
        rights = {
            **({trampolines.AREA: UC_PROT_EXEC} if self._trampolines.are_used else {}),
            range(_IMAGE_BASE, writable): UC_PROT_READ | UC_PROT_EXEC,
            range(writable, end): data,
            HEAP: data,
        }
        self._flat_memory = FlatMemory(self.cpu, memory.origin, rights)

    def _startup_stack(self, program: Program) -> int:
        """What the kernel leaves for `_start`. The program gets its real arguments later."""
        memory = self.memory
        environment = [f"{name}={value}" for name, value in os.environ.items()]
        variables = memory.array(memory.strings(environment), "u8", len(environment) + 1).tolist()
        headers, header_size, header_count = memory.layout("32xQ14xHH").unpack_from(program.elf.data)
        auxiliary = {_AT_PHDR: _IMAGE_BASE + headers, _AT_PHENT: header_size, _AT_PHNUM: header_count}
        auxiliary |= {_AT_PAGESZ: PAGE, _AT_RANDOM: memory.allocate(16), 0: 0}
        words = [1, memory.allocate(1), 0, *variables, *(word for pair in auxiliary.items() for word in pair)]
        stack = memory.reserve(_STARTUP_STACK + 8 * len(words)) + _STARTUP_STACK
        memory.store(memory.layout(f"{len(words)}Q"), stack, *words)
        return stack

    def _run_stub(self, start: int) -> None:
        self._emulate(start)
        if self._signal_info:
            raise InputError(f"the s390x C library did not start: {self._signal_info.description}")

    def attach_journal(self, journal: Journal) -> None:
        self._system_calls.journal = journal

    def _adopt(self, context: int) -> None:
        self.memory.write(self.symbol("__inspector_newcomer"), context)
        self._run_stub(self._engine_point + _SVC_BYTES)
        alignment = max((s.alignment for s in self.program.elf.sections if s.flags & SHF_TLS), default=1)
        block = self.field(context, Thread.TLS_BLOCK) - self.program.tls_bytes
        self.memory.write(context + Thread.TLS_BLOCK, block // alignment * alignment)

    def _release(self, context: int) -> None:
        """The thread's storage is only address space and a page or two."""

    def _guard(self, address: int, size: int) -> None:
        """Unicorn slows down with each region. The probes check the stack pointer instead."""

    def _is_allocated(self, address: int) -> bool:
        return address in HEAP

    def _take_turn(self) -> None:
        self._flat_memory.grow_tlb_if_crowded()
        if self._records_returns and not self.memory.word(self.control + Control.DENSE_ROWS):
            self._records_returns = False
            drop_return_probes(self.memory.space[self.user_code.start : self.user_code.stop])
            forget_translations(self.cpu)
        self._emulate(self._engine_point + _SVC_BYTES)
        if self._signal_info:
            self._report_signal()

    def _take_counted_turn(self) -> None:
        cpu, memory, ticks = self.cpu, self.memory, self._counter.ticks
        context, budget = (memory.word(self.control + field) for field in (Control.THREAD, Control.BUDGET))
        ticks.value, start = budget, self._engine_point + _SVC_BYTES
        while True:
            self._emulate(start)
            start = cpu.reg_read(_PC)
            if self._signal_info:
                return self._report_signal()
            if start == self._engine_point:
                clock = self.control + Control.CLOCK
                return memory.write(clock, memory.word(clock) + budget - ticks.value)
            if start == self._restore_point:
                probes_ticks = cpu.reg_read(_TICKS)
                cpu.context_restore(self._interrupted.pop(context))
                cpu.reg_write(_TICKS, probes_ticks)
                start = cpu.reg_read(_PC)
            else:
                self._interrupted[context] = cpu.context_save()
                memory.write(self.symbol("__inspector_interrupted_at"), start)
                start = self.symbol("__inspector_preempt_unprobed")

    def _emulate(self, start: int) -> None:
        self.after_engine()
        try:
            self.cpu.emu_start(start, 0)
            while self.on_halt():
                self.cpu.emu_start(self.cpu.reg_read(_PC), 0)
        except UcError:
            self.cpu.reg_write(_PC, self._trampolines.origin(self.cpu.reg_read(_PC)))
            self._signal_info = SignalInfo(signal.SIGSEGV, "segmentation fault", self._flat_memory.last_page)

    def _on_interrupt(self, cpu: Uc, number: int, _: object) -> None:
        address = cpu.reg_read(_PC)
        if number != _SUPERVISOR_CALL:
            code = self.memory.peek(address, 12)
            distance = preemption_distance(code)
            following = address + distance if distance else self._repairs.emulate(cpu, address)
            if following is not None:
                cpu.reg_write(_PC, following)
                return
            self._signal_info = explain_exception(code, self.program.assemblies)
        elif address not in (self._engine_point, self._restore_point):
            self._system_call(cpu, address)
            if not self._signal_info:
                cpu.reg_write(_PC, address + _SVC_BYTES)
                return
        cpu.emu_stop()

    def _system_call(self, cpu: Uc, address: int) -> None:
        number = self.memory.space[address + 1] or cpu.reg_read(_R1)
        self._in_system_call = True
        try:
            result = self._system_calls.serve(number, [cpu.reg_read(_R2 + index) for index in range(5)])
            cpu.reg_write(_R2, result & 2**64 - 1)
            self.after_engine()
        except Killed as killed:
            self._signal_info = SignalInfo(
                killed.signal, (signal.strsignal(killed.signal) or "killed").lower()
            )
        except Unserved as unserved:
            self._signal_info = SignalInfo(
                0, f"the s390x machine does not serve {unserved}", unsupported=True
            )
        finally:
            self._in_system_call = False

    def _on_stop(self, number: int, frame: FrameType | None) -> None:
        if self._in_system_call:
            raise Killed(number)

    def _report_signal(self) -> None:
        """Has the stub give the thread up, as the native signal handler does."""
        cpu, memory = self.cpu, self.memory
        context = memory.word(self.control + Control.THREAD)
        self.state_at_fault = cpu.context_save()
        if cpu.reg_read(_R15) > self.field(context, Thread.STUB_STACK_TOP):
            memory.write(self.symbol("__inspector_guest_sp"), cpu.reg_read(_R15))
        cpu.reg_write(_R2, cpu.reg_read(_PC))
        cpu.reg_write(_R15, self.field(context, Thread.STUB_STACK_FLOOR))
        self._emulate(self.symbol("__inspector_abandon"))

    def signal_info(self) -> SignalInfo:
        assert self._signal_info is not None
        return self._signal_info

    def frame_registers(self, function: int, probe_frame: int) -> tuple[dict[int, int], int | None]:
        size = self.frame_bytes(function, b"\xc0\x00", 0, 2)  # larl to %r0
        return {
            11: probe_frame,
            15: probe_frame,
        }, None if size is None else probe_frame + size + self.stack_arguments_at

    def library_return_address(self, context: int, frame: Frame) -> int:
        """A leaf still has it in %r14. Any other callee has saved it in the frame."""
        return next((address for address in self._return_addresses(frame) if address in self.user_code), 0)

    def _return_addresses(self, frame: Frame) -> Iterator[int]:
        yield self.state_at_fault.reg_read(_R14)
        yield self.memory.word(frame.low + _SAVED_R14)

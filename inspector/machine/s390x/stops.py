"""Breakpoints and watched memory under Unicorn."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from unicorn import UC_CTL_IO_WRITE, UC_CTL_TLB_FLUSH, UC_HOOK_MEM_WRITE
from unicorn import s390x_const as names
from unicorn.unicorn import Uc

from inspector.algorithms.integers import signed
from inspector.elf.dwarf.expressions import RIGHT_HALF
from inspector.machine.base import Frame
from inspector.machine.layout import Control, Thread
from inspector.machine.s390x.cpu import forget_translations
from inspector.machine.s390x.guard import Guard
from inspector.machine.s390x.machine import S390xMachine
from inspector.machine.stops import Cause, Place, Stops

_FRAME_POINTER, _STACK_POINTER = 11, 15
# The left half of each vector register, by DWARF's number. Sixteen are the floating-point registers.
_FLOATS = {
    first + index: lowest + number
    for first, lowest in ((16, 0), (68, 16))
    for index, number in enumerate((0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15))
}
_NAMES = (
    {number: names.UC_S390X_REG_R0 + number for number in range(16)}
    | {number: names.UC_S390X_REG_F0 + index for number, index in _FLOATS.items()}
    | {RIGHT_HALF + number: names.UC_S390X_REG_F0_HI + index for number, index in _FLOATS.items()}
)
_WIDEST_STORE = 8
# See s390x_switch.s.
_TRAP_FLOATS_AT, _OUTER_STUB_SP_AT, _VECTORS_AT, _PROBE_SAVES = 80, 248, 120, (14, 15, 0, 1, 2, 3, 4, 5)


class S390xStops(Stops):
    stack_pointer = _STACK_POINTER
    _machine: S390xMachine

    def __init__(self, machine: S390xMachine, on_stop: Callable[[Cause], None]) -> None:
        super().__init__(machine, on_stop)
        self._cpu, self._hooks = machine.cpu, list[int]()
        self._guard = Guard(machine.cpu, machine.memory, machine.user_code)
        machine.on_halt, machine.after_engine = self._on_halt, self._guard.compare_soon
        self._written: set[range] = set()

    def break_at(self, addresses: Collection[int]) -> None:
        self._guard.marks[:] = 0
        self._guard.marks[
            np.fromiter(addresses, np.int64, len(addresses)) - self._machine.user_code.start
        ] = 1
        if addresses:
            self._guard.install()

    def _watch(self, ranges: Sequence[range]) -> None:
        cpu = self._cpu
        for hook in self._hooks:
            cpu.hook_del(hook)
        self._hooks = [
            cpu.hook_add(
                UC_HOOK_MEM_WRITE, self._on_write, each, each.start - _WIDEST_STORE + 1, each.stop - 1
            )
            for each in ranges
        ]
        self._take_written()
        self._guard.install()
        forget_translations(cpu)
        cpu.ctl(UC_CTL_TLB_FLUSH, UC_CTL_IO_WRITE)

    def _on_write(self, cpu: Uc, access: int, address: int, size: int, value: int, watched: range) -> None:
        if address + size > watched.start and not self._is_in_probe():
            self._guard.stops_anywhere = True
            self._written.add(watched)

    def _take_written(self) -> set[range]:
        self._guard.compare_with(self._watched)
        written, self._written = self._written, set()
        return written

    def _is_in_probe(self) -> bool:
        context = self._memory.word(self._machine.control + Control.THREAD)
        top = self._machine.field(context, Thread.STUB_STACK_TOP)
        return bool(self._cpu.reg_read(_NAMES[_STACK_POINTER]) <= top)

    def _on_halt(self) -> bool:
        guard, address = self._guard, self._cpu.reg_read(names.UC_S390X_REG_PC)
        if not guard.has_stopped():
            return False
        if guard.stops_anywhere and not self._is_in_probe():
            guard.stops_anywhere = False
            self._on_stop(Cause.WRITE)
        if guard.marks[address - self._machine.user_code.start]:
            self._on_stop(Cause.BREAKPOINT)
        guard.pass_once()
        return True

    def running(self) -> Place:
        return _place(self._cpu)

    def after_fork(self) -> None:
        pass

    def guess_registers(self, frame: Frame) -> dict[int, int]:
        return {_FRAME_POINTER: frame.low, _STACK_POINTER: frame.low}

    def _ticks_left(self) -> int:
        return signed(self._cpu.reg_read(names.UC_S390X_REG_A3), 32)

    def _set_ticks_left(self, ticks: int) -> None:
        self._cpu.reg_write(names.UC_S390X_REG_A3, ticks % 2**32)

    def _at_signal(self) -> Place:
        return _place(self._machine.state_at_fault)

    def _preempted(self, saved: int, size: int) -> dict[int, int]:
        registers = dict(enumerate(self._words(saved, _STACK_POINTER)))
        registers |= zip(_PROBE_SAVES, self._words(saved + size - 8 * len(_PROBE_SAVES), 8), strict=True)
        for number, index in _FLOATS.items():
            registers[number], registers[RIGHT_HALF + number] = self._words(
                saved + _VECTORS_AT + 16 * index, 2
            )
        return registers

    def _in_runtime(self, stub_sp: int) -> Place:
        registers = dict(enumerate(self._words(stub_sp, 10), 6))
        floats = dict(enumerate(self._words(stub_sp + _TRAP_FLOATS_AT, 8), 8))
        registers |= {number: floats[index] for number, index in _FLOATS.items() if index in floats}
        return Place(registers.pop(14), registers, True)

    def _outer_stub_sp(self, stub_sp: int) -> int:
        return self._memory.word(stub_sp + _OUTER_STUB_SP_AT)

    def _words(self, address: int, count: int) -> tuple[int, ...]:
        return self._memory.load(self._memory.layout(f"{count}Q"), address)


def _place(cpu: Any) -> Place:
    registers = {number: cpu.reg_read(name) for number, name in _NAMES.items()}
    return Place(cpu.reg_read(names.UC_S390X_REG_PC), registers, False)

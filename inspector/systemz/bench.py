"""An emulated CPU about to enter one function, holding values that are easy to tell apart."""

from collections.abc import Sequence

from unicorn import UC_HOOK_MEM_WRITE, s390x_const
from unicorn.unicorn import UcError

from inspector.algorithms.integers import round_up
from inspector.elf.placement import FIRST_SECTION
from inspector.machine.s390x.cpu import forget_translations, new_cpu
from inspector.machine.s390x.decoding import instruction_length
from inspector.machine.s390x.later.expansion import expanded
from inspector.machine.s390x.repairs import Repairs
from inspector.systemz import abi
from inspector.systemz.code import Function

ENTRY_STACK_POINTER = 0x3FF_FFF0_0000
CALLER = 0x2AA_00CA_11E0
CLOBBERED = 0xBAD0_BAD0_BAD0_BAD0
_NEVER_WRITTEN = 0xDEAD_BEEF_DEAD_BEEF
_GUARD = 0x6A4D_6A4D_6A4D_6A00
_THREAD_POINTER = 0x8000
_LOW_MEMORY = 0x1_0000  # so that small arguments and zeros can be followed as pointers
_SPARE_STACK = 1 << 20
_PAGE = 4096
_EXPANSIONS = 1 << 56  # where those of later instructions lie
_NOWHERE = 1  # no instruction is at an odd address
_REGISTERS = {
    name: getattr(s390x_const, f"UC_S390X_REG_{name.upper()}")
    for name in (*abi.GENERAL_REGISTERS, *abi.FLOAT_REGISTERS, "a1", "pc")
}
_CALLERS_VALUES = {
    name: int.from_bytes(bytes([int(name[1:]) + (0xF0 if name[0] == "f" else 0)]) * 8)
    for name in abi.PRESERVED_REGISTERS
    if name not in (abi.RETURN_ADDRESS, abi.STACK_POINTER, "r6")
}
_MEANINGS = {
    CALLER: "return address in the caller",
    CLOBBERED: "clobbered by a call",
    _NEVER_WRITTEN: "never written",
    _GUARD: "stack guard",
    _THREAD_POINTER: "thread pointer",
} | {value: f"caller's %{name}" for name, value in _CALLERS_VALUES.items()}


class Bench:
    def __init__(self, function: Function, arguments: Sequence[int]) -> None:
        self.written: list[int] = []  # the stack quadwords that the last `run` stored to
        self._function = function
        self._cpu = new_cpu()
        self._load_image()
        code = bytearray(function.image.read(function.address, function.size))
        self._repairs = Repairs(memoryview(code), [range(len(code))])
        self._cpu.mem_write(function.address, bytes(code))
        self._expansions = self._load_expansions()
        self._lowest = ENTRY_STACK_POINTER - round_up(function.annotation.frame_bytes, _PAGE) - _SPARE_STACK
        self._cpu.mem_map(self._lowest, ENTRY_STACK_POINTER + _SPARE_STACK - self._lowest)
        for around in (ENTRY_STACK_POINTER, ENTRY_STACK_POINTER - function.annotation.frame_bytes):
            self._cpu.mem_write(around - _PAGE, _NEVER_WRITTEN.to_bytes(8) * (_PAGE // 4))
        self._cpu.hook_add(
            UC_HOOK_MEM_WRITE, self._note_write, None, self._lowest, ENTRY_STACK_POINTER + _PAGE
        )
        self._cpu.mem_write(_THREAD_POINTER + abi.STACK_GUARD_OFFSET, _GUARD.to_bytes(8))
        start = {"r14": CALLER, "r15": ENTRY_STACK_POINTER, "a1": _THREAD_POINTER, "pc": function.address}
        passed = dict(zip(abi.ARGUMENT_REGISTERS, arguments, strict=False))
        for name, value in (_CALLERS_VALUES | start | passed).items():
            self[name] = value

    def __getitem__(self, register: str) -> int:
        return int(self._cpu.reg_read(_REGISTERS[register]))

    def __setitem__(self, register: str, value: int) -> None:
        self._cpu.reg_write(_REGISTERS[register], value % (1 << 64))

    def registers(self) -> dict[str, int]:
        return {name: self[name] for name in abi.GENERAL_REGISTERS + abi.FLOAT_REGISTERS}

    def slot(self, offset: int) -> int:
        """By its offset from the incoming stack pointer."""
        if not self._lowest <= ENTRY_STACK_POINTER + offset < ENTRY_STACK_POINTER + _PAGE:
            return _NEVER_WRITTEN
        return int.from_bytes(self._cpu.mem_read(ENTRY_STACK_POINTER + offset, 8))

    def run(self, count: int = 1, until: int = _NOWHERE) -> bool:
        """False if the CPU refused an instruction. A jump to where no code is still counts as done."""
        start = self["pc"]
        self.written = []
        if until != _NOWHERE:
            forget_translations(self._cpu)
        try:
            if expansion := self._expansions.get(start):
                return self._run_expansion(start, expansion)
            if (following := self._repairs.emulate(self._cpu, start, self._function.address)) is not None:
                self["pc"] = following
            else:
                self._cpu.emu_start(start, until, count=count)
        except UcError:
            return self["pc"] != start
        return True

    def _run_expansion(self, address: int, expansion: range) -> bool:
        before = self._cpu.context_save()
        try:
            self._cpu.emu_start(expansion.start, expansion.stop)
        except UcError:
            self._cpu.context_restore(before)  # it has borrowed registers
            return False
        self["pc"] = address + instruction_length(self._function.image.read(address, 1)[0])
        return True

    def _load_expansions(self) -> dict[int, range]:
        bodies, places, end = expanded(code for _, code in self._repairs.expandable), {}, _EXPANSIONS
        self._cpu.mem_map(_EXPANSIONS, round_up(sum(len(body) + 2 for body in bodies.values()) + 1, _PAGE))
        for code, body in bodies.items():
            self._cpu.mem_write(end, body)
            places[code], end = range(end, end + len(body)), end + len(body) + 2
        return {
            self._function.address + at: places[code]
            for at, code in self._repairs.expandable
            if code in places
        }

    def meaning(self, value: int) -> str:
        """What a reader would call the value; empty for a mere number."""
        function, distance = self._function, value - ENTRY_STACK_POINTER
        if self._lowest <= value < ENTRY_STACK_POINTER + _PAGE:
            return (
                f"entry %r15 {'-' if distance < 0 else '+'} {abs(distance):,}" if distance else "entry %r15"
            )
        if function.address <= value <= function.address + function.size:
            return f"this function + {value - function.address}"
        return _MEANINGS.get(value) or (function.image.name_at(value) if value >= _LOW_MEMORY else "")

    def _load_image(self) -> None:
        image = self._function.image
        start = max(image.sections[0].address - FIRST_SECTION, 0) & -_PAGE
        self._cpu.mem_map(start, round_up(image.end + _LOW_MEMORY, _PAGE) - start)
        if start:
            self._cpu.mem_map(0, min(start, _LOW_MEMORY))
        for section in image.sections:
            self._cpu.mem_write(section.address, section.data)
        for entry, address in image.got.items():
            self._cpu.mem_write(entry, address.to_bytes(8))

    def _note_write(self, cpu: object, access: int, address: int, size: int, value: int, data: None) -> None:
        self.written.append((address - ENTRY_STACK_POINTER) & -8)

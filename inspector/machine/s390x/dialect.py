"""Probes for s390x assembly. They assemble in code for a z10."""

import re
from collections.abc import Sequence
from itertools import pairwise

from inspector.machine.dialect import Dialect, Function, Instruction, out_of_line
from inspector.machine.s390x.borrowing import Borrowing, borrowing_with, spare_vectors
from inspector.machine.s390x.later.indirect import with_landings
from inspector.machine.s390x.later.inlining import inlined
from inspector.machine.s390x.stub_stack import on_stub_stack

_DIRECT_JUMP = re.compile(r"j\w*|brcl?|brct[gh]?|brx\w+|cl?g?[ri]j\w*")
_REGISTER_JUMP = re.compile(r"b(?!as|r[acx]|p)\w*|cl?g?[ri]b\w*")
_CONSTANT_ADJUSTMENT = re.compile(r"%r15,\s*(-?\d+)(?:\(%r15\))?")
_ADJUSTS = ("aghi", "agfi", "lay", "la")
_MOVES = ("lgr", "sgr", "slgr", "agr", "sgrk", "agrk", "aghik", "slgfi", "nill", "nilf", "ngr", *_ADJUSTS)
_TICK_TRAP = bytes.fromhex("ec1000004072c004")  # citl %r1, 0; brcl 0
_RETURN_PROBE = re.compile(bytes.fromhex("b24e0021b24f0014a7110001b24f0012c074") + b"....", re.DOTALL)
_NO_PROBE = bytes.fromhex("47000000" * 4 + "c00400000000")
_BEFORE_Z10 = {f'\t.machine "{name}"' for name in ("z900", "z990", "z9-109", "z9-ec")}
_SHORT_REACH = 60_000
_LONGEST_INSTRUCTION = 6
_LONGEST_PROBE = 200
# Pops the frames that have ended, pushes a `struct frame`, and compares the frame's reach with the watermark.
_PUSH_FRAME = """\
lgrl %r1, __inspector_top_frame
lay %r1, 32(%r1)
{tag}_pop:
lay %r1, -32(%r1)
clg %r15, 0(%r1)
jhe {tag}_pop
la %r1, 32(%r1)
stg %r15, 0(%r1)
mvghi 8(%r1), 0
larl %r0, {tag}_record
stg %r0, 16(%r1)
stg %r14, 24(%r1)
stgrl %r1, __inspector_top_frame
lgr %r1, %r15
agfi %r1, -{frame_bytes}
clgrl %r1, __inspector_watermark"""


def _slow_path(tag: str, branch: str, code: str) -> str:
    return f"{branch} {tag}_rare\n" + out_of_line(f"{tag}_rare:\n{code}\njg {tag}")


def _tick(tag: str, cost: int, borrowing: Borrowing) -> str:
    """%a3 counts. Nothing here sets the condition code.

    A branch would end Unicorn's block, and blocks are what costs. So it traps, and the machine takes the
    branch that follows, which is otherwise never taken.
    """
    count = f"{borrowing.take_one}\near %r1, %a3\nlay %r1, -{cost}(%r1)\nsar %a3, %r1\ncitl %r1, 0"
    preempt = f"{borrowing.undo_carry.format(cost)}\n{borrowing.return_one}\n" + on_stub_stack(
        f"larl %r2, {tag}\nbrasl %r14, __inspector_preempt"
    )
    return f"{count}\n{_slow_path(tag, 'brcl 0,', preempt)}\n{borrowing.return_one}\n{tag}:"


def preemption_distance(code: bytes) -> int | None:
    """If `code` starts at a tick's trap: how far ahead lies the code that preempts."""
    return 6 + 2 * int.from_bytes(code[8:12], signed=True) if code.startswith(_TICK_TRAP) else None


def drop_return_probes(code: memoryview) -> None:
    """Once returns are no longer recorded, they would only cost a block each."""
    for probe in [*_RETURN_PROBE.finditer(code)]:
        code[probe.start() : probe.end()] = _NO_PROBE


def _plain_jumps(functions: Sequence[Function]) -> dict[int, str]:
    """For expolines. Each executes a jump that stands elsewhere, where a probe may take its place."""
    return {
        first.line: f"{'b' if first.mnemonic == 'ex' else 'jg'} {first.operands.partition(',')[2]}"
        for function in functions
        for first, loop in pairwise(function.instructions)
        if loop.mnemonic == "0:" and first.mnemonic in ("ex", "exrl") and loop.operands.split() == ["j", "0b"]
    }


class SystemZ(Dialect):
    def __init__(self, spares: Sequence[int] = ()) -> None:
        self._spares, self._borrowing = spares, borrowing_with(spares)

    def for_unit(self, assembly: str) -> "SystemZ":
        return SystemZ(spare_vectors(assembly))

    def jump_target(self, instruction: Instruction) -> str | None:
        last = instruction.operands.rpartition(",")[2].strip()
        if _DIRECT_JUMP.fullmatch(instruction.mnemonic):
            return last
        if _REGISTER_JUMP.fullmatch(instruction.mnemonic):
            return last if last in ("%r14", "0(%r14)", "%r0", "0") and instruction.mnemonic != "bi" else "*"
        return None

    def callee(self, instruction: Instruction) -> str | None:
        if instruction.mnemonic == "basr":
            return "*"
        if instruction.mnemonic in ("brasl", "bras"):
            return instruction.operands.partition(",")[2].strip().partition("@")[0]
        return None

    def is_return(self, instruction: Instruction) -> bool:
        return instruction[1:] == ("br", "%r14")

    def falls_through(self, instruction: Instruction) -> bool:
        return instruction.mnemonic not in ("j", "jg", "br", "bi")

    def mark(self, cell: str) -> str:
        """The stack pointer is never 0, and storing it takes no other register."""
        return f"stgrl %r15, {cell}"

    def fixed_growth(self, instruction: Instruction) -> int:
        constant = instruction.mnemonic in _ADJUSTS and _CONSTANT_ADJUSTMENT.fullmatch(instruction.operands)
        return max(0, -int(constant[1])) if constant else 0

    def may_grow(self, instruction: Instruction) -> bool:
        if instruction.mnemonic in _ADJUSTS and _CONSTANT_ADJUSTMENT.fullmatch(instruction.operands):
            return self.fixed_growth(instruction) > 0
        return instruction.mnemonic in _MOVES and instruction.operands.startswith("%r15")

    def tick(self, tag: str, cost: int, function: Function, before: int) -> str:
        return _tick(tag, cost, self._borrowing)

    def enter(self, tag: str, cost: int, frame_bytes: int) -> str:
        borrowing, push = self._borrowing, _PUSH_FRAME.format(tag=tag, frame_bytes=frame_bytes)
        push = f"{borrowing.take_two}\n{push}\n{borrowing.return_two}"
        settle = _slow_path(f"{tag}_low", "jgl", on_stub_stack("brasl %r14, __inspector_enter"))
        return f"{push}\n{settle}\n{tag}_low:\n{_tick(tag, cost, borrowing)}"

    def grow(self, tag: str, instruction: Instruction) -> str:
        call = f"larl %r2, {tag}\nbrasl %r14, __inspector_grow"
        return f"{tag}:\n" + on_stub_stack(call, keeps_condition=True)

    def leave(self, tag: str) -> str:
        """%a4 says whether returns are recorded."""
        test = "sar %a2, %r1\near %r1, %a4\ntmll %r1, 1\near %r1, %a2"
        return f"{test}\n{_slow_path(tag, 'jgne', on_stub_stack('brasl %r14, __inspector_leave'))}\n{tag}:"

    def around_library_call(self, tag: str) -> tuple[str, str]:
        """Any call may change %r1 and the condition code, so both are free here."""
        measure = on_stub_stack(
            f"larl %r2, {tag}_probe\nlarl %r3, {tag}_return\nbrasl %r14, __inspector_after_library"
        )
        before = _slow_path(f"{tag}_before", "jgl", on_stub_stack("brasl %r14, __inspector_before_library"))
        after = _slow_path(f"{tag}_after", "jgl", measure)
        return (
            f"larl %r1, {tag}_probe\nasi 0(%r1), -1\n{before}\n{tag}_before:",
            f"{tag}_return:\nlarl %r1, {tag}_probe\nlt %r1, 0(%r1)\n{after}\n{tag}_after:",
        )

    def stand_ins(self, functions: Sequence[Function], lines: Sequence[str]) -> dict[int, str]:
        machines = {number: '.machine "z10"' for number, line in enumerate(lines) if line in _BEFORE_Z10}
        later = inlined(functions, self._spares) | with_landings(functions, lines)
        return machines | _plain_jumps(functions) | later

    def lengthen_jump(
        self, tag: str, instruction: Instruction, probes: int, function: Function
    ) -> str | None:
        size = _LONGEST_INSTRUCTION * len(function.instructions) + _LONGEST_PROBE * probes
        if size < _SHORT_REACH or instruction.mnemonic.startswith(("jg", "brcl")):
            return None
        operands, comma, target = instruction.operands.rpartition(",")
        return f"{instruction.mnemonic} {operands}{comma}{tag}_far\nj {tag}\n{tag}_far:\njg {target}\n{tag}:"

"""Works around the instructions that Unicorn 2.1 gets wrong or lacks.

RISBHG and RISBLG insert into the wrong half, SQXBR crashes the translator, and no subtraction sees the
overflow of 0 minus the most negative integer.
"""

import re
from collections.abc import Iterable, Iterator

from unicorn.unicorn import Uc

from inspector.machine.s390x import quad, subtraction
from inspector.machine.s390x.decoding import Fields, instruction_length, opcode_of
from inspector.machine.s390x.later.expansion import EXPANDERS
from inspector.machine.s390x.later.interpreted import INTERPRETERS
from inspector.machine.s390x.registers import Registers

_SQXBR = b"\xb3\x16"
_RISBLG, _RISBHG, _RISBGN = 0x51, 0x5D, 0x59
_ZERO_THE_REST = 0x80


def _any_of(opcodes: Iterable[int]) -> bytes:
    """A pattern for instructions with these opcodes of two bytes."""
    seconds: dict[int, bytes] = {}
    for first, second in (divmod(opcode, 256) for opcode in opcodes):
        seconds[first] = seconds.get(first, b"") + bytes([second])
    return b"|".join(
        b"%c%b[%b]" % (first, b"" if first in (0xB3, 0xB9, 0xE5) else b"....", re.escape(rest))
        for first, rest in seconds.items()
    )


_SUSPECT = re.compile(
    _any_of([0xEC51, 0xEC5D, 0xB316, *EXPANDERS]) + b"|" + subtraction.OVERFLOW_TEST.pattern, re.DOTALL
)


class Repairs:
    def __init__(self, space: memoryview, functions: Iterable[range]) -> None:
        """Rewrites the loaded code. What has no equal of the same length becomes a trap for `emulate`."""
        self._trapped: dict[int, bytes] = {}
        self._space = space
        self.expandable: list[tuple[int, bytes]] = []  # instructions that may need an expansion
        for address, code in _instructions(space, functions):
            if code.startswith(_SQXBR) or subtraction.is_checked(space, address, code):
                self._trapped[address] = code
                space[address] = 0
            elif code[0] == 0xEC and code[5] in (_RISBLG, _RISBHG):
                space[address : address + 6] = _as_risbgn(code)
            elif opcode_of(code) in EXPANDERS:
                self.expandable.append((address, code))

    def emulate(self, cpu: Uc, address: int, origin: int = 0) -> int | None:
        """Carries out one that traps, and gives the next one's address. `space` begins at `origin`."""
        at = address - origin
        code = self._trapped.get(at) or _instruction_at(self._space, at)
        fields, registers = Fields(code), Registers(cpu, address + len(code))
        if code.startswith(_SQXBR):
            registers.set_float_pair(
                fields[6], registers.compute(quad.square_root, registers.float_pair(fields[7]))
            )
        elif at in self._trapped:
            subtraction.emulate(registers, fields)
        elif fields.opcode not in INTERPRETERS or not INTERPRETERS[fields.opcode](registers, fields):
            return None
        return registers.next_address


def _instruction_at(space: memoryview, address: int) -> bytes:
    length = instruction_length(space[address])
    return bytes(space[address : address + length]).ljust(length, b"\0")


def _instructions(space: memoryview, functions: Iterable[range]) -> Iterator[tuple[int, bytes]]:
    for function in functions:
        if _SUSPECT.search(space[function.start : function.stop]):
            address = function.start
            while address < function.stop:
                code = _instruction_at(space, address)
                yield address, code
                address += len(code)


def _as_risbgn(code: bytes) -> bytes:
    """Only a plain insertion goes wrong, and RISBGN does that too."""
    start, end = code[2] & 31, code[3] & 31
    if start > end or (code[3] & _ZERO_THE_REST and end - start < 31):
        return code
    half = 32 if code[5] == _RISBLG else 0
    return bytes([*code[:2], start + half, end + half, code[4], _RISBGN])

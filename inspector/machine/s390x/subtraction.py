"""Signed subtractions whose overflow the program tests, as `__builtin_sub_overflow` and `-ftrapv` do."""

import re

from inspector.algorithms.integers import signed
from inspector.machine.s390x.decoding import Fields, instruction_length, opcode_of
from inspector.machine.s390x.registers import Registers

_OVERFLOW_MASKS = re.escape(bytes(register << 4 | mask for register in range(16) for mask in (1, 14)))
# IPM, unless it only saves the condition, or a branch, load, store or selection that tests for overflow.
OVERFLOW_TEST = re.compile(
    rb"\xb2\x22(?!..\xb2\x4e)|[\xa7\xc0][\x14\xe4]|\x07[\x10-\x1f\xe0-\xef]|\xb9[\xe2\xf2][\x10\xe0]"
    rb"|\xb9[\xe3\xf0\xc0][%b]|\xec[%b]..\x00[\x42\x46]|\xeb[%b]...[\xe2\xe3\xf2\xf3]"
    % ((_OVERFLOW_MASKS,) * 3),
    re.DOTALL,
)
# A branch, or a comparison of floats, after which "overflow" means "unordered".
_ENDS_SEARCH = re.compile(
    rb"[\xa7\xc0][%b]|\xb3[\x08\x09\x18\x19\x48\x49]" % re.escape(bytes(range(0x14, 0x100, 16)))
)
_REACH = 12  # instructions from a subtraction to its test
# By opcode, the bits of the result and of the subtrahend.
_WIDTHS = {
    **dict.fromkeys((0x1B, 0x5B, 0xE35B, 0xB9F9), (32, 32)),  # SR, S, SY, SRK
    **dict.fromkeys((0x4B, 0xE37B), (32, 16)),  # SH, SHY
    **dict.fromkeys((0xB909, 0xE309, 0xB9E9), (64, 64)),  # SGR, SG, SGRK
    **dict.fromkeys((0xB919, 0xE319), (64, 32)),  # SGFR, SGF
}
_SR, _THREE_OPERANDS = 0x1B, (0xB9F9, 0xB9E9)


def is_checked(space: memoryview, address: int, code: bytes) -> bool:
    if opcode_of(code) not in _WIDTHS:
        return False
    for _ in range(_REACH):
        address += instruction_length(space[address])
        if OVERFLOW_TEST.match(space, address):
            return True
        if address >= len(space) or _ENDS_SEARCH.match(space, address):
            break
    return False


def emulate(registers: Registers, fields: Fields) -> None:
    opcode, code = fields.opcode, fields.code
    bits, subtrahend_bits = _WIDTHS[opcode]
    target, second = divmod(code[3] if code[0] == 0xB9 else code[1], 16)
    if opcode in _THREE_OPERANDS:
        minuend, subtrahend = registers[second], registers[fields[4]]
    elif opcode == _SR or code[0] == 0xB9:
        minuend, subtrahend = registers[target], registers[second]
    else:
        minuend, subtrahend = registers[target], registers.load(fields, subtrahend_bits // 8)
    exact = signed(minuend, bits) - signed(subtrahend, subtrahend_bits)
    registers[target] = registers[target] >> bits << bits | exact % 2**bits
    registers.condition = 3 if exact != signed(exact, bits) else 2 if exact > 0 else int(exact < 0)

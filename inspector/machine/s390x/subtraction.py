"""Signed subtractions whose overflow the program tests, as `__builtin_sub_overflow` and `-ftrapv` do."""

import re

from unicorn.s390x_const import UC_S390X_REG_PSWM, UC_S390X_REG_R0
from unicorn.unicorn import Uc

from inspector.algorithms.integers import signed
from inspector.machine.s390x.decoding import instruction_length

_OVERFLOW_MASKS = re.escape(bytes(register << 4 | mask for register in range(16) for mask in (1, 14)))
# IPM, or a branch, load or store on the condition "overflow" or "no overflow".
OVERFLOW_TEST = re.compile(
    rb"\xb2\x22|[\xa7\xc0][\x14\xe4]|\x07[\x10-\x1f\xe0-\xef]|\xb9[\xe2\xf2][\x10\xe0]"
    rb"|\xec[%b]..\x00[\x42\x46]|\xeb[%b]...[\xe2\xe3\xf2\xf3]" % (_OVERFLOW_MASKS, _OVERFLOW_MASKS),
    re.DOTALL,
)
_BRANCH = re.compile(rb"[\xa7\xc0][%b]" % re.escape(bytes(range(0x14, 0x100, 16))))
_REACH = 12  # instructions from a subtraction to its test
# By opcode, the bits of the result and of the subtrahend.
_WIDTHS = {
    **dict.fromkeys((0x1B, 0x5B, 0xE35B, 0xB9F9), (32, 32)),  # SR, S, SY, SRK
    **dict.fromkeys((0x4B, 0xE37B), (32, 16)),  # SH, SHY
    **dict.fromkeys((0xB909, 0xE309, 0xB9E9), (64, 64)),  # SGR, SG, SGRK
    **dict.fromkeys((0xB919, 0xE319), (64, 32)),  # SGFR, SGF
}
_SR, _THREE_OPERANDS = 0x1B, (0xB9F9, 0xB9E9)
_CONDITION_AT = 44


def is_checked(space: memoryview, address: int, code: bytes) -> bool:
    if _opcode(code) not in _WIDTHS:
        return False
    for _ in range(_REACH):
        address += instruction_length(space[address])
        following = space[address : address + instruction_length(space[address])]
        if OVERFLOW_TEST.match(following):
            return True
        if _BRANCH.match(following):
            break
    return False


def emulate(cpu: Uc, space: memoryview, code: bytes) -> None:
    def register(number: int) -> int:
        return int(cpu.reg_read(UC_S390X_REG_R0 + number))

    opcode = _opcode(code)
    bits, subtrahend_bits = _WIDTHS[opcode]
    target, second = divmod(code[3] if code[0] == 0xB9 else code[1], 16)
    if opcode in _THREE_OPERANDS:
        minuend, subtrahend = register(second), register(code[2] >> 4)
    elif opcode == _SR or code[0] == 0xB9:
        minuend, subtrahend = register(target), register(second)
    else:
        base, displacement = divmod(int.from_bytes(code[2:4]), 1 << 12)
        displacement += int.from_bytes(code[4:5], signed=True) << 12
        address = (displacement + sum(register(number) for number in (second, base) if number)) % 2**64
        minuend, subtrahend = (
            register(target),
            int.from_bytes(space[address : address + subtrahend_bits // 8]),
        )
    exact = signed(minuend, bits) - signed(subtrahend, subtrahend_bits)
    cpu.reg_write(UC_S390X_REG_R0 + target, register(target) >> bits << bits | exact % 2**bits)
    condition = 3 if exact != signed(exact, bits) else 2 if exact > 0 else int(exact < 0)
    mask = cpu.reg_read(UC_S390X_REG_PSWM) & ~(3 << _CONDITION_AT)
    cpu.reg_write(UC_S390X_REG_PSWM, mask | condition << _CONDITION_AT)


def _opcode(code: bytes) -> int:
    return (
        code[0] << 8 | code[1] if code[0] == 0xB9 else code[0] << 8 | code[5] if code[0] == 0xE3 else code[0]
    )

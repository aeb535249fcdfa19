"""Works around the instructions that Unicorn 2.1 gets wrong.

RISBHG and RISBLG insert into the wrong half, LOCFHR loads the wrong half, SQXBR crashes the translator, and
no subtraction sees the overflow of 0 minus the most negative integer.
"""

import re
from collections.abc import Iterable, Iterator
from math import isqrt

from unicorn.s390x_const import UC_S390X_REG_F0, UC_S390X_REG_PSWM, UC_S390X_REG_R0
from unicorn.unicorn import Uc

from inspector.machine.s390x import subtraction
from inspector.machine.s390x.decoding import instruction_length

_SUSPECT = re.compile(
    rb"\xec....[\x51\x5d]|\xb9\xe0|\xb3\x16|" + subtraction.OVERFLOW_TEST.pattern, re.DOTALL
)
_LOCFHR, _SQXBR = b"\xb9\xe0", b"\xb3\x16"
_RISBLG, _RISBHG, _RISBGN = 0x51, 0x5D, 0x59
_ZERO_THE_REST = 0x80
_LOW_WORD = 0xFFFF_FFFF
_FRACTION_BITS, _BIAS, _INFINITE = 112, 16383, 0x7FFF


class Repairs:
    def __init__(self, space: memoryview, functions: Iterable[range]) -> None:
        """Rewrites the loaded code. What has no equal of the same length becomes a trap for `emulate`."""
        self._trapped: dict[int, bytes] = {}
        self._space = space
        for address, code in _instructions(space, functions):
            if code.startswith((_LOCFHR, _SQXBR)) or subtraction.is_checked(space, address, code):
                self._trapped[address] = code
                space[address] = 0
            elif code[0] == 0xEC and code[5] in (_RISBLG, _RISBHG):
                space[address : address + 6] = _as_risbgn(code)

    def emulate(self, cpu: Uc, address: int) -> int:
        """Carries out a trapped instruction and gives its length, or 0 if there is none here."""
        code = self._trapped.get(address, b"")
        if code.startswith((_LOCFHR, _SQXBR)):
            first, second = divmod(code[3], 16)
            if code.startswith(_SQXBR):
                _square_root(cpu, first, second)
            elif code[2] & 0x80 >> (cpu.reg_read(UC_S390X_REG_PSWM) >> 44 & 3):
                high, low = (cpu.reg_read(UC_S390X_REG_R0 + number) for number in (second, first))
                cpu.reg_write(UC_S390X_REG_R0 + first, high & ~_LOW_WORD | low & _LOW_WORD)
        elif code:
            subtraction.emulate(cpu, self._space, code)
        return len(code)


def _instructions(space: memoryview, functions: Iterable[range]) -> Iterator[tuple[int, bytes]]:
    for function in functions:
        if _SUSPECT.search(space[function.start : function.stop]):
            address = function.start
            while address < function.stop:
                code = bytes(space[address : address + instruction_length(space[address])])
                yield address, code
                address += len(code)


def _as_risbgn(code: bytes) -> bytes:
    """Only a plain insertion goes wrong, and RISBGN does that too."""
    start, end = code[2] & 31, code[3] & 31
    if start > end or (code[3] & _ZERO_THE_REST and end - start < 31):
        return code
    half = 32 if code[5] == _RISBLG else 0
    return bytes([*code[:2], start + half, end + half, code[4], _RISBGN])


def _square_root(cpu: Uc, target: int, source: int) -> None:
    """A 128-bit float lies in a register and the next but one."""
    bits = cpu.reg_read(UC_S390X_REG_F0 + source) << 64 | cpu.reg_read(UC_S390X_REG_F0 + source + 2)
    for register, half in zip((target, target + 2), divmod(quad_square_root(bits), 1 << 64), strict=True):
        cpu.reg_write(UC_S390X_REG_F0 + register, half)


def quad_square_root(bits: int) -> int:
    """Of an IEEE binary128 number, rounded to nearest."""
    exponent, fraction = bits >> _FRACTION_BITS & _INFINITE, bits % (1 << _FRACTION_BITS)
    quiet = 1 << _FRACTION_BITS - 1
    if exponent == _INFINITE and fraction:
        return bits | quiet
    if bits >> 127 and (exponent or fraction):
        return _INFINITE << _FRACTION_BITS | quiet
    if exponent == _INFINITE or not (exponent or fraction):
        return bits
    significand = fraction | bool(exponent) << _FRACTION_BITS
    power = max(exponent, 1) - _BIAS - _FRACTION_BITS
    # Scale by an even power, so that the root has one bit more than it keeps. It is never exactly half-way.
    shift = 2 * (_FRACTION_BITS + 2) - significand.bit_length()
    shift -= (power - shift) % 2
    rounded = isqrt(significand << shift) + 1 >> 1
    return (((power - shift) // 2 + _FRACTION_BITS + _BIAS) << _FRACTION_BITS) + rounded

"""The later instructions that no short z13 code can stand for. They trap, and are carried out here."""

from collections.abc import Callable

from inspector.machine.s390x import quad
from inspector.machine.s390x.decoding import Fields
from inspector.machine.s390x.later.floats import EXTENDED, FUSED
from inspector.machine.s390x.registers import Registers


def _branch_indirect(registers: Registers, fields: Fields) -> bool:
    if fields[2] & 8 >> registers.condition:
        registers.next_address = registers.load(fields, 8)
    return True


def _fused(registers: Registers, fields: Fields) -> bool:
    if fields[5] != EXTENDED:
        return False
    subtracts, negates = FUSED[fields.opcode]
    left, right, addend = (registers.vector(fields.vector(digit)) for digit in (3, 4, 8))
    result = registers.compute(quad.multiply_add, left, right, addend ^ quad.SIGN * subtracts)
    registers.set_vector(fields.vector(2), result ^ quad.SIGN * negates)
    return True


def _square_root(registers: Registers, fields: Fields) -> bool:
    if fields[8] != EXTENDED:
        return False
    registers.set_vector(
        fields.vector(2), registers.compute(quad.square_root, registers.vector(fields.vector(3)))
    )
    return True


def _permute_bits(registers: Registers, fields: Fields) -> bool:
    bits, gathered = registers.vector(fields.vector(3)), 0
    for index in registers.vector(fields.vector(4)).to_bytes(16):
        gathered = gathered << 1 | (index < 128 and bits >> 127 - index & 1)
    registers.set_vector(fields.vector(2), gathered << 64)
    return True


def _multiply_and_sum(registers: Registers, fields: Fields) -> bool:
    left, right = (divmod(registers.vector(fields.vector(digit)), 1 << 64) for digit in (3, 4))
    even, odd = (left[half] * right[half] << (fields[6] >> 3 - half & 1) for half in (0, 1))
    registers.set_vector(fields.vector(2), (even + odd + registers.vector(fields.vector(8))) % (1 << 128))
    return True


def _search_string(registers: Registers, fields: Fields) -> bool:
    size, stops_at_zero = 1 << fields[5], fields[6] & 2
    text, wanted, lengths = (registers.vector(fields.vector(digit)).to_bytes(16) for digit in (3, 4, 8))

    def end(string: bytes) -> int:
        return next(
            (at for at in range(0, 16, size) if stops_at_zero and not any(string[at : at + size])), 16
        )

    length = lengths[7] // size * size
    length = min(length, end(wanted)) if stops_at_zero else length
    starts = range(0, min(end(text) + 1, 16), size)
    found = next((at for at in starts if wanted.startswith(text[at : at + length])), 16)
    if found < 16:
        registers.condition = 2 if found + length <= 16 else 3
    else:
        registers.condition = int(end(text) < 16)
    registers.set_vector(fields.vector(2), found << 64)
    return True


# Each says whether it knew the form.
INTERPRETERS: dict[int, Callable[[Registers, Fields], bool]] = {
    **dict.fromkeys(FUSED, _fused),
    0xE347: _branch_indirect,
    0xE7CE: _square_root,
    0xE785: _permute_bits,
    0xE7B8: _multiply_and_sum,
    0xE78B: _search_string,
}

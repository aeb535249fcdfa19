"""How DWARF encodes values (DWARF 5, section 7.5.6)."""

from typing import Literal

from inspector.algorithms import integers
from inspector.elf.file import string_at

Value = int | str | bytes

ADDRESS, REFERENCE_ADDRESS, INDIRECT, IMPLICIT_CONSTANT = 1, 16, 22, 33
STRING_OFFSET, LINE_STRING_OFFSET = 14, 31
SHARED_STRINGS, SHARED_REFERENCES = frozenset({29, 0x1F21}), frozenset({28, 36, 0x1F20})  # in dwz's file
LOCATION_LIST_INDEX, RANGE_LIST_INDEX = 34, 35
ADDRESS_INDICES = frozenset({27, 41, 42, 43, 44, 0x1F01})
STRING_INDICES = frozenset({26, 37, 38, 39, 40, 0x1F02})
UNIT_REFERENCES = frozenset({17, 18, 19, 20, 21})
HELD_ELSEWHERE = (
    ADDRESS_INDICES
    | STRING_INDICES
    | SHARED_STRINGS
    | {STRING_OFFSET, LINE_STRING_OFFSET, LOCATION_LIST_INDEX, RANGE_LIST_INDEX}
)
_STRING, _SIGNED = 8, 13
_UNSIGNED = frozenset({15, 21, 26, 27, 34, 35, 0x1F01, 0x1F02})
_BLOCK_LENGTH_BYTES = {3: 2, 4: 4, 10: 1, 9: 0, 24: 0}  # 0 is a LEB128
_OFFSETS = (14, 16, 23, 29, 31, 0x1F20, 0x1F21)
_FORMS_BY_BYTES = {
    0: (25, IMPLICIT_CONSTANT),
    1: (11, 12, 17, 37, 41),
    2: (5, 18, 38, 42),
    3: (39, 43),
    4: (6, 19, 28, 40, 44),
    8: (ADDRESS, 7, 20, 32, 36),
    16: (30,),
}
_FIXED_BYTES = {form: size for size, forms in _FORMS_BY_BYTES.items() for form in forms}
# By the size of offsets.
FIXED_BYTES = {size: _FIXED_BYTES | dict.fromkeys(_OFFSETS, size) for size in (4, 8)}


class Cursor:
    """Reading past the end raises `IndexError`, and an unknown form `KeyError`."""

    __slots__ = ("at", "data", "offset_bytes", "order")

    def __init__(self, data: bytes, at: int, order: Literal["big", "little"], offset_bytes: int = 4) -> None:
        self.data, self.at, self.order, self.offset_bytes = data, at, order, offset_bytes

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), self.order)

    def byte(self) -> int:
        self.at += 1
        return self.data[self.at - 1]

    def take(self, size: int) -> bytes:
        self.at += size
        if self.at > len(self.data):
            raise IndexError("past the end of the section")
        return self.data[self.at - size : self.at]

    def unsigned(self) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value
            shift += 7

    def signed(self) -> int:
        start = self.at
        value = self.unsigned()
        return integers.signed(value, 7 * (self.at - start))

    def string(self) -> str:
        text = string_at(self.data, self.at)
        self.at = self.data.index(0, self.at) + 1
        return text

    def unit_end(self) -> int:
        """Reads the length that opens a unit, which also tells the size of its offsets."""
        length = self.integer(4)
        self.offset_bytes = 8 if length == 0xFFFFFFFF else 4
        if self.offset_bytes == 8:
            length = self.integer(8)
        return self.at + length

    def value(self, form: int) -> Value:
        """Offsets and indices are left for the unit to resolve."""
        if (size := FIXED_BYTES[self.offset_bytes].get(form)) is not None:
            return self.integer(size)
        if form in _UNSIGNED:
            return self.unsigned()
        if form == _SIGNED:
            return self.signed()
        if form == _STRING:
            return self.string()
        if form == INDIRECT:
            return self.value(self.unsigned())
        length_bytes = _BLOCK_LENGTH_BYTES[form]
        return self.take(self.integer(length_bytes) if length_bytes else self.unsigned())

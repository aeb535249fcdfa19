"""From a frame's registers to its caller's, by `.eh_frame` or `.debug_frame`.

DWARF 5, section 6.4, gives the rules, and the Linux Standard Base the first one's format.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.algorithms.integers import signed
from inspector.elf.dwarf.expressions import Context, Unknown, run_expression
from inspector.elf.dwarf.forms import Cursor
from inspector.elf.file import Elf

_INDEX_FORMAT = bytes.fromhex("011b033b")  # version 1, with 32-bit offsets
_POINTER_BYTES = {0: 8, 2: 2, 3: 4, 4: 8, 10: 2, 11: 4, 12: 8}  # by the low half of an encoding
_COMMON = 0xFFFFFFFF  # marks what several functions share
_ADVANCES = {2: 1, 3: 2, 4: 4}  # the bytes of each one's operand
# The stack pointer, how far below the canonical frame address the caller has it, and what a call keeps.
_CONVENTIONS = {
    "x86_64": (7, 0, {3, 6, 12, 13, 14, 15}),
    "s390x": (15, 160, {*range(6, 14), *range(24, 32)}),
}
_SAVED_AT, _VALUE, _IN_REGISTER, _LOST = range(4)
_Rule = tuple[int, int | bytes]  # with an offset from the canonical frame address, or an expression


@dataclass
class Rules:
    """For one instruction."""

    return_column: int
    base: int | bytes = 0  # of the canonical frame address: a register, or an expression
    offset: int = 0
    saved: dict[int, _Rule] = field(default_factory=dict)

    def copy(self) -> "Rules":
        return replace(self, saved=dict(self.saved))


class _Table(NamedTuple):
    data: bytes
    starts: NDArray[np.int64]  # of its functions, rising
    records: NDArray[np.int64]  # the offset of each one's
    is_debug: bool


class Unwinder:
    """For one linked file. It raises one of `DAMAGE` where it cannot tell."""

    def __init__(self, elf: Elf) -> None:
        self._order = elf.byte_order
        self._stack_pointer, self._save_area, self._kept = _CONVENTIONS[elf.architecture]
        self._tables = [*_tables(elf)]
        self.rules_at = cache(self._find_rules)

    def frame_address(self, rules: Rules, context: Context) -> int:
        if isinstance(rules.base, bytes):
            return run_expression(rules.base, context, self._order)
        return context.registers[rules.base] + rules.offset

    def caller(self, rules: Rules, context: Context) -> tuple[int, dict[int, int]]:
        """The return address and the registers. `context` has the canonical frame address."""
        assert context.call_frame is not None
        kept = self._kept | {rules.return_column}
        registers = {number: value for number, value in context.registers.items() if number in kept}
        registers[self._stack_pointer] = context.call_frame - self._save_area
        for number, (kind, operand) in rules.saved.items():
            registers.pop(number, 0)
            with suppress(LookupError):
                registers[number] = self._restored(kind, operand, context, context.call_frame)
        return registers.pop(rules.return_column), registers

    def _restored(self, kind: int, operand: int | bytes, context: Context, frame: int) -> int:
        if kind == _LOST:
            raise Unknown
        if isinstance(operand, bytes):
            value = run_expression(operand, context, self._order, frame)
        else:
            value = context.registers[operand] if kind == _IN_REGISTER else frame + operand
        return context.word(value, 8, self._order) if kind == _SAVED_AT else value

    def _find_rules(self, address: int) -> Rules:
        for table in self._tables:
            index = int(np.searchsorted(table.starts, address, "right")) - 1
            if index >= 0 and (rules := self._rules_in(table, index, address)):
                return rules
        raise Unknown

    def _rules_in(self, table: _Table, index: int, address: int) -> Rules | None:
        start, own = int(table.starts[index]), Cursor(table.data, int(table.records[index]), self._order)
        own_end, place = own.unit_end(), own.at
        common = Cursor(table.data, own.integer(4) if table.is_debug else place - own.integer(4), self._order)
        common_end = common.unit_end()
        _, version, augmentation = common.integer(4), common.byte(), common.string()
        common.at += 2 * (version >= 4)
        factors = common.unsigned(), common.signed()
        rules = Rules(common.byte() if version == 1 else common.unsigned())
        pointer_bytes = _pointer_bytes(augmentation, common)
        own.at += pointer_bytes
        if address >= start + own.integer(pointer_bytes):
            return None
        own.take(own.unsigned() if augmentation else 0)
        first = _follow(common, common_end, rules, {}, factors, 0)
        return _follow(own, own_end, first.copy(), first.saved, factors, address - start)


def _tables(elf: Elf) -> Iterator[_Table]:
    index, frames = elf.section(".eh_frame_hdr"), elf.section(".eh_frame")
    if index and frames and (data := elf.contents(index)).startswith(_INDEX_FORMAT):
        pairs = np.frombuffer(data[12:], ">i4" if elf.byte_order == "big" else "<i4").astype(np.int64)
        yield _Table(
            elf.contents(frames),
            pairs[::2] + index.address,
            pairs[1::2] + index.address - frames.address,
            False,
        )
    if frames := elf.section(".debug_frame"):
        cursor, found = Cursor(elf.contents(frames), 0, elf.byte_order), []
        while (record := cursor.at) < len(cursor.data):
            end = cursor.unit_end()
            if cursor.integer(4) != _COMMON and 0 < (start := cursor.integer(8)) < 1 << 63:
                found.append((start, record))
            cursor.at = end
        starts, records = np.array(sorted(found), np.int64).reshape(-1, 2).T.copy()
        yield _Table(cursor.data, starts, records, True)


def _pointer_bytes(augmentation: str, cursor: Cursor) -> int:
    data, size = Cursor(cursor.take(cursor.unsigned() if augmentation else 0), 0, cursor.order), 8
    for letter in augmentation[1:]:
        if letter in "PLR":
            encoded = _POINTER_BYTES[data.byte() & 15]
            size = encoded if letter == "R" else size
            data.at += encoded if letter == "P" else 0
    return size


def _follow(
    cursor: Cursor,
    end: int,
    rules: Rules,
    first: Mapping[int, _Rule],
    factors: tuple[int, int],
    distance: int,
) -> Rules:
    """Carries out the instructions that apply `distance` bytes into the function."""
    (code_factor, factor), remembered = factors, []
    while cursor.at < end and distance >= 0:
        opcode = cursor.byte()
        high, low = divmod(opcode, 64)
        if high == 1 or opcode in _ADVANCES:
            distance -= code_factor * (low if high else cursor.integer(_ADVANCES[opcode]))
        elif high == 2 or opcode in (0x05, 0x11, 0x14, 0x15):
            number = low if high else cursor.unsigned()
            offset = cursor.signed() if opcode in (0x11, 0x15) else cursor.unsigned()
            rules.saved[number] = _VALUE if opcode in (0x14, 0x15) else _SAVED_AT, offset * factor
        elif high == 3 or opcode in (0x06, 0x08):  # restore, or the same value
            rules.saved.pop(number := low if high else cursor.unsigned(), None)
            if opcode != 0x08 and number in first:
                rules.saved[number] = first[number]
        elif opcode in (0x07, 0x09):
            number = cursor.unsigned()
            rules.saved[number] = (_LOST, 0) if opcode == 0x07 else (_IN_REGISTER, cursor.unsigned())
        elif opcode in (0x10, 0x16):
            number = cursor.unsigned()
            rules.saved[number] = _SAVED_AT if opcode == 0x10 else _VALUE, cursor.take(cursor.unsigned())
        elif opcode == 0x0A:
            remembered.append(rules.copy())
        elif opcode == 0x0B:
            rules = remembered.pop()
        elif opcode == 0x0F:
            rules.base = cursor.take(cursor.unsigned())
        elif opcode in (0x0C, 0x0D, 0x0E, 0x12, 0x13):
            rules.base = rules.base if opcode in (0x0E, 0x13) else cursor.unsigned()
            if opcode != 0x0D:
                rules.offset = cursor.signed() * factor if opcode > 0x10 else signed(cursor.unsigned())
        elif opcode == 0x2E:  # the size of pushed arguments
            cursor.unsigned()
        elif opcode:
            raise Unknown
    return rules

"""A unit's line table (DWARF 5, section 6.2)."""

import os
from bisect import bisect_right
from functools import cached_property

from inspector.elf.dwarf.forms import Cursor, Value
from inspector.elf.dwarf.units import At, Unit

Row = tuple[
    int, int, int, int, int
]  # address, file, line, column, flags; the file is -1 where a sequence ends
STATEMENT, PROLOGUE_END = 1, 2
_PATH, _FOLDER_INDEX = 1, 2
_COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _SET_COLUMN, _NEGATE_STATEMENT = range(1, 7)
_CONSTANT_ADD_PC, _FIXED_ADVANCE_PC, _SET_PROLOGUE_END = 8, 9, 10
_END_SEQUENCE, _SET_ADDRESS = b"\x01", b"\x02"
_ROWS_SEARCHED = 32


class LineTable:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        cursor = unit.cursor("line", unit.root.number(At.LINES))
        self._end = cursor.unit_end()
        version = cursor.integer(2)
        cursor.at += 2 if version >= 5 else 0
        self._start = cursor.integer(cursor.offset_bytes) + cursor.at
        self._instruction_bytes = cursor.byte()
        cursor.at += version >= 4
        self._first_flags = STATEMENT if cursor.byte() else 0
        self._line_base = int.from_bytes(cursor.take(1), signed=True)
        self._line_range, self._first_special = cursor.take(2)
        self._operand_counts = cursor.take(self._first_special - 1)
        folders, files = self._names(cursor) if version >= 5 else self._names_before_5(cursor)
        base = unit.root.text(At.FOLDER)
        self.files = [os.path.normpath(os.path.join(base, folders[folder], name)) for name, folder in files]  # noqa: PTH118

    def file(self, index: int) -> str:
        return self.files[index] if 0 <= index < len(self.files) else ""

    def place(self, address: int) -> tuple[str, int, int]:
        """The file, line and column. Code that the compiler gave line 0 takes the line before it."""
        rows = self.rows
        index = bisect_right(rows, address, key=lambda row: row[0])
        for _, file, line, column, _ in reversed(rows[max(index - _ROWS_SEARCHED, 0) : index]):
            if line or file < 0:
                return self.file(file), line, column
        return "", 0, 0

    def _names(self, cursor: Cursor) -> tuple[list[str], list[tuple[str, int]]]:
        def table() -> list[dict[int, Value]]:
            layout = [(cursor.unsigned(), cursor.unsigned()) for _ in range(cursor.byte())]
            count = min(cursor.unsigned(), self._end)
            return [
                {key: self._unit.resolve(form, cursor.value(form)) for key, form in layout}
                for _ in range(count)
            ]

        folders = [str(entry[_PATH]) for entry in table()]
        return folders, [(str(entry[_PATH]), int(entry.get(_FOLDER_INDEX, 0))) for entry in table()]

    def _names_before_5(self, cursor: Cursor) -> tuple[list[str], list[tuple[str, int]]]:
        folders, files = ["", *iter(cursor.string, "")], [(self._unit.root.text(At.NAME), 0)]
        for name in iter(cursor.string, ""):
            folder, _modified, _size = cursor.unsigned(), cursor.unsigned(), cursor.unsigned()
            files.append((name, folder))
        return folders, files

    @cached_property
    def rows(self) -> list[Row]:
        cursor = self._unit.cursor("line", self._start)
        sequences = []
        while cursor.at < self._end:
            sequences.append(self._sequence(cursor))
        # The linker points the lines of code that it dropped at address 0.
        kept = sorted((rows for rows in sequences if rows and rows[0][0]), key=lambda rows: rows[0][0])
        return [row for rows in kept for row in rows]

    def _sequence(self, cursor: Cursor) -> list[Row]:
        rows: list[Row] = []
        address, file, line, column, flags = 0, 1, 1, 0, self._first_flags
        data, step = cursor.data, self._instruction_bytes
        while cursor.at < self._end:
            opcode = data[cursor.at]
            cursor.at += 1
            if opcode >= self._first_special:
                steps, lines = divmod(opcode - self._first_special, self._line_range)
                address += steps * step
                line += self._line_base + lines
                rows.append((address, file, line, column, flags))
                flags &= STATEMENT
            elif opcode == _SET_COLUMN:
                column = cursor.unsigned()
            elif opcode == _ADVANCE_LINE:
                line += cursor.signed()
            elif opcode == _COPY:
                rows.append((address, file, line, column, flags))
                flags &= STATEMENT
            elif opcode == _NEGATE_STATEMENT:
                flags ^= STATEMENT
            elif opcode == _SET_PROLOGUE_END:
                flags |= PROLOGUE_END
            elif opcode == _ADVANCE_PC:
                address += cursor.unsigned() * step
            elif opcode == _SET_FILE:
                file = cursor.unsigned()
            elif opcode == _CONSTANT_ADD_PC:
                address += (255 - self._first_special) // self._line_range * step
            elif opcode == _FIXED_ADVANCE_PC:
                address += cursor.integer(2)
            elif opcode:
                for _ in range(self._operand_counts[opcode - 1]):
                    cursor.unsigned()
            elif (extended := cursor.take(cursor.unsigned())) == _END_SEQUENCE:
                return [*rows, (address, -1, 0, 0, 0)]
            elif extended.startswith(_SET_ADDRESS):
                address = int.from_bytes(extended[1:], cursor.order)
        return rows

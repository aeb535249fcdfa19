"""The layouts that a unit's entries share, prepared so that an entry is read in a few calls."""

from struct import Struct
from typing import NamedTuple

from inspector.elf.dwarf import forms
from inspector.elf.dwarf.forms import Cursor, Value

_LETTERS = {1: "B", 2: "H", 4: "I", 8: "Q"}
_FLAG_PRESENT = 25


class Abbreviation(NamedTuple):
    tag: int
    has_children: bool
    forms: dict[int, int]  # by attribute
    runs: list[tuple[Struct, int]]  # values of fixed size, then the form of one that has none (or 0)
    constants: list[int]  # the values that take no bytes
    positions: dict[int, int]  # of each attribute among an entry's values, where the constants come last

    @property
    def fixed_bytes(self) -> int | None:
        """Of an entry's values. None if entries differ in that."""
        return None if any(form for _, form in self.runs) else sum(fixed.size for fixed, _ in self.runs)

    def read(self, cursor: Cursor) -> list[Value]:
        values: list[Value] = []
        for fixed, form in self.runs:
            values += fixed.unpack_from(cursor.data, cursor.at)
            cursor.at += fixed.size
            if form:
                values.append(cursor.value(form))
        return values + self.constants

    def skip(self, cursor: Cursor) -> None:
        for fixed, form in self.runs:
            cursor.at += fixed.size
            if form:
                cursor.value(form)


def read_abbreviations(cursor: Cursor) -> dict[int, Abbreviation]:
    return {code: _read_one(cursor) for code in iter(cursor.unsigned, 0)}


def _read_one(cursor: Cursor) -> Abbreviation:
    tag, has_children = cursor.unsigned(), bool(cursor.byte())
    order, sizes = ">" if cursor.order == "big" else "<", forms.FIXED_BYTES[cursor.offset_bytes]
    by_attribute, stored, constants, runs, letters = {}, [], {}, [], ""
    for name, form in iter(lambda: (cursor.unsigned(), cursor.unsigned()), (0, 0)):
        by_attribute[name] = form
        if form in (forms.IMPLICIT_CONSTANT, _FLAG_PRESENT):
            constants[name] = 1 if form == _FLAG_PRESENT else cursor.signed()
            continue
        stored.append(name)
        if letter := _LETTERS.get(sizes.get(form, 0)):
            letters += letter
        else:
            runs.append((Struct(order + letters), form))
            letters = ""
    runs += [(Struct(order + letters), 0)] if letters else []
    positions = {name: position for position, name in enumerate([*stored, *constants])}
    return Abbreviation(tag, has_children, by_attribute, runs, list(constants.values()), positions)

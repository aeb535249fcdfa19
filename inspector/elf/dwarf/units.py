"""Compilation units and the entries in them."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from inspector.elf.dwarf import forms
from inspector.elf.dwarf.abbreviations import Abbreviation, read_abbreviations
from inspector.elf.dwarf.forms import Cursor, Value
from inspector.elf.dwarf.sections import Sections
from inspector.elf.file import string_at

Range = tuple[int, int]
_MAX_ORIGINS = 8
_FORTRAN = {0x07, 0x08, 0x0E, 0x22, 0x23, 0x2D}


# Plain numbers: an enum's members are slow to look up.
class Tag:
    ARRAY = 0x01
    CLASS = 0x02
    ENUMERATION = 0x04
    PARAMETER = 0x05
    BLOCK = 0x0B
    MEMBER = 0x0D
    POINTER = 0x0F
    REFERENCE = 0x10
    STRING = 0x12
    STRUCTURE = 0x13
    TYPEDEF = 0x16
    UNION = 0x17
    INHERITANCE = 0x1C
    INLINED = 0x1D
    SUBRANGE = 0x21
    BASE = 0x24
    CONST = 0x26
    ENUMERATOR = 0x28
    SUBPROGRAM = 0x2E
    VARIABLE = 0x34
    VOLATILE = 0x35
    RESTRICT = 0x37
    RVALUE_REFERENCE = 0x42
    ATOMIC = 0x47


class At:
    LOCATION = 0x02
    NAME = 0x03
    ORDERING = 0x09
    BYTE_SIZE = 0x0B
    BIT_SIZE = 0x0D
    LINES = 0x10
    LOW_PC = 0x11
    HIGH_PC = 0x12
    LANGUAGE = 0x13
    FOLDER = 0x1B
    CONSTANT = 0x1C
    LOWER_BOUND = 0x22
    PRODUCER = 0x25
    UPPER_BOUND = 0x2F
    ORIGIN = 0x31
    ARTIFICIAL = 0x34
    COUNT = 0x37
    MEMBER_LOCATION = 0x38
    DECLARED_FILE = 0x3A
    DECLARED_LINE = 0x3B
    DECLARATION = 0x3C
    ENCODING = 0x3E
    FRAME_BASE = 0x40
    SPECIFICATION = 0x47
    TYPE = 0x49
    DATA_LOCATION = 0x50
    BYTE_STRIDE = 0x51
    RANGES = 0x55
    CALL_COLUMN = 0x57
    CALL_FILE = 0x58
    CALL_LINE = 0x59
    LINKAGE_NAME = 0x6E
    STRING_OFFSETS_BASE = 0x72
    ADDRESS_BASE = 0x73
    RANGE_LISTS_BASE = 0x74
    LOCATION_LISTS_BASE = 0x8C
    OLD_LINKAGE_NAME = 0x2007


class Entry:
    __slots__ = ("_positions", "_values", "end", "forms", "has_children", "tag", "unit")

    def __init__(self, unit: "Unit", abbreviation: Abbreviation, cursor: Cursor) -> None:
        self.unit = unit
        self.tag, self.has_children, self.forms, _, _, self._positions = abbreviation
        self._values = abbreviation.read(cursor)
        self.end = cursor.at

    def get(self, name: int) -> Value | None:
        if name not in self.forms:
            return None
        form, value = self.forms[name], self._values[self._positions[name]]
        return self.unit.resolve(form, value) if form in forms.HELD_ELSEWHERE else value

    def number(self, name: int, default: int = 0) -> int:
        value = self.get(name)
        return value if isinstance(value, int) else default

    def text(self, name: int) -> str:
        value = self.get(name)
        return value if isinstance(value, str) else ""

    def follow(self, name: int) -> "Entry | None":
        form, offset = self.forms.get(name), self.get(name)
        if not isinstance(offset, int):
            return None
        if form in forms.UNIT_REFERENCES:
            return self.unit.entry_at(self.unit.start + offset)
        units = self.unit.siblings if form == forms.REFERENCE_ADDRESS else []
        return next((unit.entry_at(offset) for unit in units if unit.start <= offset < unit.end), None)

    def holder(self, *names: int) -> "Entry":
        """The entry that has one of `names`: this one, or the declaration or abstract instance behind it."""
        entry: Entry | None = self
        for _ in range(_MAX_ORIGINS):
            if entry is None or not entry.forms.keys().isdisjoint(names):
                break
            entry = entry.follow(At.ORIGIN) or entry.follow(At.SPECIFICATION)
        return entry or self

    def name(self) -> str:
        return self.holder(At.NAME).text(At.NAME)

    def linkage_name(self) -> str:
        holder = self.holder(At.LINKAGE_NAME, At.OLD_LINKAGE_NAME)
        return holder.text(At.LINKAGE_NAME) or holder.text(At.OLD_LINKAGE_NAME) or self.name()

    def descendants(self) -> Iterator[tuple[int, "Entry"]]:
        """In the file's order, each with its depth, from 1."""
        cursor, depth = self.unit.cursor("info", self.end), int(self.has_children)
        while depth:
            if code := cursor.unsigned():
                entry = Entry(self.unit, self.unit.abbreviations[code], cursor)
                yield depth, entry
                depth += entry.has_children
            else:
                depth -= 1

    def children(self) -> list["Entry"]:
        return [*map(self.unit.entry_at, self.unit.outline.children[self.end])] if self.has_children else []

    def ranges(self) -> list[Range]:
        if At.RANGES in self.forms:
            return [
                (low, high) for low, high, _ in self.unit.listed(self.number(At.RANGES), with_values=False)
            ]
        if At.LOW_PC not in self.forms or At.HIGH_PC not in self.forms:
            return []
        low, high, form = self.number(At.LOW_PC), self.number(At.HIGH_PC), self.forms[At.HIGH_PC]
        return [(low, high if form == forms.ADDRESS or form in forms.ADDRESS_INDICES else low + high)]

    def expressions(self, name: int) -> list[bytes]:
        """Every location that the attribute gives, wherever in the code it holds."""
        value = self.get(name)
        if isinstance(value, int):
            return [expression for _, _, expression in self.unit.listed(value, with_values=True)]
        return [value] if isinstance(value, bytes) else []


class _Outline(NamedTuple):
    """The offsets of a unit's entries."""

    by_code: dict[int, list[int]]  # of their abbreviation
    children: dict[int, list[int]]  # by the end of their parent


class Unit:
    def __init__(self, sections: Sections, start: int, siblings: list["Unit"]) -> None:
        self.sections, self.start, self.siblings = sections, start, siblings
        cursor = sections.cursor("info", start)
        self.end = cursor.unit_end()
        self._offset_bytes = cursor.offset_bytes
        self.version = cursor.integer(2)
        kind = cursor.take(2)[0] if self.version >= 5 else 1
        self._abbreviations_offset = cursor.integer(self._offset_bytes)
        extra_header_bytes = {2: 8 + self._offset_bytes, 4: 8, 5: 8, 6: 8 + self._offset_bytes}
        self._first = cursor.at + (extra_header_bytes.get(kind, 0) if self.version >= 5 else 1)
        self._entries: dict[int, Entry] = {}

    @cached_property
    def root(self) -> Entry:
        return self.entry_at(self._first)

    def cursor(self, section: str, at: int) -> Cursor:
        return self.sections.cursor(section, at, self._offset_bytes)

    def entry_at(self, offset: int) -> Entry:
        if offset not in self._entries:
            cursor = self.cursor("info", offset)
            self._entries[offset] = Entry(self, self.abbreviations[cursor.unsigned()], cursor)
        return self._entries[offset]

    def functions(self) -> Iterator[Entry]:
        """Those that have code."""
        return self.entries({Tag.SUBPROGRAM}, {At.LOW_PC, At.RANGES})

    def entries(self, tags: set[int], names: set[int]) -> Iterator[Entry]:
        """Those with one of these tags and one of these attributes."""
        wanted = (
            self.outline.by_code[code]
            for code, each in self.abbreviations.items()
            if each.tag in tags and not names.isdisjoint(each.forms)
        )
        return map(self.entry_at, sorted(chain.from_iterable(wanted)))

    @cached_property
    def outline(self) -> "_Outline":
        """One quick pass, which decodes no entry."""
        cursor, abbreviations = self.cursor("info", self._first), self.abbreviations
        found = _Outline({code: [] for code in abbreviations}, {})
        steps = {
            code: (found.by_code[code].append, each.fixed_bytes, each.has_children)
            for code, each in abbreviations.items()
        }
        data, at, siblings, outer = cursor.data, cursor.at, list[int](), list[list[int]]()
        while at < self.end:
            start, code = at, data[at]
            at += 1
            if code > 127:
                cursor.at = start
                code, at = cursor.unsigned(), cursor.at
            if not code:
                siblings = outer.pop() if outer else siblings
                continue
            note, size, has_children = steps[code]
            note(start)
            siblings.append(start)
            if size is None:
                cursor.at = at
                abbreviations[code].skip(cursor)
                at = cursor.at
            else:
                at += size
            if has_children:
                outer.append(siblings)
                siblings = found.children[at] = []
        return found

    @cached_property
    def records(self) -> dict[str, list[Entry]]:
        """The structures and classes that it defines, by name."""
        found: dict[str, list[Entry]] = {}
        for entry in self.entries({Tag.STRUCTURE, Tag.CLASS}, {At.BYTE_SIZE}):
            found.setdefault(entry.name(), []).append(entry)
        return found

    @property
    def is_fortran(self) -> bool:
        return self.root.number(At.LANGUAGE) in _FORTRAN

    @cached_property
    def abbreviations(self) -> dict[int, Abbreviation]:
        return read_abbreviations(self.cursor("abbrev", self._abbreviations_offset))

    def resolve(self, form: int, value: Value) -> Value:
        if not isinstance(value, int):
            return value
        if form in forms.STRING_INDICES:
            return string_at(
                self.sections["str"], self._indexed("str_offsets", At.STRING_OFFSETS_BASE, value)
            )
        if form in (forms.STRING_OFFSET, forms.LINE_STRING_OFFSET):
            return string_at(self.sections["str" if form == forms.STRING_OFFSET else "line_str"], value)
        if form in forms.ADDRESS_INDICES:
            return self.address(value)
        if form == forms.RANGE_LIST_INDEX:
            return self.root.number(At.RANGE_LISTS_BASE) + self._indexed(
                "rnglists", At.RANGE_LISTS_BASE, value
            )
        if form == forms.LOCATION_LIST_INDEX:
            base = self.root.number(At.LOCATION_LISTS_BASE)
            return base + self._indexed("loclists", At.LOCATION_LISTS_BASE, value)
        return value

    def listed(self, offset: int, *, with_values: bool) -> Iterator[tuple[int, int, bytes]]:
        """A location list, or without values a range list (DWARF 5, sections 7.7.3 and 7.25)."""
        base = self._base_address
        if self.version < 5:
            yield from self._listed_before_5(offset, base, with_values=with_values)
            return
        cursor = self.cursor("loclists" if with_values else "rnglists", offset)
        while kind := cursor.byte():
            if with_values and kind >= 5:  # location lists put a kind of their own at 5
                kind = -1 if kind == 5 else kind - 1
            if kind in (1, 5):
                base = self.address(cursor.unsigned()) if kind == 1 else cursor.integer(8)
                continue
            low, high = self._bounds(cursor, kind, base)
            yield low, high, cursor.take(cursor.unsigned()) if with_values else b""

    def _bounds(self, cursor: Cursor, kind: int, base: int) -> Range:
        if kind == 4:
            return base + cursor.unsigned(), base + cursor.unsigned()
        if kind in (2, 3):
            low, other = self.address(cursor.unsigned()), cursor.unsigned()
            return low, self.address(other) if kind == 2 else low + other
        if kind in (6, 7):
            low = cursor.integer(8)
            return low, cursor.integer(8) if kind == 6 else low + cursor.unsigned()
        return 0, 0

    def _listed_before_5(
        self, offset: int, base: int, *, with_values: bool
    ) -> Iterator[tuple[int, int, bytes]]:
        cursor = self.cursor("loc" if with_values else "ranges", offset)
        while any(pair := (cursor.integer(8), cursor.integer(8))):
            if pair[0] == (1 << 64) - 1:
                base = pair[1]
            else:
                yield base + pair[0], base + pair[1], cursor.take(cursor.integer(2)) if with_values else b""

    @cached_property
    def _base_address(self) -> int:
        return self.root.number(At.LOW_PC)

    def address(self, index: int) -> int:
        return self.sections.integer("addr", self.root.number(At.ADDRESS_BASE) + 8 * index, 8)

    def _indexed(self, section: str, base: int, index: int) -> int:
        size = self._offset_bytes
        return self.sections.integer(section, self.root.number(base) + size * index, size)


def read_units(sections: Sections) -> list[Unit]:
    units: list[Unit] = []
    while (start := units[-1].end if units else 0) < len(sections["info"]):
        units.append(Unit(sections, start, units))
    return units

"""Compilation units and the entries in them."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from inspector.elf.debug_files import shared_file
from inspector.elf.dwarf import forms
from inspector.elf.dwarf.abbreviations import Abbreviation, read_abbreviations
from inspector.elf.dwarf.forms import Cursor, Value
from inspector.elf.dwarf.sections import Sections
from inspector.elf.dwarf.split import SplitFiles
from inspector.elf.file import string_at
from inspector.elf.placement import Placement

Range = tuple[int, int]
_MAX_ORIGINS = 8
_SKELETON, _SPLIT = 4, 5  # kinds of unit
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
    SPLIT_FILE = 0x76
    LOCATION_LISTS_BASE = 0x8C
    OLD_LINKAGE_NAME = 0x2007
    OLD_SPLIT_FILE = 0x2130
    OLD_SPLIT_ID = 0x2131
    OLD_RANGES_BASE = 0x2132
    OLD_ADDRESS_BASE = 0x2133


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
        if form == forms.REFERENCE_ADDRESS:
            return self.unit.siblings.entry_at(offset)
        shared = self.unit.siblings.shared if form in forms.SHARED_REFERENCES else None
        return None if shared is None else shared.entry_at(offset)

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
    def __init__(self, siblings: "Units", start: int) -> None:
        self.sections, self.start, self.siblings = siblings.sections, start, siblings
        self.skeleton = siblings.skeleton or self  # it has the addresses and the lines
        cursor = self.sections.cursor("info", start)
        self.end = cursor.unit_end()
        self._offset_bytes = cursor.offset_bytes
        self.version = cursor.integer(2)
        kind = cursor.take(2)[0] if self.version >= 5 else 1
        self._abbreviations_offset = cursor.integer(self._offset_bytes)
        self._header_id = cursor.integer(8) if kind in (_SKELETON, _SPLIT) else 0
        extra_header_bytes = {2: 8 + self._offset_bytes, 6: 8 + self._offset_bytes}
        self._first = cursor.at + (extra_header_bytes.get(kind, 0) if self.version >= 5 else 1)
        self._entries: dict[int, Entry] = {}

    @cached_property
    def root(self) -> Entry:
        return self.entry_at(self._first)

    @property
    def split_file(self) -> str:
        """For a skeleton, the name of the file that has its entries."""
        root = self.root
        return (root.text(At.SPLIT_FILE) or root.text(At.OLD_SPLIT_FILE)) if self.skeleton is self else ""

    @cached_property
    def full(self) -> "Unit":
        """The split unit that a skeleton stands for, if it is found. Else this one."""
        if name := self.split_file:
            for sections in self.siblings.split_files.candidates(self._id, self.root.text(At.FOLDER), name):
                for unit in Units(sections, self.siblings.split_files, self):
                    if unit._id == self._id:
                        return unit
        return self

    @property
    def _id(self) -> int:
        return self._header_id or self.root.number(At.OLD_SPLIT_ID)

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
        if self.full is not self:
            return self.full.entries(tags, names)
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
        return self.full.root.number(At.LANGUAGE) in _FORTRAN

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
        if form in forms.SHARED_STRINGS:
            shared = self.siblings.shared
            return "" if shared is None else string_at(shared.sections["str"], value)
        if form in forms.ADDRESS_INDICES:
            return self.address(value)
        if form == forms.RANGE_LIST_INDEX:
            return self._base(At.RANGE_LISTS_BASE) + self._indexed("rnglists", At.RANGE_LISTS_BASE, value)
        if form == forms.LOCATION_LIST_INDEX:
            base = self._base(At.LOCATION_LISTS_BASE)
            return base + self._indexed("loclists", At.LOCATION_LISTS_BASE, value)
        return value

    def listed(self, offset: int, *, with_values: bool) -> Iterator[tuple[int, int, bytes]]:
        """A location list, or without values a range list (DWARF 5, sections 7.7.3 and 7.25)."""
        base = self._base_address
        if self.version < 5 and self.skeleton is not self:
            yield from self._listed_in_gnu_split(offset, base, with_values=with_values)
            return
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

    def _listed_in_gnu_split(
        self, offset: int, base: int, *, with_values: bool
    ) -> Iterator[tuple[int, int, bytes]]:
        """Before DWARF 5, ranges stay with the skeleton, and locations have a format of their own."""
        if not with_values:
            offset += self.skeleton.root.number(At.OLD_RANGES_BASE)
            yield from self.skeleton.listed(offset, with_values=False)
            return
        cursor = self.cursor("loc", offset)
        while kind := cursor.byte():
            if kind == 1:
                base = self.address(cursor.unsigned())
                continue
            low = base + cursor.integer(4) if kind == 4 else self.address(cursor.unsigned())
            start = base if kind == 4 else low
            high = self.address(cursor.unsigned()) if kind == 2 else start + cursor.integer(4)
            yield low, high, cursor.take(cursor.integer(2))

    @cached_property
    def _base_address(self) -> int:
        return self.skeleton.root.number(At.LOW_PC)

    def address(self, index: int) -> int:
        root = self.skeleton.root
        base = root.number(At.ADDRESS_BASE) or root.number(At.OLD_ADDRESS_BASE)
        return self.skeleton.sections.integer("addr", base + 8 * index, 8)

    def _base(self, name: int) -> int:
        """In a split unit, a table's entries come right after its header."""
        if self.skeleton is self or self.version < 5:
            return self.root.number(name)
        return 2 * self._offset_bytes + (0 if name == At.STRING_OFFSETS_BASE else 4)

    def _indexed(self, section: str, base: int, index: int) -> int:
        size = self._offset_bytes
        return self.sections.integer(section, self._base(base) + size * index, size)


class Units(list[Unit]):
    """Those of one file."""

    def __init__(self, sections: Sections, split_files: SplitFiles, skeleton: Unit | None = None) -> None:
        self.sections, self.split_files, self.skeleton = sections, split_files, skeleton
        while (start := self[-1].end if self else 0) < len(sections["info"]):
            self.append(Unit(self, start))

    def entry_at(self, offset: int) -> Entry | None:
        index = bisect_right(self, offset, key=lambda unit: unit.end)
        return self[index].entry_at(offset) if index < len(self) else None

    @cached_property
    def shared(self) -> "Units | None":
        """Those that dwz moved to a file for several binaries. It may hold only strings."""
        elf = shared_file(self.sections.elf)
        return Units(Sections(Placement(elf)), self.split_files) if elf else None

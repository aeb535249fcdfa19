"""Gives an ELF file's sections and symbols addresses, and applies its relocations, as a linker would."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from inspector.elf.debug_files import packed_symbols, separate_file
from inspector.elf.file import (
    SHF_ALLOC,
    SHF_TLS,
    SHT_DYNSYM,
    SHT_NOBITS,
    SHT_RELA,
    SHT_SYMTAB,
    STB_WEAK,
    STT_FUNC,
    STT_GNU_IFUNC,
    STT_TLS,
    Elf,
    Relocation,
    Symbol,
)

FIRST_SECTION = 0x100_0000  # where an object file is put; its undefined symbols lie just below
_SHT_RELR, _ANDROID_RELOCATIONS = 19, (0x60000001, 0x60000002, 0x6FFFFF00)
_STUB_BYTES = 16  # an undefined symbol's share of that space
_ZEROED_BYTES_KEPT = 1 << 16  # zeroed data may be larger than a branch reaches, and nothing here reads it

# By relocation type: the field's bytes, and whether it counts from its own place.
_ABSOLUTE_8, _ABSOLUTE_4, _RELATIVE_8, _RELATIVE_4 = (8, False), (4, False), (8, True), (4, True)
_DATA_FIELDS = {
    "x86_64": dict.fromkeys((1, 6, 7, 8, 37), _ABSOLUTE_8)
    | dict.fromkeys((10, 11), _ABSOLUTE_4)
    | dict.fromkeys((2, 4, 9, 41, 42), _RELATIVE_4)
    | {24: _RELATIVE_8},
    "s390x": dict.fromkeys((10, 11, 12, 22, 61), _ABSOLUTE_8)
    | {4: _ABSOLUTE_4, 5: _RELATIVE_4, 23: _RELATIVE_8},
    "aarch64": dict.fromkeys((257, 1025, 1026, 1027, 1032), _ABSOLUTE_8)
    | {258: _ABSOLUTE_4, 260: _RELATIVE_8, 261: _RELATIVE_4},
}
_THROUGH_GOT = {"x86_64": {9, 41, 42}, "s390x": {26}, "aarch64": {311, 312}}
_RESOLVED_AT_START = {"x86_64": 37, "s390x": 61, "aarch64": 1032}  # the addend is an ifunc's resolver
_S390X_HALFWORDS = {17: 2, 18: 2, 19: 4, 20: 4, 26: 4}  # PC16DBL, PLT16DBL, PC32DBL, PLT32DBL, GOTENT


class Placement:
    """A linked file keeps its addresses. Every undefined symbol gets one of its own."""

    def __init__(self, elf: Elf, look_elsewhere: bool = True) -> None:
        self.elf, self._look_elsewhere = elf, look_elsewhere
        self.bases: dict[int, int] = {}  # by section index
        self.stubs: dict[str, int] = {}
        self.got: dict[int, int] = {}  # the entries that an object file would get from the linker
        self.resolvers: dict[str, int] = {}  # of the ifuncs that the sections read so far refer to
        self.end = FIRST_SECTION
        self._stubs_end = FIRST_SECTION if elf.is_object else -(1 << 32)
        self._tables: dict[int, list[Symbol]] = {}
        for index, section in enumerate(elf.sections):
            if section.flags & SHF_ALLOC and not section.flags & SHF_TLS:
                self.bases[index] = address = (self.end + 31) & -16 if elf.is_object else section.address
                size = min(section.size, _ZEROED_BYTES_KEPT) if section.type == SHT_NOBITS else section.size
                self.end = max(self.end, address + size)

    @cached_property
    def debug_file(self) -> Elf | None:
        """The separate file that holds its debug information."""
        return separate_file(self.elf) if self._look_elsewhere else None

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Those that were stripped too, if the separate file or a packed table has them."""
        if any(section.type == SHT_SYMTAB for section in self.elf.sections):
            return self.elf.symbols
        if self.debug_file and self.debug_file.symbols:
            return self.debug_file.symbols
        return [*self.elf.symbols, *(packed_symbols(self.elf) if self._look_elsewhere else ())]

    def address_of(self, symbol: Symbol) -> int:
        if not symbol.section:
            return self._stub(symbol.name.partition("@")[0]) if symbol.name else 0
        is_relative = self.elf.is_object and symbol.type != STT_TLS
        return symbol.address + (self.bases.get(symbol.section, 0) if is_relative else 0)

    def contents(self, index: int) -> bytes:
        """A section's bytes, relocated."""
        data, base = self.elf.contents(self.elf.sections[index]), self.bases.get(index, 0)
        relocations = self.relocations(index)
        if not relocations:
            return data
        patched = bytearray(data)
        for place, relocation, symbol in relocations:
            address = self._stub(symbol.name) if symbol in self._weak_aliases else self.address_of(symbol)
            target = address + relocation.addend
            if relocation.type == _RESOLVED_AT_START.get(self.elf.architecture):
                name = self._chosen_at_start.get(target, f"function chosen by {target:#x}")
                self.resolvers[name], target = target, self._stub(name)
            if relocation.type in _THROUGH_GOT.get(self.elf.architecture, ()):
                slot = self._stub(f"{symbol.name}@GOT")
                self.got[slot], target = address, slot + relocation.addend
            self._apply(patched, place - base, relocation.type, place, target)
        return bytes(patched)

    def relocations(self, index: int) -> list[tuple[int, Relocation, Symbol]]:
        """Each with its place in memory."""
        base, section = self.bases.get(index, 0), self.elf.sections[index]
        if self.elf.is_object:
            tables = self._tables_by_target.get(index, [])
            return [
                (base + entry.offset, entry, symbol)
                for table in tables
                for entry, symbol in self._entries(table)
            ]
        dynamic = self._dynamic_relocations if index in self.bases else []
        return [
            (entry.offset, entry, symbol)
            for entry, symbol in dynamic
            if 0 <= entry.offset - base < section.size
        ]

    @cached_property
    def relocated_places(self) -> list[int] | None:
        """Where the loader stores addresses, in order. None if an address needs no relocation."""
        if not self.elf.is_position_independent:
            return None
        places = {entry.offset for entry, _ in self._dynamic_relocations}
        for section in self.elf.sections:
            if section.type in _ANDROID_RELOCATIONS:
                return None
            if section.type == _SHT_RELR:
                places.update(_packed_places(self.elf.contents(section), self.elf.byte_order))
        return sorted(places)

    @cached_property
    def _weak_aliases(self) -> set[Symbol]:
        """Another file may replace such a name and not the function's others, so it is called by name."""
        symbols = self.elf.symbols if self.elf.is_object else []
        functions = [symbol for symbol in symbols if symbol.type == STT_FUNC and symbol.section]
        names = Counter((symbol.section, symbol.address) for symbol in functions)
        return {
            each for each in functions if each.binding == STB_WEAK and names[each.section, each.address] > 1
        }

    @cached_property
    def _chosen_at_start(self) -> dict[int, str]:
        symbols = sorted(self.elf.symbols, key=lambda symbol: -len(symbol.name))
        return {symbol.address: symbol.name for symbol in symbols if symbol.type == STT_GNU_IFUNC}

    @cached_property
    def _tables_by_target(self) -> dict[int, list[int]]:
        tables: dict[int, list[int]] = {}
        for index, section in enumerate(self.elf.sections):
            if section.type == SHT_RELA:
                tables.setdefault(section.info, []).append(index)
        return tables

    @cached_property
    def _dynamic_relocations(self) -> list[tuple[Relocation, Symbol]]:
        sections = enumerate(self.elf.sections)
        tables = [
            index for index, section in sections if section.type == SHT_RELA and section.flags & SHF_ALLOC
        ]
        return [entry for table in tables for entry in self._entries(table)]

    def _entries(self, index: int) -> list[tuple[Relocation, Symbol]]:
        table = self.elf.sections[index]
        if table.link not in self._tables:
            linked = self.elf.linked(table)
            self._tables[table.link] = (
                self.elf.symbols_of(linked) if linked.type == SHT_DYNSYM else self.elf.symbols
            )
        symbols = self._tables[table.link]
        return [
            (entry, symbols[entry.symbol])
            for entry in self.elf.relocations(table)
            if entry.symbol < len(symbols)
        ]

    def _stub(self, name: str) -> int:
        return self.stubs.setdefault(name, self._stubs_end - _STUB_BYTES * (len(self.stubs) + 1))

    def _apply(self, data: bytearray, at: int, kind: int, place: int, target: int) -> None:
        architecture = self.elf.architecture
        if field := _DATA_FIELDS.get(architecture, {}).get(kind):
            size, value = field[0], target - place if field[1] else target
        elif architecture == "s390x" and kind in _S390X_HALFWORDS:
            size, value = _S390X_HALFWORDS[kind], (target - place) // 2
        elif architecture == "aarch64":
            word = int.from_bytes(data[at : at + 4], "little")
            size, value = 4, _aarch64_instruction(word, kind, place, target)
        else:
            return
        if 0 <= at <= len(data) - size:
            data[at : at + size] = (value % (1 << 8 * size)).to_bytes(size, self.elf.byte_order)


def _packed_places(data: bytes, byte_order: Literal["big", "little"]) -> Iterator[int]:
    """An even word is a place. An odd one has a bit for each of the 63 words that follow."""
    place = 0
    for at in range(0, len(data), 8):
        word = int.from_bytes(data[at : at + 8], byte_order)
        if word & 1:
            yield from (place + 8 * bit for bit in range(63) if word >> bit & 2)
            place += 8 * 63
        else:
            yield word
            place = word + 8


def _aarch64_instruction(word: int, kind: int, place: int, target: int) -> int:
    """The relocation types are those of "ELF for the Arm 64-bit Architecture"."""
    if kind in (282, 283):  # b, bl
        return word & 0xFC000000 | (target - place) >> 2 & 0x3FFFFFF
    if kind == 280:  # b.cond, cbz
        return word & 0xFF00001F | ((target - place) >> 2 & 0x7FFFF) << 5
    if kind in (274, 275, 311):  # adr, adrp
        distance = target - place if kind == 274 else (target >> 12) - (place >> 12)
        return word & 0x9F00001F | (distance & 3) << 29 | (distance >> 2 & 0x7FFFF) << 5
    if kind in (277, 286, 312):  # the low twelve bits, for add and for a 64-bit ldr
        return word & 0xFFC003FF | ((target & 0xFFF) >> (0 if kind == 277 else 3)) << 10
    return word

"""An s390x object, library or executable as it would lie in memory, with its names."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from struct import error as StructError
from struct import iter_unpack
from typing import NamedTuple

from inspector.toolchain.elf import (
    SHF_ALLOC,
    SHF_EXECINSTR,
    SHF_TLS,
    SHT_DYNSYM,
    SHT_RELA,
    SHT_SYMTAB,
    STB_LOCAL,
    STT_FUNC,
    STT_GNU_IFUNC,
    STT_OBJECT,
    Elf,
    Relocation,
    Symbol,
)

LINE_MARK = "line "  # no compiler writes a name with a blank, so these labels cannot collide

FIRST_SECTION = 0x100_0000  # where an object file is put; its undefined symbols lie just below
_STUB_BYTES = 16  # an undefined symbol's share of that space
_MOST_ZEROED_BYTES = 1 << 20  # they could push code out of a branch's reach, and nothing here reads them
_NO_TYPE = 0
_UNWIND_INDEX_FORMAT = bytes.fromhex("011b033b")  # version 1, with 32-bit offsets
_LARL_R1 = b"\xc0\x10"

# Relocation types of the s390x ELF ABI.
_ABSOLUTE_BYTES = {4: 4, 10: 8, 11: 8, 12: 8, 22: 8}  # 32, GLOB_DAT, JMP_SLOT, RELATIVE, 64
_RELATIVE_BYTES = {5: 4, 23: 8}  # PC32, PC64
_HALFWORD_BYTES = {17: 2, 18: 2, 19: 4, 20: 4, 26: 4}  # PC16DBL, PLT16DBL, PC32DBL, PLT32DBL, GOTENT
_GOT_ENTRY = 26


class Section(NamedTuple):
    address: int
    name: str
    data: bytearray
    executable: bool


class Image:
    """Relocations are applied, and every undefined symbol has an address of its own."""

    def __init__(self, elf: Elf) -> None:
        self.sections: list[Section] = []
        self.names: dict[int, str] = {}
        self.addresses: dict[str, int] = {}  # aliases too
        self.lines: dict[int, int] = {}  # by address, from `LINE_MARK` labels
        self.end = FIRST_SECTION
        self._stubs_end = FIRST_SECTION if elf.is_object else -(1 << 32)
        self._stubs: dict[str, int] = {}
        self.got: dict[int, int] = {}  # the entries that an object file would get from the linker
        try:
            symbols = self._load(elf)
            self.functions = list(self._functions([*self._unwindable_functions(), *symbols]))
        except (StructError, ValueError, LookupError, OverflowError) as error:
            raise elf.error("the ELF file is damaged") from error

    def section_at(self, address: int) -> Section | None:
        index = bisect_right(self.sections, address, key=lambda section: section.address) - 1
        if index >= 0 and address < (section := self.sections[index]).address + len(section.data):
            return section
        return None

    def read(self, address: int, size: int) -> bytes:
        """Fewer bytes than asked for where the section ends."""
        section = self.section_at(address)
        if section is None:
            return b""
        return bytes(section.data[address - section.address : address - section.address + size])

    def integer(self, address: int, size: int = 8) -> int | None:
        if address in self.got:
            return self.got[address]
        data = self.read(address, size)
        return int.from_bytes(data, signed=True) if len(data) == size else None

    def constant_at(self, address: int) -> int | None:
        """What a literal pool or the GOT holds there. The program's variables may have changed."""
        section = self.section_at(address)
        is_variable = section is not None and section.name.startswith(".data")
        return None if is_variable else self.integer(address)

    def name_at(self, address: int) -> str:
        """The symbol at `address`, seen through a PLT stub; empty if there is none."""
        if address not in self.names and (stub := self.read(address, 6))[:2] == _LARL_R1:
            slot = address + 2 * int.from_bytes(stub[2:], signed=True)
            return self.names.get(self.integer(slot) or -1, "")
        return self.names.get(address, "")

    @cached_property
    def recorded_sites(self) -> set[int]:
        """The addresses that -mrecord-mcount has listed."""
        tables = [section.data for section in self.sections if section.name == "__mcount_loc"]
        return {int.from_bytes(table[at : at + 8]) for table in tables for at in range(0, len(table), 8)}

    def _load(self, elf: Elf) -> list[Symbol]:
        bases = self._place(elf)
        tables = {
            index: [self._placed(symbol, bases, elf.is_object) for symbol in elf.symbols_of(part)]
            for index, part in enumerate(elf.sections)
            if part.type in (SHT_SYMTAB, SHT_DYNSYM)
        }
        for part in elf.sections:
            applies = part.info in bases if elf.is_object else part.flags & SHF_ALLOC
            if part.type == SHT_RELA and part.link in tables and applies:
                self._relocate(
                    elf.relocations(part), tables[part.link], bases[part.info] if elf.is_object else 0
                )
        symbols = []
        for symbol in (symbol for table in tables.values() for symbol in table):
            if symbol.name.startswith(LINE_MARK):
                self.lines[symbol.address] = int(symbol.name.removeprefix(LINE_MARK))
            elif symbol.name and symbol.type in (_NO_TYPE, STT_OBJECT, STT_FUNC, STT_GNU_IFUNC):
                symbols.append(symbol)
        # Of several names for one address, the last wins.
        symbols.sort(key=lambda each: (each.type != _NO_TYPE, each.binding != STB_LOCAL, -len(each.name)))
        self.names |= {symbol.address: symbol.name for symbol in symbols}
        self.addresses = {symbol.name: symbol.address for symbol in symbols}
        return symbols

    def _place(self, elf: Elf) -> dict[int, int]:
        bases = {}
        for index, part in enumerate(elf.sections):
            if part.flags & SHF_ALLOC and not part.flags & SHF_TLS:
                bases[index] = address = (self.end + 31) & -16 if elf.is_object else part.address
                data = bytearray(elf.contents(part))
                self.end = max(self.end, address + (len(data) or min(part.size, _MOST_ZEROED_BYTES)))
                if data:
                    self.sections.append(Section(address, part.name, data, bool(part.flags & SHF_EXECINSTR)))
        self.sections.sort(key=lambda section: section.address)
        return bases

    def _placed(self, symbol: Symbol, bases: dict[int, int], is_object: bool) -> Symbol:
        name = symbol.name.partition("@")[0]  # without its version
        if symbol.section not in bases:
            return Symbol(name, self._stub(name) if name else 0, *symbol[2:])
        return Symbol(name, symbol.address + (bases[symbol.section] if is_object else 0), *symbol[2:])

    def _stub(self, name: str) -> int:
        return self._stubs.setdefault(name, self._stubs_end - _STUB_BYTES * (len(self._stubs) + 1))

    def _relocate(self, table: list[Relocation], symbols: list[Symbol], base: int) -> None:
        for offset, kind, number, addend in table:
            place, symbol = base + offset, symbols[number]
            target = symbol.address
            if kind == _GOT_ENTRY:
                target = self._stub(f"{symbol.name}@GOT")
                self.names[target] = f"{symbol.name}@GOT"
                self.got[target] = symbol.address
            if size := _ABSOLUTE_BYTES.get(kind):
                value = target + addend
            elif size := _RELATIVE_BYTES.get(kind):
                value = target + addend - place
            elif size := _HALFWORD_BYTES.get(kind):
                value = (target + addend - place) // 2
            else:
                continue
            if section := self.section_at(place):
                at = place - section.address
                section.data[at : at + size] = (value % (1 << 8 * size)).to_bytes(size)

    def _unwindable_functions(self) -> Iterator[Symbol]:
        """A stripped file still has the unwinder's index: the start of each function and of its record."""
        for header in self.sections:
            if header.name == ".eh_frame_hdr" and header.data[:4] == _UNWIND_INDEX_FORMAT:
                for start, record in iter_unpack(">ii", header.data[12:]):
                    address = header.address + start
                    size = self.integer(header.address + record + 12, 4) or 0
                    section = self.section_at(address)
                    if section and "plt" not in section.name and address not in self.names:
                        yield Symbol(f"function_{address:x}", address, size, STT_FUNC, STB_LOCAL, 0)

    def _functions(self, symbols: list[Symbol]) -> Iterator[Symbol]:
        """Hand-written assembly often gives its functions neither a type nor a size."""
        starts: dict[int, Symbol] = {}
        for symbol in symbols:
            section = self.section_at(symbol.address)
            if not section or not section.executable or symbol.type == STT_OBJECT:
                continue
            if symbol.type != _NO_TYPE or symbol.binding != STB_LOCAL or symbol.address == section.address:
                starts[symbol.address] = symbol
        ordered, covered = [starts[address] for address in sorted(starts)], 0
        for symbol, following in zip(ordered, [*ordered[1:], None], strict=False):
            section = self.section_at(symbol.address)
            assert section is not None
            if symbol.size or symbol.address >= covered:
                room = section.address + len(section.data) - symbol.address
                size = symbol.size or (following.address - symbol.address if following else room)
                covered = symbol.address + min(size, room)
                yield symbol._replace(size=min(size, room))

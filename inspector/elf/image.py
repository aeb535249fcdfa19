"""An object, library or executable as it would lie in memory, with its names and functions."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from struct import error as StructError
from struct import iter_unpack
from typing import NamedTuple

from inspector.elf.file import (
    SHF_EXECINSTR,
    SHN_ABS,
    STB_LOCAL,
    STT_FUNC,
    STT_GNU_IFUNC,
    STT_OBJECT,
    Elf,
    Symbol,
)
from inspector.elf.placement import Placement

_NO_TYPE = 0
_UNWIND_INDEX_FORMAT = bytes.fromhex("011b033b")  # version 1, with 32-bit offsets
_CONSTANT_DATA = (".data.rel.ro", ".got")
_WRITABLE = 1
_SETS_FRAME_ADDRESS = (b"\x0c", b"\x0d", b"\x0e", b"\x0f")  # DW_CFA_def_cfa and its like
_LEFT_BY_BOLT = ".bolt.org.text"  # the old copies of functions that it moved


class Section(NamedTuple):
    address: int
    name: str
    data: bytes
    executable: bool
    writable: bool
    has_pointers: bool  # position-independent code has them only where the loader writes

    @property
    def is_constant(self) -> bool:
        return not self.writable or self.name.startswith(_CONSTANT_DATA)


class Image:
    """Relocations are applied, and every undefined symbol has an address of its own."""

    def __init__(self, elf: Elf) -> None:
        self.elf = elf
        self.placement = placement = Placement(elf)
        self.got, self.end = placement.got, placement.end
        self.owners: dict[int, int] = {}  # by the start of code that begins inside another function's frame
        try:
            self.sections = sorted(self._sections())
            self._starts = [section.address for section in self.sections]
            self.symbols = self._symbols()
            self.names = {address: name for name, address in placement.stubs.items()}
            self.names |= {symbol.address: symbol.name for symbol in self.symbols}
            self.addresses = {symbol.name: symbol.address for symbol in self.symbols}  # aliases too
            self.functions = list(self._functions([*self._unwindable_functions(), *self.symbols]))
        except (StructError, ValueError, LookupError, OverflowError) as error:
            raise elf.error("the ELF file is damaged") from error

    def section_at(self, address: int) -> Section | None:
        index = bisect_right(self._starts, address) - 1
        if index >= 0 and address < (section := self.sections[index]).address + len(section.data):
            return section
        return None

    def read(self, address: int, size: int) -> bytes:
        """Fewer bytes than asked for where the section ends."""
        section = self.section_at(address)
        return section.data[address - section.address : address - section.address + size] if section else b""

    def integer(self, address: int, size: int = 8) -> int | None:
        if address in self.got:
            return self.got[address]
        data = self.read(address, size)
        return int.from_bytes(data, self.elf.byte_order, signed=True) if len(data) == size else None

    def constant_at(self, address: int) -> int | None:
        """What a literal pool or the GOT holds there. The program's variables may have changed."""
        section = self.section_at(address)
        return self.integer(address) if section is None or section.is_constant else None

    def possible_pointers(self, section: Section) -> Iterator[tuple[int, int]]:
        """Each word with its address. In position-independent files, only those that the loader sets."""
        start, data = section.address, section.data
        if (places := self.placement.relocated_places) is not None:
            for place in places[bisect_left(places, start) : bisect_left(places, start + len(data))]:
                yield (
                    place,
                    int.from_bytes(data[place - start : place - start + 8], self.elf.byte_order, signed=True),
                )
        elif section.has_pointers:
            data, word = data[-start % 8 :], ">q" if self.elf.byte_order == "big" else "<q"
            for position, (value,) in enumerate(iter_unpack(word, data[: len(data) & -8])):
                yield start + -start % 8 + 8 * position, value

    def is_label(self, symbol: Symbol) -> bool:
        """Whether it only marks a place for a tool, as AArch64's `$x` does, and names nothing."""
        return symbol.name.startswith(("$x", "$d")) and symbol.type == _NO_TYPE

    def _sections(self) -> Iterator[Section]:
        for index, address in self.placement.bases.items():
            if data := self.placement.contents(index):
                header = self.elf.sections[index]
                executable, writable = bool(header.flags & SHF_EXECINSTR), bool(header.flags & _WRITABLE)
                is_fixed = not self.elf.is_position_independent
                has_pointers = writable or is_fixed or data != self.elf.contents(header)
                yield Section(address, header.name, data, executable, writable, has_pointers)

    def _symbols(self) -> list[Symbol]:
        """With their addresses. Of several names for one address, the best comes last."""
        symbols = [
            Symbol(symbol.name.partition("@")[0], self.placement.address_of(symbol), *symbol[2:])
            for symbol in self.placement.symbols
            if symbol.type in (_NO_TYPE, STT_OBJECT, STT_FUNC, STT_GNU_IFUNC) and symbol.name
            if not self.is_label(symbol)
        ]
        symbols.sort(key=lambda each: (each.type != _NO_TYPE, each.binding != STB_LOCAL, -len(each.name)))
        return symbols

    def _unwindable_functions(self) -> Iterator[Symbol]:
        """A stripped file still has the unwinder's index: the start of each function and of its record."""
        entry = ">ii" if self.elf.byte_order == "big" else "<ii"
        for header in self.sections:
            if header.name == ".eh_frame_hdr" and header.data[:4] == _UNWIND_INDEX_FORMAT:
                previous = end = 0
                for start, offset in sorted(iter_unpack(entry, header.data[12:]), key=lambda each: each[1]):
                    address, record = header.address + start, self.read(header.address + offset, 32)
                    size = int.from_bytes(record[12:16], self.elf.byte_order)
                    # GCC writes a cold part's record right after its function's, and its code far away.
                    if _starts_inside_a_frame(record) and not previous <= address < end + 64:
                        self.owners[address] = previous
                    previous, end, section = address, address + size, self.section_at(address)
                    if address in self.names or not section:
                        continue
                    if "plt" not in section.name and section.name != _LEFT_BY_BOLT:
                        yield unnamed_function(address, size)

    def _functions(self, symbols: list[Symbol]) -> Iterator[Symbol]:
        """Hand-written assembly often gives its functions neither a type nor a size."""
        starts: dict[int, tuple[Symbol, Section]] = {}
        for symbol in symbols:
            section = self.section_at(symbol.address)
            if not section or not section.executable or symbol.type == STT_OBJECT:
                continue
            if symbol.section == SHN_ABS and symbol.type == _NO_TYPE:  # a linker's mark, with no extent
                continue
            if symbol.type != _NO_TYPE or symbol.binding != STB_LOCAL or symbol.address == section.address:
                starts[symbol.address] = symbol, section
        ordered, covered = sorted(starts), 0
        for address, following in zip(ordered, [*ordered[1:], None], strict=False):
            symbol, section = starts[address]
            if symbol.size or address >= covered:
                room = section.address + len(section.data) - address
                size = min(symbol.size or (following - address if following else room), room)
                covered = address + size
                yield symbol._replace(size=size)


def unnamed_function(address: int, size: int) -> Symbol:
    return Symbol(f"function_{address:x}", address, size, STT_FUNC, STB_LOCAL, 0)


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"function_[0-9a-f]{3,}", name) is not None


def _starts_inside_a_frame(record: bytes) -> bool:
    """Whether the unwinder's first rule for it, which follows the augmentation, moves the frame's address."""
    return len(record) > 16 and record[17 + record[16] :].startswith(_SETS_FRAME_ADDRESS)

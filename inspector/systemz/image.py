"""An s390x object, library or executable as it would lie in memory, with its names."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from struct import error as StructError
from struct import iter_unpack
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from inspector.model.errors import InputError

LINE_MARK = "line "  # no compiler writes a name with a blank, so these labels cannot collide

_FIRST_SECTION = 0x100_0000  # where an object file is put; its undefined symbols lie just below
_STUB_BYTES = 16  # an undefined symbol's share of that space
_ALLOCATED, _EXECUTABLE, _THREAD_LOCAL = 2, 4, 0x400
_NO_TYPE, _OBJECT, _FUNCTION, _INDIRECT_FUNCTION = 0, 1, 2, 10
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


class Symbol(NamedTuple):
    address: int
    name: str
    size: int
    type: int
    is_global: bool


class Image:
    """Relocations are applied, and every undefined symbol has an address of its own."""

    def __init__(self, content: bytes) -> None:
        self.sections: list[Section] = []
        self.names: dict[int, str] = {}
        self.lines: dict[int, int] = {}  # by address, from `LINE_MARK` labels
        self.end = _FIRST_SECTION
        self._stubs: dict[str, int] = {}
        self._got: dict[int, int] = {}
        try:
            symbols = self._load(ELFFile(BytesIO(content)))
            self.functions = list(self._functions([*self._unwindable_functions(), *symbols]))
        except (ELFError, StructError, ValueError, LookupError, OverflowError) as error:
            raise InputError(f"the ELF file is damaged: {error}") from error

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
        if address in self._got:
            return self._got[address]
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

    def _load(self, elf: Any) -> list[Symbol]:
        if elf["e_machine"] != "EM_S390" or elf.elfclass != 64:
            raise InputError(f"this is {elf.get_machine_arch()} code, and not 64-bit s390x")
        is_object = elf["e_type"] == "ET_REL"
        parts = list(elf.iter_sections())
        bases = self._place(parts, is_object)
        tables = {
            index: list(self._symbols(part, parts[part["sh_link"]].data(), bases, is_object))
            for index, part in enumerate(parts)
            if part["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM")
        }
        for part in parts:
            if part["sh_type"] == "SHT_RELA" and part["sh_link"] in tables:
                if is_object and part["sh_info"] in bases:
                    self._relocate(part.data(), tables[part["sh_link"]], bases[part["sh_info"]])
                elif not is_object and part["sh_flags"] & _ALLOCATED:
                    self._relocate(part.data(), tables[part["sh_link"]], 0)
        symbols = []
        for symbol in (symbol for table in tables.values() for symbol in table):
            if symbol.name.startswith(LINE_MARK):
                self.lines[symbol.address] = int(symbol.name.removeprefix(LINE_MARK))
            elif symbol.name and symbol.type in (_NO_TYPE, _OBJECT, _FUNCTION, _INDIRECT_FUNCTION):
                symbols.append(symbol)
        # Of several names for one address, the last wins.
        symbols.sort(key=lambda symbol: (symbol.type != _NO_TYPE, symbol.is_global, -len(symbol.name)))
        self.names |= {symbol.address: symbol.name for symbol in symbols}
        return symbols

    def _place(self, parts: list[Any], is_object: bool) -> dict[int, int]:
        bases = {}
        for index, part in enumerate(parts):
            flags, is_empty = part["sh_flags"], part["sh_type"] == "SHT_NOBITS"
            if not flags & _ALLOCATED or flags & _THREAD_LOCAL:
                continue
            bases[index] = address = (self.end + 31) & -16 if is_object else part["sh_addr"]
            # Zeroed data may be larger than a 32-bit branch reaches, and nothing here reads it.
            self.end = max(
                self.end, address + (min(part["sh_size"], 1 << 20) if is_empty else part["sh_size"])
            )
            if not is_empty and part["sh_size"]:
                data = bytearray(part.data())
                self.sections.append(Section(address, part.name, data, bool(flags & _EXECUTABLE)))
        self.sections.sort(key=lambda section: section.address)
        self._stubs_end = _FIRST_SECTION if is_object else -(1 << 32)
        return bases

    def _symbols(self, table: Any, names: bytes, bases: dict[int, int], is_object: bool) -> Iterator[Symbol]:
        for at, kind, _, section, value, size in iter_unpack(">IBBHQQ", table.data()):
            name = names[at : names.index(0, at)].decode(errors="replace").partition("@")[0]
            if section in bases:
                address = bases[section] + value if is_object else value
            else:
                address = self._stub(name) if name else 0
            yield Symbol(address, name, size, kind & 15, kind >> 4 != 0)

    def _stub(self, name: str) -> int:
        return self._stubs.setdefault(name, self._stubs_end - _STUB_BYTES * (len(self._stubs) + 1))

    def _relocate(self, table: bytes, symbols: list[Symbol], base: int) -> None:
        for offset, number, kind, addend in iter_unpack(">QIIq", table):
            place, symbol = base + offset, symbols[number]
            target = symbol.address
            if kind == _GOT_ENTRY:
                target = self._stub(f"{symbol.name}@GOT")
                self.names[target] = f"{symbol.name}@GOT"
                self._got[target] = symbol.address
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
                        yield Symbol(address, f"function_{address:x}", size, _FUNCTION, False)

    def _functions(self, symbols: list[Symbol]) -> Iterator[Symbol]:
        """Hand-written assembly often gives its functions neither a type nor a size."""
        starts: dict[int, Symbol] = {}
        for symbol in symbols:
            section = self.section_at(symbol.address)
            if section and section.executable and symbol.type != _OBJECT:
                if symbol.type != _NO_TYPE or symbol.is_global or symbol.address == section.address:
                    starts[symbol.address] = symbol
        ordered, covered = sorted(starts.values()), 0
        for symbol, following in zip(ordered, [*ordered[1:], None], strict=False):
            section = self.section_at(symbol.address)
            assert section is not None
            if symbol.size or symbol.address >= covered:
                room = section.address + len(section.data) - symbol.address
                size = symbol.size or (following.address - symbol.address if following else room)
                covered = symbol.address + min(size, room)
                yield symbol._replace(size=min(size, room))

"""Reads the sections, symbols and relocations of ELF files.

The tables are unpacked whole: pyelftools builds an object for each entry, which is far slower.
"""

import struct
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from inspector.elf.machines import ELF_MACHINES
from inspector.model.errors import InputError, unreadable
from inspector.model.location import Location

ELF_MAGIC = b"\x7fELF"

STT_OBJECT, STT_FUNC, STT_TLS, STT_GNU_IFUNC = 1, 2, 6, 10
STB_LOCAL, STB_GLOBAL, STB_WEAK = 0, 1, 2
SHF_ALLOC, SHF_EXECINSTR, SHF_TLS = 0x2, 0x4, 0x400
SHT_SYMTAB, SHT_RELA, SHT_NOBITS, SHT_DYNSYM = 2, 4, 8, 11
SHN_ABS, SHN_COMMON = 0xFFF1, 0xFFF2
_SHF_COMPRESSED, _SHT_SYMTAB_SHNDX, _SHN_XINDEX = 0x800, 18, 0xFFFF
_ET_REL, _ET_DYN = 1, 3
_ZLIB, _ZSTD = 1, 2
_ARCHITECTURES = {number: name for name, number in ELF_MACHINES.items()}
_SECTION_SIZE_LIMIT = 1 << 32


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


class Symbol(NamedTuple):
    name: str
    address: int  # in an object, the offset in its section; for TLS, the offset in the block
    size: int
    type: int
    binding: int
    section: int  # 0 if undefined


class Relocation(NamedTuple):
    offset: int
    type: int
    symbol: int
    addend: int


class Elf:
    """A 64-bit ELF file of either byte order."""

    def __init__(self, data: bytes, name: str) -> None:
        self.data, self.name = data, name
        if data[:4] != ELF_MAGIC:
            raise self.error("not an ELF file")
        if data[4:5] == b"\x01":
            raise self.error("32-bit ELF files are not supported")
        self.byte_order: Literal["big", "little"] = "big" if data[5:6] == b"\x02" else "little"
        header = self._table("HHIQQQIHHHHHH", 16, 1)[0]
        self.is_object, self.is_position_independent = header[0] == _ET_REL, header[0] == _ET_DYN
        self.architecture = _ARCHITECTURES.get(header[1], f"machine{header[1]}")
        self.entry: int = header[3]
        self.sections = self._read_sections(header[5], header[11], header[12])

    @classmethod
    def open(cls, path: Path) -> "Elf":
        return cls(read_binary(path), str(path))

    def error(self, message: str) -> InputError:
        return InputError(message, Location(self.name))

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def contents(self, section: Section) -> bytes:
        if section.type == SHT_NOBITS:
            return b""
        data = self._slice(section.offset, section.size)
        if section.flags & _SHF_COMPRESSED:
            method, size = (int.from_bytes(field, self.byte_order) for field in (data[:4], data[8:16]))
            return self._decompressed(section, data[24:], method, size)
        if section.name.startswith(".zdebug_") and data.startswith(b"ZLIB"):
            return self._decompressed(section, data[12:], _ZLIB, int.from_bytes(data[4:12], "big"))
        return data

    def _decompressed(self, section: Section, data: bytes, method: int, size: int) -> bytes:
        with suppress(zlib.error, OSError, MemoryError):
            if method == _ZLIB and size < _SECTION_SIZE_LIMIT:
                return zlib.decompressobj().decompress(data, size + 1)
            if method == _ZSTD and size < _SECTION_SIZE_LIMIT:
                import pyarrow

                return bytes(pyarrow.decompress(data, size, "zstd"))
        raise self.error(f"section {section.name} cannot be decompressed")

    @cached_property
    def symbols(self) -> list[Symbol]:
        """The full table, or the dynamic one if the file is stripped."""
        tables = [
            section for kind in (SHT_SYMTAB, SHT_DYNSYM) for section in self.sections if section.type == kind
        ]
        return self.symbols_of(tables[0]) if tables else []

    def symbols_of(self, table: Section) -> list[Symbol]:
        names = self.contents(self.linked(table))
        symbols = [
            Symbol(string_at(names, name), value, size, info & 15, info >> 4, section)
            for name, info, _, section, value, size in self._table("IBBHQQ", table.offset, table.size // 24)
        ]
        extension = next((section for section in self.sections if section.type == _SHT_SYMTAB_SHNDX), None)
        if extension and table.type == SHT_SYMTAB:
            indices = self._table("I", extension.offset, len(symbols))
            return [
                symbol._replace(section=index) if symbol.section == _SHN_XINDEX else symbol
                for symbol, (index,) in zip(symbols, indices, strict=True)
            ]
        return symbols

    def relocations(self, table: Section) -> list[Relocation]:
        entries = self._table("QQq", table.offset, table.size // 24)
        return [Relocation(offset, info & 0xFFFFFFFF, info >> 32, addend) for offset, info, addend in entries]

    def linked(self, section: Section) -> Section:
        if section.link >= len(self.sections):
            raise self.error(f"damaged ELF file: section {section.name} refers to one that is not there")
        return self.sections[section.link]

    def _read_sections(self, offset: int, count: int, names_index: int) -> list[Section]:
        if not offset:
            return []
        layout = "IIQQQQIIQQ"
        first = self._table(layout, offset, 1)[0]  # holds the counts that overflow the file's header
        headers = self._table(layout, offset, count or first[5])
        names_index = first[6] if names_index == _SHN_XINDEX else names_index
        names = self._slice(*headers[names_index][4:6]) if names_index < len(headers) else b""
        return [Section(string_at(names, header[0]), *header[1:9]) for header in headers]

    def _table(self, layout: str, offset: int, count: int) -> list[tuple[int, ...]]:
        entry = struct.Struct((">" if self.byte_order == "big" else "<") + layout)
        return list(entry.iter_unpack(self._slice(offset, count * entry.size)))

    def _slice(self, offset: int, size: int) -> bytes:
        if offset + size > len(self.data):
            raise self.error("the ELF file is cut short or damaged")
        return self.data[offset : offset + size]


def string_at(table: bytes, offset: int) -> str:
    return table[offset : table.find(b"\0", offset)].decode(errors="replace")


def read_binary(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None

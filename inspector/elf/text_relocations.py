"""Lets x86-64 objects that were compiled for an executable, as they are by default, go into a shared object.

Such code reaches a library's variable (`stderr`) relative to itself, and its own thread-local variables at
fixed offsets from the thread pointer. LLD refuses both, but glibc's loader can patch them into the code. The
only 32-bit relocation that LLD passes on to the loader is SIZE32, so the sites travel in that disguise.
"""

import struct
from collections.abc import Set

from inspector.elf.file import SHF_ALLOC, SHT_RELA, SHT_SYMTAB, STB_WEAK, Elf, Relocation

_PC32, _TPOFF64, _DTPOFF32, _TPOFF32, _SIZE32 = 2, 18, 21, 23, 32
_TLS_SITE = "__inspector_tls_site"
_SECTION_HEADERS_AT, _SECTION_HEADER_BYTES, _PLACE_IN_HEADER = 40, 64, 24


def disguise(elf: Elf, library_variables: Set[str]) -> bytes:
    """The object, with relocations that LLD takes."""
    data = bytearray(elf.data)
    table = next((section for section in elf.sections if section.type == SHT_SYMTAB), None)
    if table is None:
        return elf.data
    names, marker = elf.linked(table), len(elf.symbols)
    _replace(data, table.link, elf.contents(names) + _TLS_SITE.encode() + b"\0")
    _replace(
        data,
        elf.sections.index(table),
        elf.contents(table) + struct.pack("<IB19x", names.size, STB_WEAK << 4),
    )
    for index, section in enumerate(elf.sections):
        if section.type == SHT_RELA and elf.sections[section.info].flags & SHF_ALLOC:
            entries = []
            for entry in elf.relocations(section):
                if entry.type == _TPOFF32:
                    # The linker writes the offset in the block; the two markers make room for `reveal`.
                    entries += [
                        entry._replace(type=_DTPOFF32),
                        *[Relocation(entry.offset, _SIZE32, marker, 0)] * 2,
                    ]
                elif entry.type == _PC32 and elf.symbols[entry.symbol].name in library_variables:
                    entries.append(entry._replace(type=_SIZE32))
                else:
                    entries.append(entry)
            _replace(data, index, _packed(entries))
    return bytes(data)


def reveal(elf: Elf) -> bytes:
    """The linked shared object, with the relocations that the loader must really apply."""
    table = elf.section(".rela.dyn")
    if table is None:
        return elf.data
    symbols = elf.symbols_of(elf.linked(table))
    others, tls_sites, variables = [], set(), []
    for entry in elf.relocations(table):
        if entry.type != _SIZE32:
            others.append(entry)
        elif symbols[entry.symbol].name == _TLS_SITE:
            tls_sites.add(entry.offset)
        else:
            variables.append(entry._replace(type=_PC32))
    for site in sorted(tls_sites):
        # The loader knows only a 64-bit form, so a second relocation puts back the four bytes that follow.
        code = next(
            part for part in elf.sections if part.flags & SHF_ALLOC and 0 <= site - part.address < part.size
        )
        offset, following = struct.unpack_from("<iI", elf.data, code.offset + site - code.address)
        others += [Relocation(site, _TPOFF64, 0, offset), Relocation(site + 4, _SIZE32, 0, following)]
    return elf.data[: table.offset] + _packed(others + variables) + elf.data[table.offset + table.size :]


def _replace(data: bytearray, section_index: int, contents: bytes) -> None:
    """Appends new contents for a section, and points its header at them."""
    data += bytes(-len(data) % 8)
    (headers,) = struct.unpack_from("<Q", data, _SECTION_HEADERS_AT)
    header = headers + _SECTION_HEADER_BYTES * section_index
    struct.pack_into("<QQ", data, header + _PLACE_IN_HEADER, len(data), len(contents))
    data += contents


def _packed(entries: list[Relocation]) -> bytes:
    return b"".join(struct.pack("<QIIq", *entry) for entry in entries)

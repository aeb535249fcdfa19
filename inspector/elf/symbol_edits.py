"""Changes the global symbols of an x86-64 object, as objcopy would."""

import struct
from collections.abc import Mapping
from typing import NamedTuple

from inspector.elf.file import SHT_SYMTAB, STB_LOCAL, STB_WEAK, Elf

_SHT_GROUP, _STV_HIDDEN = 17, 2
_SYMBOL = struct.Struct("<IBBHQQ")
_SECTION_HEADER_BYTES = 64


class Edit(NamedTuple):
    name: str
    is_undefined: bool = False
    is_weak: bool = False
    is_hidden: bool = False


def edited(elf: Elf, edits: Mapping[str, Edit]) -> bytes:
    table = next(section for section in elf.sections if section.type == SHT_SYMTAB)
    data, names = bytearray(elf.data), bytearray(elf.contents(elf.linked(table)))
    renamed_sections = set()
    for index, symbol in enumerate(elf.symbols):
        if symbol.binding == STB_LOCAL or (edit := edits.get(symbol.name)) is None:
            continue
        name, info, other, section, *extent = _SYMBOL.unpack_from(
            data, at := table.offset + index * _SYMBOL.size
        )
        if edit.name != symbol.name:
            renamed_sections.add(symbol.section)
            name = len(names)
            names += edit.name.encode() + b"\0"
        if edit.is_undefined:
            section, extent = 0, [0, 0]
        info = STB_WEAK << 4 | symbol.type if edit.is_weak else info
        _SYMBOL.pack_into(data, at, name, info, _STV_HIDDEN if edit.is_hidden else other, section, *extent)
    # The linker keeps one group of a name, and a constructor's is named after none of its symbols.
    for group in (section for section in elf.sections if section.type == _SHT_GROUP):
        if renamed_sections.intersection(memoryview(elf.contents(group)).cast("I")[1:]):
            struct.pack_into("<I", data, group.offset, 0)
    (headers,) = struct.unpack_from("<Q", data, 40)
    struct.pack_into("<QQ", data, headers + table.link * _SECTION_HEADER_BYTES + 24, len(data), len(names))
    return bytes(data + names)

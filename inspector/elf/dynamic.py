"""What a linked file asks of the loader, and what it offers."""

import struct
from pathlib import Path

from inspector.elf.file import SHN_ABS, SHT_DYNSYM, STB_LOCAL, Elf, Symbol, string_at

_DT_NEEDED, _DT_SONAME, _DT_RPATH, _DT_RUNPATH = 1, 14, 15, 29
_BINDS_NOW = {24: -1, 30: 8, 0x6FFFFFFB: 1}  # the bits of DT_BIND_NOW, DT_FLAGS and DT_FLAGS_1
_LINKERS_OWN = ("_init", "_fini", "_start", "_end", "_edata", "__bss_start", "__data_start", "data_start")


def needed_libraries(elf: Elf) -> list[str]:
    return _strings(elf, _DT_NEEDED)


def own_name(elf: Elf) -> str | None:
    return next(iter(_strings(elf, _DT_SONAME)), None)


def search_path(elf: Elf) -> tuple[str, ...]:
    """For a file that was opened by its path."""
    home = str(Path(elf.name).resolve().parent)
    folders = (
        folder for text in _strings(elf, _DT_RPATH, _DT_RUNPATH) for folder in text.split(":") if folder
    )
    return tuple(each.replace("${ORIGIN}", home).replace("$ORIGIN", home) for each in folders)


def binds_lazily(elf: Elf) -> bool:
    """Whether the loader looks a function up at its first call, on the caller's stack."""
    entries = _entries(elf)
    return bool(entries) and not any(
        tag in _BINDS_NOW and (value or 1) & _BINDS_NOW[tag] for tag, value in entries
    )


def exported_names(elf: Elf) -> tuple[str, ...]:
    offered = (
        each
        for each in dynamic_symbols(elf)
        if each.section not in (0, SHN_ABS) and each.binding != STB_LOCAL
    )
    return tuple(sorted({each.name for each in offered}.difference(_LINKERS_OWN)))


def dynamic_symbols(elf: Elf) -> list[Symbol]:
    return [each for table in elf.sections if table.type == SHT_DYNSYM for each in elf.symbols_of(table)]


def _strings(elf: Elf, *tags: int) -> list[str]:
    if (dynamic := elf.section(".dynamic")) is None:
        return []
    strings = elf.contents(elf.linked(dynamic))
    return [string_at(strings, value) for tag, value in _entries(elf) if tag in tags]


def _entries(elf: Elf) -> list[tuple[int, int]]:
    data = elf.contents(dynamic) if (dynamic := elf.section(".dynamic")) else b""
    return list(struct.iter_unpack(">qQ" if elf.byte_order == "big" else "<qQ", data[: len(data) & -16]))

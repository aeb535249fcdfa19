"""An ELF file that holds only function names, for tools that will not read a profile without one."""

import struct
from collections.abc import Sequence

from inspector.elf.machines import ELF_MACHINES

_TEXT_ADDRESS, _FUNCTION_BYTES = 0x10000, 16
_EXECUTABLE, _GLOBAL_FUNCTION, _ALLOCATED_CODE = 2, 0x12, 0x6
_PROGBITS, _SYMTAB, _STRTAB = 1, 2, 3
_HEADER, _SECTION, _SYMBOL = "4sBBB9xHHIQQQIHHHHHH", "IIQQQQIIQQ", "IBBHQQ"


def symbol_file(names: Sequence[str], architecture: str) -> tuple[bytes, dict[str, int], str]:
    """The file, the address that it gives each function, and its byte order."""
    order = ">" if architecture == "s390x" else "<"
    starts = {name: _TEXT_ADDRESS + number * _FUNCTION_BYTES for number, name in enumerate(names)}
    text = bytes((len(names) + 1) * _FUNCTION_BYTES)
    strings, symbols = bytearray(b"\0.text\0.symtab\0.strtab\0"), bytearray(struct.calcsize(order + _SYMBOL))
    for name, start in (*starts.items(), ("_etext", _TEXT_ADDRESS + len(names) * _FUNCTION_BYTES)):
        symbols += struct.pack(order + _SYMBOL, len(strings), _GLOBAL_FUNCTION, 0, 1, start, _FUNCTION_BYTES)
        strings += name.encode() + b"\0"
    strings += bytes(-len(strings) % 8)
    header, section = struct.Struct(order + _HEADER), struct.Struct(order + _SECTION)
    symbols_at = header.size + len(text)
    strings_at = symbols_at + len(symbols)
    sections_at = strings_at + len(strings)
    rows = {
        b".text": (_PROGBITS, _ALLOCATED_CODE, _TEXT_ADDRESS, header.size, len(text), 0, 0, 16, 0),
        b".symtab": (_SYMTAB, 0, 0, symbols_at, len(symbols), 3, 1, 8, 24),
        b".strtab": (_STRTAB, 0, 0, strings_at, len(strings), 0, 0, 1, 0),
    }
    sections = [bytes(section.size), *(section.pack(strings.index(name), *rows[name]) for name in rows)]
    identity = (b"\x7fELF", 2, 2 if order == ">" else 1, 1, _EXECUTABLE, ELF_MACHINES.get(architecture, 0), 1)
    tables = (_TEXT_ADDRESS, 0, sections_at, 0, header.size, 0, 0, section.size, len(sections), 3)
    return b"".join([header.pack(*identity, *tables), text, symbols, strings, *sections]), starts, order

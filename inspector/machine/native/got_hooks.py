"""Notices when a shared library calls a function that it imports, though the call passes the simulator by."""

import ctypes
import mmap
import struct
from collections.abc import Callable

from inspector.elf.file import SHT_RELA, Elf
from inspector.machine.memory import PAGE, address_of, libc

_SLOT_RELOCATIONS = (6, 7)  # R_X86_64_GLOB_DAT and R_X86_64_JUMP_SLOT
# movabs $flag, %r11; movb $1, (%r11); movabs $function, %r11; jmp *%r11
_THUNK = struct.Struct("<2sQ6sQ3s")
_OPCODES = b"\x49\xbb", b"\x41\xc6\x03\x01\x49\xbb", b"\x41\xff\xe3"
_WRITABLE = mmap.PROT_READ | mmap.PROT_WRITE


def imported_slots(library: Elf, is_wanted: Callable[[str], object]) -> dict[int, str]:
    """The link addresses at which the loader puts these functions' addresses, each with the name."""
    slots: dict[int, str] = {}
    for table in library.sections:
        if table.type == SHT_RELA and table.link:
            symbols = library.symbols_of(library.linked(table))
            wanted = {
                number for number, each in enumerate(symbols) if not each.section and is_wanted(each.name)
            }
            relocations = library.relocations(table) if wanted else []
            bound = (r for r in relocations if r.symbol in wanted and r.type in _SLOT_RELOCATIONS)
            slots |= {r.offset: symbols[r.symbol].name for r in bound}
    return slots


def rebind(slot: int, function: int) -> None:
    libc.mprotect(ctypes.c_void_p(slot & -PAGE), ctypes.c_size_t(PAGE), _WRITABLE)
    ctypes.c_size_t.from_address(slot).value = function


class GotHook:
    """It must live for as long as the library may run."""

    def __init__(self, slots: list[int]) -> None:
        self._flag = ctypes.c_bool()
        self._thunks = mmap.mmap(-1, len(slots) * _THUNK.size, prot=_WRITABLE | mmap.PROT_EXEC)
        load_flag, set_flag, jump = _OPCODES
        for address in slots:
            slot = ctypes.c_size_t.from_address(address)
            thunk = address_of(self._thunks) + self._thunks.tell()
            if slot.value:  # or it is a weak import that nothing defines
                self._thunks.write(
                    _THUNK.pack(load_flag, ctypes.addressof(self._flag), set_flag, slot.value, jump)
                )
                rebind(address, thunk)

    def __bool__(self) -> bool:
        return self._flag.value

"""What a program's objects take from its libraries."""

from collections.abc import Iterable, Set
from pathlib import Path
from typing import NamedTuple

import numpy as np

from inspector.elf.archives import elf_files
from inspector.elf.file import SHF_EXECINSTR, SHT_RELA, STB_LOCAL, Elf

_STB_GLOBAL = 1
_CALL_RELOCATIONS = {"x86_64": 4, "s390x": 20}  # R_X86_64_PLT32 and R_390_PLT32DBL


class Imports(NamedTuple):
    used: set[str]  # but for weak symbols, which may stay undefined
    called: set[str]  # those of them that are known to be functions
    defined: set[str]  # by the program itself


def imports_of(paths: Iterable[Path], undefined: Set[str]) -> Imports:
    """Only the `undefined` symbols count as used."""
    used, called, defined = set[str](), set[str](), set[str]()
    for elf in (elf for path in paths for elf in elf_files(path) if elf.is_object):
        used.update(each.name for each in elf.symbols if not each.section and each.binding == _STB_GLOBAL)
        defined.update(each.name for each in elf.symbols if each.section and each.binding != STB_LOCAL)
        called.update(_callees(elf))
    return Imports(used & undefined, called & used & undefined, defined)


def _callees(elf: Elf) -> set[str]:
    code = {index for index, section in enumerate(elf.sections) if section.flags & SHF_EXECINSTR}
    tables = b"".join(
        elf.contents(each) for each in elf.sections if each.type == SHT_RELA and each.info in code
    )
    word = np.dtype("u8").newbyteorder(elf.byte_order)
    info = np.frombuffer(tables, word, len(tables) // word.itemsize)[1::3]
    indices = set((info[info & 0xFFFFFFFF == _CALL_RELOCATIONS.get(elf.architecture)] >> 32).tolist())
    return {elf.symbols[index].name for index in indices if index < len(elf.symbols)}

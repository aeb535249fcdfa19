"""How much thread-local data a program has. The C library carves it out of each new thread's stack."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from struct import iter_unpack

from inspector.algorithms.integers import round_up
from inspector.elf.file import SHF_TLS, SHN_COMMON, STT_TLS, Elf, string_at

_SHF_GROUP = 0x200
_DT_NEEDED, _DT_RUNPATH = 1, 29


def thread_local_bytes(files: Iterable[Elf]) -> int:
    """Inline variables and common blocks count once, however many objects have them."""
    blocks: dict[object, tuple[int, int]] = {}  # size and alignment
    for file in files:
        for section in file.sections:
            if section.flags & SHF_TLS:
                key = section.name if section.flags & _SHF_GROUP else len(blocks)
                blocks[key] = section.size, section.alignment
        for name, alignment, size, kind, _, place in file.symbols if file.is_object else ():
            if kind == STT_TLS and place == SHN_COMMON:
                blocks[name] = max(blocks.get(name, (0, 0)), (size, alignment))
    total = 0
    for size, alignment in blocks.values():
        total = round_up(total, alignment or 1) + size
    return total


def linked_libraries(guest: Elf) -> Iterator[Elf]:
    """The shared libraries that our own link gave it. Its run path holds the folder of each."""
    if section := guest.section(".dynamic"):
        strings = guest.contents(guest.linked(section))
        entries = list(iter_unpack("=qQ", guest.contents(section)))
        run_path, names = (
            [string_at(strings, value) for tag, value in entries if tag == wanted]
            for wanted in (_DT_RUNPATH, _DT_NEEDED)
        )
        for name in names:
            paths = (Path(folder, name) for folder in ":".join(run_path).split(":"))
            if path := next(filter(Path.is_file, paths), None):
                yield Elf.open(path)

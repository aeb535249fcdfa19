"""Finds the sections of split units, in `.dwo` files or in a `.dwp` package (DWARF 5, section 7.3)."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from inspector.elf.debug_files import elf_files_at
from inspector.elf.dwarf.sections import Sections
from inspector.elf.placement import Placement

# By the index's version, then by a column's number.
_COLUMNS = {
    2: {1: "info", 3: "abbrev", 5: "loc", 6: "str_offsets"},
    5: {1: "info", 3: "abbrev", 5: "loclists", 6: "str_offsets", 8: "rnglists"},
}


class SplitFiles:
    def __init__(self, binary: Path) -> None:
        self._binary = binary

    def candidates(self, unit_id: int, folder: str, name: str) -> Iterator[Sections]:
        """`name` and `folder` are as the compiler saw them. The files may have moved with the binary."""
        if package := self._packages.get(unit_id):
            yield package[0].part(package[1])
        beside = self._binary.parent
        for elf in elf_files_at([beside / folder / name, beside / name, beside / Path(name).name]):
            yield Sections(Placement(elf), split=True)

    @cached_property
    def _packages(self) -> dict[int, tuple[Sections, dict[str, slice]]]:
        files = elf_files_at(Path(f"{path}.dwp") for path in (self._binary, self._binary.resolve()))
        packages = (Sections(Placement(elf), split=True) for elf in files)
        return {unit_id: (each, spans) for each in packages for unit_id, spans in _index(each)}


def _index(package: Sections) -> Iterator[tuple[int, dict[str, slice]]]:
    if not package["cu_index"]:
        return
    cursor = package.cursor("cu_index", 4)
    names = _COLUMNS[5 if package.integer("cu_index", 0, 2) == 5 else 2]
    width, units, slots = (cursor.integer(4) for _ in range(3))
    ids = [cursor.integer(8) for _ in range(slots)]
    rows = [cursor.integer(4) for _ in range(slots)]
    columns = [cursor.integer(4) for _ in range(width)]
    cells = [cursor.integer(4) for _ in range(2 * units * width)]  # all offsets, then all sizes
    for unit_id, row in zip(ids, rows, strict=True):
        if row:
            places = enumerate(columns, (row - 1) * width)
            spans = {kind: slice(cells[at], cells[at] + cells[at + units * width]) for at, kind in places}
            yield unit_id, {name: spans[kind] for kind, name in names.items() if kind in spans}

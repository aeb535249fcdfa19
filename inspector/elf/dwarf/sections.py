"""A file's debug sections, each decompressed and relocated when it is first read."""

from inspector.elf.dwarf.forms import Cursor
from inspector.elf.placement import Placement

_IN_GROUP = 0x200


class Sections(dict[str, bytes]):
    """By the name without `.debug_`. A missing section is empty."""

    def __init__(self, placement: Placement) -> None:
        super().__init__()
        self._placement = placement
        self.order = placement.elf.byte_order
        # In an object, type units have namesakes of the main section, in groups.
        sections = sorted(enumerate(placement.elf.sections), key=lambda entry: not entry[1].flags & _IN_GROUP)
        self._indices = {section.name: index for index, section in sections}

    def __missing__(self, name: str) -> bytes:
        index = self._indices.get(f".debug_{name}")
        self[name] = b"" if index is None else self._placement.contents(index)
        return self[name]

    def cursor(self, name: str, at: int, offset_bytes: int = 4) -> Cursor:
        return Cursor(self[name], at, self.order, offset_bytes)

    def integer(self, name: str, at: int, size: int) -> int:
        return int.from_bytes(self[name][at : at + size], self.order)

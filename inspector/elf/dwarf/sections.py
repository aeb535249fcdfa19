"""A file's debug sections, each decompressed and relocated when it is first read."""

import re
from collections.abc import Mapping

from inspector.elf.dwarf.forms import Cursor
from inspector.elf.placement import Placement
from inspector.model.errors import InputError

_IN_GROUP = 0x200
_NAME = re.compile(r"\.z?debug_(\w+)(\.dwo)?")
_OF_PACKAGES = ("cu_index", "tu_index")


class Sections(dict[str, bytes]):
    """By the name without `.debug_`. A missing section is empty.

    With `split`, those whose names end in `.dwo`. One object can hold both kinds.
    """

    def __init__(self, placement: Placement, split: bool = False) -> None:
        super().__init__()
        self._placement, self.elf = placement, placement.elf
        self.order = placement.elf.byte_order
        self.faults: list[str] = []  # why sections that are there could not be read
        # In an object, type units have namesakes of the main section, in groups or before it.
        sections = sorted(enumerate(placement.elf.sections), key=lambda entry: not entry[1].flags & _IN_GROUP)
        named = ((index, _NAME.fullmatch(section.name)) for index, section in sections)
        self._indices = {
            name[1]: index
            for index, name in named
            if name and split == bool(name[2] or name[1] in _OF_PACKAGES)
        }

    def __missing__(self, name: str) -> bytes:
        self[name] = b""
        try:
            if name in self._indices:
                self[name] = self._placement.contents(self._indices[name])
        except InputError as error:
            self.faults.append(error.message)
        return self[name]

    def part(self, spans: Mapping[str, slice]) -> "Sections":
        """One unit's share of a package. The strings are common to all."""
        part = Sections(self._placement, split=True)
        part.update({name: self[name][span] for name, span in spans.items()}, str=self["str"])
        return part

    def cursor(self, name: str, at: int, offset_bytes: int = 4) -> Cursor:
        return Cursor(self[name], at, self.order, offset_bytes)

    def integer(self, name: str, at: int, size: int) -> int:
        return int.from_bytes(self[name][at : at + size], self.order)

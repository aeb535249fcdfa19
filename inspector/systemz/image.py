"""What an s390x image knows beyond any other: PLT stubs, recorded mcount sites, and lines of assembly."""

from functools import cached_property

from inspector.elf.file import Symbol
from inspector.elf.image import Image

LINE_MARK = "line "  # no compiler writes a name with a blank, so these labels cannot collide

_LARL_R1 = b"\xc0\x10"  # how a PLT stub begins


class SystemzImage(Image):
    def is_label(self, symbol: Symbol) -> bool:
        return symbol.name.startswith(LINE_MARK)

    @cached_property
    def lines(self) -> dict[int, int]:
        """By address."""
        marks = filter(self.is_label, self.elf.symbols)
        numbers = ((mark, mark.name.removeprefix(LINE_MARK)) for mark in marks)
        return {self.placement.address_of(mark): int(line) for mark, line in numbers if line.isdecimal()}

    @cached_property
    def recorded_sites(self) -> set[int]:
        """The addresses that -mrecord-mcount has listed."""
        tables = [section.data for section in self.sections if section.name == "__mcount_loc"]
        return {int.from_bytes(table[at : at + 8]) for table in tables for at in range(0, len(table), 8)}

    def name_at(self, address: int) -> str:
        """The symbol at `address`, seen through a PLT stub; empty if there is none."""
        if address not in self.names and (stub := self.read(address, 6))[:2] == _LARL_R1:
            slot = address + 2 * int.from_bytes(stub[2:], signed=True)
            return self.names.get(self.integer(slot) or -1, "")
        return self.names.get(address, "")

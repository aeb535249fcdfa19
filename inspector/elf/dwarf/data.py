"""Typed data in the program's memory, each with the expression that the source would write for it."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from inspector.elf.dwarf.debug_info import DAMAGE
from inspector.elf.dwarf.expressions import Context, Unknown
from inspector.elf.dwarf.types import Dimension, Member, Type, extent, type_of
from inspector.elf.dwarf.units import At, Entry, Tag

_RESERVED = re.compile(r"_[_A-Z]|_vptr|_data$")  # the members of a library's class, or the compiler's
_STANDARD_ARRAY = re.compile(r"array<")
# Subscripting these gives what their one pointer points to.
_CONTAINER = re.compile(r"(?:vector(?!<bool\b)|valarray|basic_string|unique_ptr)<")


@dataclass(frozen=True)
class Datum:
    expression: str
    type: Type
    address: int
    context: Context
    index: tuple[int, ...] = ()  # the subscripts in the expression
    is_pointed_to: bool = False  # the expression is that of a pointer to it

    def __str__(self) -> str:
        return f"*{self.expression}" if self.is_pointed_to and not self.type.is_fortran else self.expression

    def span(self) -> range:
        """Its bytes, or those of a descriptor's elements. Empty if that is not known."""
        with suppress(*DAMAGE):
            if not self.type.is_descriptor:
                return range(self.address, self.address + self.type.size(self.context))
            if start := self._first_element():
                return range(start, start + extent(self.type.dimensions(self.context, self.address)))
        return range(0)

    def part_at(self, address: int) -> "Datum":
        """The smallest element or member that is sure to hold the address, and has a name in the source."""
        with suppress(*DAMAGE):
            if self.type.tag == Tag.ARRAY and not (self.type.is_descriptor and address == self.address):
                return self._element_at(address).part_at(address)
            if member := self._member_at(address):
                if not _RESERVED.match(member.name):
                    part = self.member(member).part_at(address)
                    return self if part.expression == self.expression else part  # not a mere base class
                if _STANDARD_ARRAY.match(self.type.name):
                    return replace(self, type=member.type).part_at(address)
        return self

    def scalar_at(self, address: int) -> "Datum":
        """As `part_at`, and on into a library's members, which add nothing to the expression."""
        part = self.part_at(address)
        with suppress(*DAMAGE):
            if member := part._member_at(address):
                inner = part.member(member).scalar_at(address)
                return replace(part, type=inner.type, address=inner.address)
        return part

    def member(self, member: Member) -> "Datum":
        moved = replace(self, type=member.type, address=self.address + member.offset)
        if not member.name:
            return moved
        operator = "%" if self.type.is_fortran else "->" if self.is_pointed_to else "."
        return replace(moved, expression=f"{self.expression}{operator}{member.name}", is_pointed_to=False)

    def element(self, index: tuple[int, ...], kind: Type, address: int) -> "Datum":
        name = f"(*{self.expression})" if str(self) != self.expression else self.expression
        subscripts = f"({','.join(map(str, index))})" if kind.is_fortran else "".join(f"[{i}]" for i in index)
        return Datum(name + subscripts, kind, address, self.context, (*self.index, *index))

    def target_at(self, block: range, address: int) -> "Datum":
        """For a pointer, container or descriptor that leads to the start of `block`: what holds `address`."""
        if self.type.is_descriptor:
            return self._element_at(address)
        is_pointer = self.type.tag == Tag.POINTER or self.type.is_reference
        kind = self.type.target if is_pointer else contents(self.type)
        size = kind.size(self.context)
        if not size or kind.is_descriptor:
            raise Unknown
        if self.type.is_reference:
            return replace(self, type=kind, address=block.start)
        may_be_single = is_pointer or (
            self.type.name.startswith("unique_ptr<") and "[]" not in self.type.name
        )
        if may_be_single and ((len(block) == size and kind.tag != Tag.ARRAY) or _is_open_ended(kind)):
            return replace(
                self, expression=self._operand(), type=kind, address=block.start, is_pointed_to=True
            )
        if kind.is_fortran:  # its pointers have no arithmetic
            return replace(self, type=kind, address=block.start)
        number = (address - block.start) // size
        return self.element((number,), kind, block.start + number * size)

    def _operand(self) -> str:
        return f"({self})" if str(self) != self.expression else self.expression

    def _first_element(self) -> int:
        if self.type.entry and self.type.is_descriptor:
            return self.context.evaluate(self.type.entry, At.DATA_LOCATION, self.address)
        return self.address

    def _element_at(self, address: int) -> "Datum":
        dimensions = self.type.dimensions(self.context, self.address)
        rest, numbers = address - self._first_element(), dict[int, int]()
        # Where a length is 1 two strides are equal, and the other dimension moves.
        for position, each in sorted(enumerate(dimensions), key=lambda pair: _coarseness(pair[1])):
            number, rest = (
                (0, rest) if each.length == 1 and len(dimensions) > 1 else divmod(rest, each.stride)
            )
            if number < 0 or number >= (each.length or number + 1):
                raise Unknown
            numbers[position] = each.first + number
        if rest >= self.type.target.size(self.context):
            raise Unknown
        index = tuple(numbers[position] for position in range(len(dimensions)))
        return self.element(index, self.type.target, address - rest)

    def _member_at(self, address: int) -> Member | None:
        """An empty base class shares its address with what follows. The last array may have no length."""
        offset = address - self.address
        for member in reversed([*self.type.members()]):
            size = member.type.size(self.context)
            is_open = member.type.tag == Tag.ARRAY and not size
            is_empty = size == 1 and member.type.is_record and not any(member.type.members())
            if member.offset <= offset and (is_open or offset < member.offset + size) and not is_empty:
                return member
        return None


def variable_in(context: Context, entry: Entry) -> Datum | None:
    """None if it has no name or no address."""
    with suppress(*DAMAGE):
        if name := entry.name():
            return Datum(name, type_of(entry), context.evaluate(entry, At.LOCATION), context)
    return None


def is_library_class(kind: Type) -> bool:
    """Or holds one."""
    if kind.tag == Tag.ARRAY:
        return is_library_class(kind.target)
    return any(_RESERVED.match(each.name) or is_library_class(each.type) for each in kind.members())


def _coarseness(dimension: Dimension) -> int:
    return -dimension.stride


def _is_open_ended(kind: Type) -> bool:
    """A structure with a flexible array member."""
    last = [*kind.members()][-1:]
    return any(each.type.tag == Tag.ARRAY and not each.type.size() for each in last)


def contents(container: Type) -> Type:
    def pointers(kind: Type) -> list[Type]:
        if kind.tag == Tag.POINTER:
            return [kind]
        return [
            pointer for member in kind.members() if not member.offset for pointer in pointers(member.type)
        ]

    found = pointers(container) if _CONTAINER.match(container.name) else []
    return found[0].target if len(found) == 1 else Type()


def leads_on(kind: Type) -> bool:
    """Whether `target_at` can follow it."""
    return kind.tag == Tag.POINTER or kind.is_reference or kind.is_descriptor or bool(contents(kind).entry)

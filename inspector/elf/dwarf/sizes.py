"""The size of a type."""

from math import prod

from inspector.elf.dwarf.units import At, Entry, Tag

_POINTER_BYTES = 8
_FORTRAN = {0x07, 0x08, 0x0E, 0x22, 0x23, 0x2D}  # languages whose arrays start at 1


def type_size(entry: Entry | None) -> int:
    """0 if it is unknown, or known only when the program runs."""
    if entry is None:
        return 0
    if At.BYTE_SIZE in entry.forms:
        return entry.number(At.BYTE_SIZE)
    if entry.tag in (Tag.POINTER, Tag.REFERENCE, Tag.RVALUE_REFERENCE):
        return _POINTER_BYTES
    size = type_size(entry.follow(At.TYPE))
    if entry.tag == Tag.ARRAY:
        return size * prod(_length(each) for _, each in entry.descendants() if each.tag == Tag.SUBRANGE)
    return size


def _length(dimension: Entry) -> int:
    if At.COUNT in dimension.forms:
        return 0 if dimension.follow(At.COUNT) else dimension.number(At.COUNT)
    first = dimension.number(At.LOWER_BOUND, int(dimension.unit.root.number(At.LANGUAGE) in _FORTRAN))
    last = first - 1 if dimension.follow(At.UPPER_BOUND) else dimension.number(At.UPPER_BOUND, first - 1)
    return max(last - first + 1, 0)

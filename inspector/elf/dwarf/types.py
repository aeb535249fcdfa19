"""Types: their sizes, members and dimensions, and the values that their bytes stand for."""

import math
import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from inspector.algorithms.integers import signed
from inspector.elf.dwarf.expressions import Context, Unknown
from inspector.elf.dwarf.units import At, Entry, Tag
from inspector.model.finding import Value

_POINTER_BYTES = 8
_ALIASES = (Tag.TYPEDEF, Tag.CONST, Tag.VOLATILE, Tag.RESTRICT, Tag.ATOMIC)
_LONGEST_ALIASING = 64
_BOOLEAN, _COMPLEX, _FLOAT, _SIGNED, _SIGNED_CHARACTER, _UNSIGNED, _UNSIGNED_CHARACTER = range(2, 9)
_FLOAT_FORMATS = {2: "e", 4: "f", 8: "d"}
_NOTHING_KNOWN = Context()


class Dimension(NamedTuple):
    first: int
    length: int | None  # if it is known
    stride: int  # in bytes


class Member(NamedTuple):
    name: str  # empty for a base class, or an anonymous structure or union
    offset: int
    type: "Type"


class Type(NamedTuple):
    """Without its typedefs and qualifiers. It has no entry if it is `void`, or not known."""

    entry: Entry | None = None

    @property
    def tag(self) -> int:
        return self.entry.tag if self.entry else 0

    @property
    def name(self) -> str:
        return self.entry.name() if self.entry else ""

    @property
    def target(self) -> "Type":
        """What it points or refers to, or its elements' type."""
        return type_of(self.entry) if self.entry else self

    @property
    def is_record(self) -> bool:
        return self.tag in (Tag.STRUCTURE, Tag.CLASS)

    @property
    def is_reference(self) -> bool:
        return self.tag in (Tag.REFERENCE, Tag.RVALUE_REFERENCE)

    @property
    def is_fortran(self) -> bool:
        return self.entry is not None and self.entry.unit.is_fortran

    @property
    def is_descriptor(self) -> bool:
        """A Fortran array whose elements lie elsewhere."""
        return self.entry is not None and At.DATA_LOCATION in self.entry.forms

    def size(self, context: Context = _NOTHING_KNOWN) -> int:
        """0 if it is not known. Of a descriptor, only the address of the elements counts."""
        if self.entry is None:
            return 0
        if At.BYTE_SIZE in self.entry.forms:
            return self.entry.number(At.BYTE_SIZE)
        if self.tag == Tag.POINTER or self.is_reference or self.is_descriptor:
            return _POINTER_BYTES
        if self.tag == Tag.ARRAY:
            with suppress(LookupError):
                return extent(self.dimensions(context))
        return self.target.size(context) if self.tag == Tag.ENUMERATION else 0

    def members(self) -> Sequence[Member]:
        """Those that have bytes of their own at a fixed offset: no bit-field, and no virtual base."""
        return _members(self.entry) if self.entry and self.is_record else ()

    def bit_fields(self) -> list[str]:
        parts = self.entry.children() if self.entry and self.is_record else []
        return [each.name() for each in parts if At.BIT_SIZE in each.forms]

    def dimensions(self, context: Context, address: int | None = None) -> list[Dimension]:
        """Of an array, as the source orders them. `address` is that of its descriptor."""
        ranges = [each for each in self.entry.children() if each.tag == Tag.SUBRANGE] if self.entry else []
        found: list[Dimension] = []
        stride = self.target.size(context)
        for each in ranges if self.is_fortran else reversed(ranges):
            first = _bound(each, At.LOWER_BOUND, context, address) if At.LOWER_BOUND in each.forms else None
            first = int(self.is_fortran) if first is None else first
            if At.BYTE_STRIDE in each.forms:
                stride = _bound(each, At.BYTE_STRIDE, context, address)
            if not stride or (stride < 0 and context.code is None):  # only a debugger copes with those
                raise Unknown
            length = _length(each, first, context, address)
            found.append(Dimension(first, length, stride))
            stride *= length or 0
        if not found:
            raise Unknown
        return found if self.is_fortran else found[::-1]

    def value(self, data: bytes) -> Value | None:
        """None unless it is a scalar, and these are all of its bytes."""
        if self.entry is None or not data or len(data) != self.size():
            return None
        order, encoding = self.entry.unit.sections.order, self.entry.number(At.ENCODING)
        number = int.from_bytes(data, order)
        if self.tag == Tag.POINTER or self.is_reference:
            return f"{number:#x}"
        if self.tag == Tag.ENUMERATION:
            mask = (1 << 8 * len(data)) - 1
            names = (
                each.name() for each in self.entry.children() if each.number(At.CONSTANT) & mask == number
            )
            return next(names, "") or self.target.value(data)
        if encoding == _FLOAT and len(data) in _FLOAT_FORMATS:
            return _real(data, order)
        if encoding == _COMPLEX and (half := len(data) // 2) in _FLOAT_FORMATS:
            return f"({_real(data[:half], order)}, {_real(data[half:], order)})"
        if encoding in (_SIGNED, _SIGNED_CHARACTER):
            number = signed(number, 8 * len(data))
        elif encoding not in (_BOOLEAN, _UNSIGNED, _UNSIGNED_CHARACTER):
            return None
        return number if -(1 << 63) <= number < 1 << 64 else str(number)


@lru_cache(maxsize=1024)  # each step along a pointer asks again
def _members(record: Entry) -> tuple[Member, ...]:
    parts = (each for each in record.children() if each.tag in (Tag.MEMBER, Tag.INHERITANCE))
    return tuple(
        Member(each.name(), offset, type_of(each))
        for each in parts
        if isinstance(offset := each.get(At.MEMBER_LOCATION), int) and At.BIT_SIZE not in each.forms
    )


def type_of(entry: Entry) -> Type:
    """Of a variable or a member, or what a function returns."""
    found = declared_type(entry).entry
    if found and At.DECLARATION in found.forms and found.tag in (Tag.STRUCTURE, Tag.CLASS):
        return Type(_definition(found))
    return Type(found)


def declared_type(entry: Entry) -> Type:
    """A structure that its unit only declares is not looked for in the others."""
    found = entry.holder(At.TYPE).follow(At.TYPE)
    for _ in range(_LONGEST_ALIASING):
        if found is None or found.tag not in _ALIASES:
            break
        found = found.follow(At.TYPE)
    return Type(found)


def extent(dimensions: list[Dimension]) -> int:
    """The bytes that an array spans, or 0 if a length is not known."""
    if not all(each.length for each in dimensions):
        return 0
    return sum(((each.length or 0) - 1) * each.stride for each in dimensions) + min(
        each.stride for each in dimensions
    )


def _definition(declaration: Entry) -> Entry:
    """Compilers describe a C++ class in only one unit. Namesakes that differ are left alone."""
    found = [each for unit in declaration.unit.siblings for each in unit.records.get(declaration.name(), ())]
    shapes = {(each.number(At.BYTE_SIZE), each.number(At.DECLARED_LINE)) for each in found}
    return found[0] if len(shapes) == 1 else declaration


def _length(dimension: Entry, first: int, context: Context, address: int | None) -> int | None:
    with suppress(LookupError):
        if At.COUNT in dimension.forms:
            return _bound(dimension, At.COUNT, context, address)
        return max(_bound(dimension, At.UPPER_BOUND, context, address) - first + 1, 0)
    return None


def _bound(dimension: Entry, name: int, context: Context, address: int | None) -> int:
    """A constant, an expression, or another variable."""
    if variable := dimension.follow(name):
        if At.CONSTANT in variable.forms:
            return variable.number(At.CONSTANT)
        size = type_of(variable).size()
        return signed(context.contents(variable, size), 8 * size)
    value = dimension.get(name)
    return signed(value, 64) if isinstance(value, int) else context.evaluate(dimension, name, address)


def _real(data: bytes, order: str) -> Value:
    layout = (">" if order == "big" else "<") + _FLOAT_FORMATS[len(data)]
    (number,) = struct.unpack(layout, data)
    if not math.isfinite(number):
        return str(number)
    # The fewest digits that give these bytes: 0.1f is not 0.10000000149011612.
    for digits in range(1, 17):
        with suppress(OverflowError):
            if struct.pack(layout, short := float(f"{number:.{digits}g}")) == data:
                return short
    return float(number)

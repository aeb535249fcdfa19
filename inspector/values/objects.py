"""What an expression stands for: a number, a pointer, an array, or any other typed data."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.algorithms.integers import signed
from inspector.elf.dwarf.expressions import Context, Held, Unknown, known_bytes
from inspector.elf.dwarf.types import Dimension, Type, type_of
from inspector.elf.dwarf.units import At, Entry, Tag
from inspector.machine.memory import LOWEST_ADDRESS
from inspector.model.errors import InputError

BOOLEAN, COMPLEX, FLOAT, SIGNED, SIGNED_CHARACTER, UNSIGNED, UNSIGNED_CHARACTER = range(2, 9)
_RECORDS = (Tag.STRUCTURE, Tag.CLASS, Tag.UNION)
_BIT_OFFSET, _STRING_LENGTH, _ALLOCATED, _ASSOCIATED, _DATA_BIT_OFFSET = 0x0C, 0x19, 0x4E, 0x4F, 0x6B
_MOST_BYTES = 1 << 30
_EXTENDED_BYTES = 10  # of x87's long double


class Absent(InputError):
    """A value that the program itself lacks at the moment. Its message is shown in place of one."""


class Storage(NamedTuple):
    """The program's memory, or the bytes of a value that lies in registers. Those begin at address 0."""

    context: Context
    held: Held | None = None

    def read(self, address: int, size: int) -> bytes:
        if self.held is not None:
            return known_bytes(self.held, address, size)
        if (
            not LOWEST_ADDRESS <= address < 1 << 63
            or size > _MOST_BYTES
            or len(data := self.context.read(address, size)) < size
        ):
            raise Absent(f"no memory at {address % 2**64:#x}")
        return data


class Field(NamedTuple):
    name: str  # empty for a base class, or an anonymous structure or union
    entry: Entry
    offset: int  # in bits
    bits: int  # of a bit-field, or 0


class Data(NamedTuple):
    type: Type
    address: int
    storage: Storage
    declared: Entry | None = None  # what has its type, under the name that the source gives it
    field: Field | None = None  # if it is a bit-field

    @property
    def encoding(self) -> int:
        kind = self.type.target if self.type.tag == Tag.ENUMERATION else self.type
        return kind.entry.number(At.ENCODING) if kind.entry else UNSIGNED if self.type.entry else 0

    @property
    def is_record(self) -> bool:
        return self.type.tag in _RECORDS

    def size(self) -> int:
        if self.field:
            return (self.field.offset % 8 + self.field.bits + 7) // 8
        if (entry := self.type.entry) and _STRING_LENGTH in entry.forms:
            context, length = self.storage.context, entry.follow(_STRING_LENGTH)
            if length:
                return context.contents(length, type_of(length).size())
            return context.integer(entry, context.evaluate(entry, _STRING_LENGTH, self.address))
        return self.type.size(self.storage.context)

    def bytes(self) -> bytes:
        return self.storage.read(self.address, self.size())

    def number(self) -> "Number":
        """Of a base type or an enumeration."""
        assert self.type.entry
        data, order, encoding = self.bytes(), self.type.entry.unit.sections.order, self.encoding
        if encoding in (FLOAT, COMPLEX):
            return _real(data, self.type) if encoding == FLOAT else complex(*(
                _real(half, self.type) for half in (data[: len(data) // 2], data[len(data) // 2 :])
            ))  # fmt: skip
        number, bits = int.from_bytes(data, order), 8 * len(data)
        if field := self.field:
            number >>= field.offset % 8 if order == "little" else bits - field.offset % 8 - field.bits
            bits = field.bits
        if encoding == BOOLEAN:
            return bool(number % (1 << bits))
        return signed(number, bits) if encoding in (SIGNED, SIGNED_CHARACTER) else number % (1 << bits)

    def pointer(self) -> "Pointer":
        assert self.type.entry
        address = int.from_bytes(self.storage.read(self.address, 8), self.type.entry.unit.sections.order)
        return Pointer(self.type.target, address, Storage(self.storage.context))

    def members(self) -> Iterator[tuple[str, "Data"]]:
        """With those of its bases, and of its anonymous members."""
        for field in fields_of(self.type.entry) if self.type.entry and self.is_record else ():
            with suppress(LookupError):
                start = field.offset // 8 + self.address
                if isinstance(field.entry.get(At.MEMBER_LOCATION), bytes):  # a virtual base, or old DWARF
                    start = self.storage.context.evaluate(field.entry, At.MEMBER_LOCATION, self.address)
                member = Data(
                    type_of(field.entry), start, self.storage, field.entry, field if field.bits else None
                )
                yield from [(field.name, member)] if field.name else member.members()

    def member(self, name: str) -> "Data | None":
        """A class's own comes after its bases', and hides it."""
        return dict(self.members()).get(name)


class Pointer(NamedTuple):
    target: Type
    address: int
    storage: Storage

    def moved(self, count: int) -> "Pointer":
        return self._replace(address=self.address + count * (self.target.size(self.storage.context) or 1))

    def data(self) -> Data:
        if self.target.entry is None:
            raise InputError("a pointer to void has no target; cast it, as in *(double *)p")
        return Data(self.target, self.address, self.storage)

    def array(self, length: int) -> "Array":
        return Array(self.data(), (Dimension(0, length, self.moved(1).address - self.address),))


class Array(NamedTuple):
    first: Data
    dimensions: tuple[Dimension, ...]  # as the source orders them
    whole: Data | None = None  # if it is all of a variable or a container

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(each.length or 0 for each in self.dimensions)

    def at(self, position: int, index: int) -> "Array | Data":
        """With the dimension at that position fixed."""
        return self.section(position, index, 1)._without(position)

    def section(self, position: int, first: int, length: int) -> "Array":
        """C keeps no bounds, so only a section is known to lie outside them."""
        dimension, dimensions = self.dimensions[position], [*self.dimensions]
        last = dimension.first + (dimension.length or 0) - 1
        if dimension.length is not None and length > 0 and not dimension.first <= first <= last + 1 - length:
            outside = first if not dimension.first <= first <= last else first + length - 1
            raise Absent(f"index {outside} is outside {dimension.first} to {last}")
        dimensions[position] = dimension._replace(
            first=first if self.first.type.is_fortran else 0, length=max(length, 0)
        )
        start = self.first.address + (first - dimension.first) * dimension.stride
        return Array(self.first._replace(address=start), tuple(dimensions))

    def _without(self, position: int) -> "Array | Data":
        rest = self.dimensions[:position] + self.dimensions[position + 1 :]
        return Array(self.first, rest) if rest else self.first

    def span(self) -> range:
        reaches = [((each.length or 0) - 1) * each.stride for each in self.dimensions]
        start = self.first.address + sum(min(reach, 0) for reach in reaches)
        return range(start, start + sum(map(abs, reaches)) + self.first.size() if all(self.shape) else start)

    def element_type(self) -> "np.dtype[Any] | None":
        """None unless it holds numbers that NumPy has."""
        first = self.first
        letter = {FLOAT: "f", COMPLEX: "c", SIGNED: "i", SIGNED_CHARACTER: "i"}.get(first.encoding, "u")
        size = first.type.size() >> (letter == "c")
        if first.type.entry and first.type.tag in (Tag.BASE, Tag.ENUMERATION) and size in (1, 2, 4, 8):
            order = ">" if first.type.entry.unit.sections.order == "big" else "<"
            return np.dtype(f"{order}{letter}{first.type.size()}")
        return None

    def numbers(self) -> NDArray[Any]:
        if (kind := self.element_type()) is None:
            raise InputError("its elements are not numbers")
        span, strides = self.span(), [each.stride for each in self.dimensions]
        if len(span) > _MOST_BYTES:
            raise InputError("it spans more than 1 GiB; take a section of it")
        if not span:
            return np.zeros(self.shape, kind.newbyteorder("="))
        data = self.first.storage.read(span.start, len(span))
        return np.ndarray(self.shape, kind, data, self.first.address - span.start, strides).astype(
            kind.newbyteorder("=")
        )


Number = int | complex | np.floating[Any]
Object = Number | Data | Pointer | Array


def variable_data(variable: Entry, context: Context) -> Data:
    """Raises `LookupError` if it was optimised out."""
    kind = type_of(variable)
    place = context.place(variable, kind.size(context))
    if isinstance(place, int):
        return Data(kind, place, Storage(context), variable)
    if not any(byte is not None for byte in place):
        raise Unknown
    return Data(kind, 0, Storage(context, place), variable)


def array_of(data: Data) -> Array:
    """Of an array type. Arrays of arrays become one."""
    entry, context, start = data.type.entry, data.storage.context, data.address
    assert entry
    for state, word in ((_ALLOCATED, "allocated"), (_ASSOCIATED, "associated")):
        if state in entry.forms and not context.evaluate(entry, state, data.address):
            raise Absent(f"not {word}")
    if data.type.is_descriptor:
        start = context.evaluate(entry, At.DATA_LOCATION, data.address)
    first = Data(
        data.type.target, start, Storage(context) if data.type.is_descriptor else data.storage, entry
    )
    dimensions = data.type.dimensions(context, data.address)
    if first.type.tag == Tag.ARRAY and not first.type.is_descriptor:
        inner = array_of(first)
        return Array(inner.first, (*dimensions, *inner.dimensions), data)
    return Array(first, tuple(dimensions), data)


@lru_cache(maxsize=4096)
def fields_of(record: Entry) -> list[Field]:
    """Static members have no place in it."""
    return [
        Field(each.name(), each, _bit_offset(each), each.number(At.BIT_SIZE))
        for each in record.children()
        if each.tag in (Tag.MEMBER, Tag.INHERITANCE) and At.DECLARATION not in each.forms
    ]


def _bit_offset(member: Entry) -> int:
    offset = member.number(_DATA_BIT_OFFSET) + 8 * member.number(At.MEMBER_LOCATION)
    if _BIT_OFFSET not in member.forms:
        return offset
    from_top = signed(member.number(_BIT_OFFSET))  # of its unit of storage
    if member.unit.sections.order == "big":
        return offset + from_top
    return (
        offset
        + 8 * member.number(At.BYTE_SIZE, type_of(member).size())
        - from_top
        - member.number(At.BIT_SIZE)
    )


def _real(data: bytes, kind: Type) -> np.floating[Any]:
    """Wider ones are rounded to double precision."""
    assert kind.entry
    order = kind.entry.unit.sections.order
    if len(data) <= 8:
        value: np.floating[Any] = np.frombuffer(data, f"{'>' if order == 'big' else '<'}f{len(data)}")[0]
        return value
    is_extended = order == "little" and ("long double" in kind.name or "=10" in kind.name)
    number, bits = (
        int.from_bytes(data[:_EXTENDED_BYTES] if is_extended else data, order),
        64 if is_extended else 112,
    )
    sign, exponent, fraction = number >> bits + 15, number >> bits & 0x7FFF, number % (1 << bits)
    mantissa = fraction / 2**63 if is_extended else fraction / 2**bits + bool(exponent)
    size = math.nan if exponent == 0x7FFF and mantissa != 1 else math.inf
    with suppress(OverflowError):
        size = size if exponent == 0x7FFF else math.ldexp(mantissa, exponent - 16383)
    return np.float64(-size if sign else size)

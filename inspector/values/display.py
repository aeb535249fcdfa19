"""Objects as the user sees them: their text, their type's name, and the parts that they expand to."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from inspector.elf.dwarf.debug_info import DAMAGE
from inspector.elf.dwarf.types import Dimension
from inspector.elf.dwarf.units import At, Entry, Tag
from inspector.model.errors import InputError
from inspector.model.finding import Value
from inspector.model.values import OPTIMISED_OUT, Variable
from inspector.values.containers import resolved, string_of
from inspector.values.objects import (
    SIGNED_CHARACTER,
    UNSIGNED_CHARACTER,
    Absent,
    Array,
    Data,
    Number,
    Object,
    Pointer,
)

Getter = Callable[[], Object]

_MOST_SCALARS = 200  # in one text
_LONGEST_TEXT = 200  # of what a char * points to
_SUBROUTINE = 0x15
_MARKS = {Tag.POINTER: "*", Tag.REFERENCE: "&", Tag.RVALUE_REFERENCE: "&&"}
_DEFAULT_ARGUMENT = re.compile(r", std::(?:__\w+::)?(?:allocator|char_traits|default_delete)<")
_IS_PRIMARY = re.compile(r"[\w:$]+(?:(?:\.|->|%)\w+|\[[^][]*\]|\([^()]*\))*")
_ESCAPES = {0: "\\0", 9: "\\t", 10: "\\n", 13: "\\r", 92: "\\\\"}


def describe(name: str, expression: str, get: Getter, declared: Entry | None = None) -> Variable:
    """Whatever keeps it from having a value is told in its place."""
    try:
        value, writer = resolved(get()), _Writer()
        if isinstance(value, Data) and value.type.tag == Tag.BASE:  # the common case, of every visit
            number, is_in_memory = value.number(), value.storage.held is None
            text, plain = _typed_number(value, number), _scalar(number)
            return Variable(
                name,
                expression,
                type_name(value),
                text if plain is None else plain,
                text,
                is_in_memory=is_in_memory,
            )
        text = writer.text(value)
        scalar = _scalar(value)
        is_numeric = isinstance(value, Array) and value.element_type() is not None
        data = value.first if isinstance(value, Array) else value
        return Variable(
            name,
            expression,
            type_name(value),
            text if scalar is None else scalar,
            text,
            parts=_count_parts(value),
            shape=value.shape if isinstance(value, Array) and is_numeric else (),
            origin=tuple(each.first for each in value.dimensions) if isinstance(value, Array) else (),
            is_in_memory=isinstance(data, Data) and data.storage.held is None,
            is_optimised_out=writer.has_gaps,
        )
    except InputError as error:
        text, lost, is_mistaken = f"<{error.message}>", False, not isinstance(error, Absent)
    except DAMAGE:
        text, lost, is_mistaken = OPTIMISED_OUT, True, False
    kind = _declared_name(declared) if declared else ""
    return Variable(
        name, expression, kind, text, text, is_optimised_out=lost, error=text[1:-1], is_mistaken=is_mistaken
    )


def parts_of(expression: str, value: Object, is_fortran: bool, start: int) -> Iterator[Variable]:
    """Its elements or members, from that position on. A pointer has those of its target."""
    owner = expression if _IS_PRIMARY.fullmatch(expression) else f"({expression})"
    joint = "%" if is_fortran else "."
    if pointer := _pointer(value):
        value, joint = resolved(pointer.data()), "->"
        if not (isinstance(value, Data) and value.is_record and string_of(value) is None):
            yield describe(f"*{owner}", f"*{owner}", pointer.data)
            return
    if isinstance(value, Array):
        position = len(value.dimensions) - 1 if is_fortran else 0
        dimension = value.dimensions[position]
        for index in range(dimension.first + start, dimension.first + (dimension.length or 0)):
            name = f"({':,' * position}{index})" if is_fortran else f"[{index}]"
            yield describe(name, _subscripted(owner, name, is_fortran), partial(value.at, position, index))
    elif isinstance(value, Data):
        for name, member in islice(_own_members(value), start, None):
            yield describe(name, f"{owner}{joint}{name}", partial(resolved, member), member.declared)


def _subscripted(owner: str, subscripts: str, is_fortran: bool) -> str:
    """Fortran subscripts a section in place."""
    if is_fortran and (section := re.fullmatch(r"(.*)\(((?::,)*):((?:,-?\d+)+)\)", owner)):
        return f"{section[1]}{subscripts[:-1]}{section[3]})"
    return owner + subscripts


def type_name(value: Object) -> str:
    if isinstance(value, Array):
        if value.whole and value.whole.is_record:
            return type_name(value.whole)
        if not value.first.type.is_fortran:
            return type_name(value.first) + "".join(f"[{each.length or ''}]" for each in value.dimensions)
        return f"{type_name(value.first)} ({','.join(map(_bounds, value.dimensions))})"
    if isinstance(value, Pointer):
        return f"{_name(value.target.entry)} *"
    if isinstance(value, Data):
        return _declared_name(value.declared) if value.declared else _name(value.type.entry)
    return {np.float32: "float", np.float64: "double"}.get(type(value), type(value).__name__)


def _bounds(dimension: Dimension) -> str:
    first, length, _ = dimension
    return f"{f'{first}:' * (first != 1)}{'*' if length is None else first + length - 1}"


def _declared_name(holder: Entry) -> str:
    return _name(holder.holder(At.TYPE).follow(At.TYPE))


@lru_cache(maxsize=4096)
def _name(kind: Entry | None) -> str:
    if kind is None:
        return "void"
    if kind.tag in _MARKS:
        target = _declared_name(kind)
        return f"{target}{'' if target.endswith('*') else ' '}{_MARKS[kind.tag]}"
    if kind.tag == Tag.CONST and not (target := _declared_name(kind)).endswith("*"):
        return f"const {target}"
    if kind.tag in (Tag.CONST, Tag.VOLATILE, Tag.RESTRICT, Tag.ATOMIC):
        return _declared_name(kind)
    if kind.tag == Tag.ARRAY:
        return f"{_declared_name(kind)}[]"
    unnamed = {_SUBROUTINE: "function", Tag.STRING: "character"}.get(kind.tag, "{...}")
    return _without_default_arguments(kind.name()) or unnamed


def _without_default_arguments(name: str) -> str:
    while found := _DEFAULT_ARGUMENT.search(name):
        end, depth = found.end(), 1
        while depth and end < len(name):
            depth += {"<": 1, ">": -1}.get(name[end], 0)
            end += 1
        name = name[: found.start()] + name[end:].lstrip()
    return name


def _pointer(value: Object) -> Pointer | None:
    """One that leads to data."""
    if isinstance(value, Data) and value.type.tag == Tag.POINTER:
        value = value.pointer()
    return (
        value
        if isinstance(value, Pointer) and value.address and value.target.tag not in (0, _SUBROUTINE)
        else None
    )


def _own_members(value: Data) -> list[tuple[str, Data]]:
    return [each for each in dict(value.members()).items() if not each[0].startswith("_vptr")]


def _count_parts(value: Object) -> int:
    if pointer := _pointer(value):
        with suppress(InputError, *DAMAGE):
            if isinstance(target := resolved(pointer.data()), Data) and target.is_record:
                return _count_parts(target) or 1
        return 1
    if isinstance(value, Array):
        return value.shape[-1 if value.first.type.is_fortran else 0]
    return (
        len(_own_members(value))
        if isinstance(value, Data) and value.is_record and string_of(value) is None
        else 0
    )


def _is_character(data: Data) -> bool:
    """Not `uint8_t`, which stands for numbers."""
    is_byte = data.type.tag == Tag.BASE and data.encoding in (SIGNED_CHARACTER, UNSIGNED_CHARACTER)
    return is_byte and "int8" not in type_name(data)


def _string(value: Object) -> bytes | None:
    if (
        isinstance(value, Array)
        and len(value.shape) == 1
        and _is_character(value.first)
        and value.first.type.name == "char"
    ):
        return value.first.storage.read(value.first.address, min(value.shape[0], 1 << 16)).partition(b"\0")[0]
    return string_of(value) if isinstance(value, Data) else None


def _scalar(value: Object) -> Value | None:
    """As JSON is to have it."""
    if (string := _string(value)) is not None:
        return string.decode(errors="replace")
    if isinstance(value, Data) and value.type.tag in (Tag.BASE, Tag.POINTER):
        value = value.number() if value.type.tag == Tag.BASE else value.pointer()
    if isinstance(value, Pointer):
        return f"{value.address:#x}"
    if isinstance(value, np.floating):
        return float(str(value)) if math.isfinite(value) else None  # 0.1f is not 0.10000000149011612
    return value if isinstance(value, int) and -(1 << 63) <= value < 1 << 64 else None


def _quoted(data: bytes, quote: str = '"') -> str:
    def shown(letter: str) -> str:
        plain = letter if letter.isprintable() else f"\\x{ord(letter) & 255:02x}"
        return _ESCAPES.get(ord(letter), "\\" * (letter == quote) + plain)

    text = "".join(map(shown, data[:_LONGEST_TEXT].decode(errors="surrogateescape")))
    return f"{quote}{text}{quote}{'...' * (len(data) > _LONGEST_TEXT)}"


class _Writer:
    def __init__(self) -> None:
        self._left, self.has_gaps = _MOST_SCALARS, False

    def text(self, value: Object) -> str:
        self._left -= 1
        if (string := _string(value)) is not None:
            return _quoted(string)
        if isinstance(value, Array):
            position = len(value.dimensions) - 1 if value.first.type.is_fortran else 0
            first, length, _ = value.dimensions[position]
            if length is None:
                return f"{{...}} at {value.first.address:#x}"
            return self._list(
                ("", partial(value.at, position, index)) for index in range(first, first + length)
            )
        if isinstance(value, Pointer):
            return self._pointer(value)
        if not isinstance(value, Data):
            return _number(value)
        if value.is_record:
            if value.type.entry and At.DECLARATION in value.type.entry.forms:
                return "<not described by the compiler>"
            return self._list((f"{name} = ", partial(resolved, each)) for name, each in _own_members(value))
        if value.type.tag in (Tag.BASE, Tag.ENUMERATION):
            return _typed_number(value, value.number())
        return (
            self._pointer(value.pointer())
            if value.type.tag == Tag.POINTER
            else f"{{...}} at {value.address:#x}"
        )

    def _list(self, parts: Iterator[tuple[str, Getter]]) -> str:
        texts = []
        for label, get in parts:
            if self._left < 0:
                texts.append("...")
                break
            try:
                texts.append(label + self.text(resolved(get())))
            except InputError as error:
                texts.append(f"{label}<{error.message}>")
            except DAMAGE:
                self.has_gaps = True
                texts.append(label + OPTIMISED_OUT)
        return f"{{{', '.join(texts)}}}"

    def _pointer(self, pointer: Pointer) -> str:
        text = f"{pointer.address % 2**64:#x}"
        if 0 < pointer.address < 1 << 63 and pointer.target.name == "char":
            data = pointer.storage.context.read(pointer.address, _LONGEST_TEXT + 1)
            return f"{text} {_quoted(data.partition(bytes(1))[0])}" if data else text
        return text


def _typed_number(value: Data, number: Number) -> str:
    if isinstance(number, int) and value.type.entry and value.type.tag == Tag.ENUMERATION:
        mask, enumerators = (1 << 8 * value.type.size()) - 1, value.type.entry.children()
        names = (each.name() for each in enumerators if each.number(At.CONSTANT) & mask == number & mask)
        return next(names, str(number))
    if isinstance(number, bool) and value.type.is_fortran:
        return ".true." if number else ".false."
    if isinstance(number, int) and -128 <= number < 256 and _is_character(value):
        return f"{number} {_quoted(bytes([number & 255]), chr(39))}"
    return _number(number)


def _number(number: Number) -> str:
    return f"({number.real}, {number.imag})" if isinstance(number, complex) else str(number).lower()

"""Sees through references, descriptors and the classes of libstdc++ and libc++, to what the user means."""

import re
from functools import lru_cache

from inspector.elf.dwarf.types import Dimension
from inspector.elf.dwarf.units import At, Tag, Unit
from inspector.values.objects import Absent, Array, Data, Object, Pointer, Storage, array_of

_NAMESPACE = 0x39
_TEMPLATE = re.compile(r"(\w+)<")
_STRING = re.compile(r"basic_string<char[,>]")
_LONGEST_STRING = 1 << 20
_DEEPEST = 6
# The members that hold a class's contents, by its name. Each has libstdc++'s names, and then libc++'s.
_BEGIN_AND_END = {
    "vector": (("_M_start", "_M_finish"), ("__begin_", "__end_")),
    "valarray": (("__begin_", "__end_"),),
}
_BEGIN_AND_SIZE = {
    "vector": (("__begin_", "__size_"),),
    "valarray": (("_M_data", "_M_size"),),
    "span": (("_M_ptr", "_M_extent_value"), ("__data_", "__size_")),
    "basic_string_view": (("_M_str", "_M_len"), ("__data_", "__size_")),
}
_WRAPPED = {
    "array": ("_M_elems", "__elems_"),
    "shared_ptr": ("_M_ptr", "__ptr_"),
    "unique_ptr": ("_M_head_impl", "__ptr_", "__value_"),
    "atomic": ("_M_i", "_M_fp", "_M_p", "__a_value"),
    "complex": ("_M_value",),
}


def resolved(value: Object) -> Object:
    """Arrays and containers become an `Array`, and smart pointers plain ones."""
    if not isinstance(value, Data):
        return value
    kind = value.type
    if kind.is_reference or (kind.tag == Tag.POINTER and kind.is_fortran and kind.target.entry):
        if not (pointer := value.pointer()).address:
            raise Absent("not associated" if kind.is_fortran else "a null reference")
        return resolved(pointer.data()._replace(declared=kind.entry))
    if kind.tag == Tag.ARRAY:
        return _with_inner_arrays(array_of(value))
    template = _TEMPLATE.match(kind.name) if value.is_record else None
    contents = _contents(value, template[1]) if template else None
    return (
        contents._replace(whole=value)
        if isinstance(contents, Array)
        else value
        if contents is None
        else contents
    )


def leads_elsewhere(value: Data) -> bool:
    """Whether what it stands for moves when it is written."""
    kind, template = value.type, _TEMPLATE.match(value.type.name)
    if template and value.is_record:
        return template[1] in (*_BEGIN_AND_END, *_BEGIN_AND_SIZE) or template[1].endswith("_ptr")
    return kind.is_reference or kind.is_descriptor or (kind.tag == Tag.POINTER and kind.is_fortran)


def string_of(value: Data) -> bytes | None:
    """Of a `std::string` or a Fortran string. The first is seldom described, so its layout is assumed."""
    entry, read = value.type.entry, value.storage.read
    if entry and entry.tag == Tag.STRING:
        start = value.address
        if value.type.is_descriptor:
            start = value.storage.context.evaluate(entry, At.DATA_LOCATION, start)
        return read(start, min(value.size(), _LONGEST_STRING))
    if not (entry and value.is_record and _STRING.match(value.type.name)):
        return None
    order, memory = entry.unit.sections.order, Storage(value.storage.context)
    first, size, last = (int.from_bytes(read(value.address + 8 * index, 8), order) for index in range(3))
    if not _uses_libcxx(entry.unit):
        return memory.read(first, min(size, _LONGEST_STRING))
    head = read(value.address, 1)[0]
    is_long, short_size = (head & 1, head >> 1) if order == "little" else (head >> 7, head & 127)
    return memory.read(last, min(size, _LONGEST_STRING)) if is_long else read(value.address + 1, short_size)


def _with_inner_arrays(array: Array) -> Array:
    """So that a `std::array` of arrays has two dimensions."""
    is_nested = array.first.is_record and array.first.type.name.startswith("array<")
    if is_nested and isinstance(inner := resolved(array.first), Array):
        return Array(inner.first, array.dimensions + inner.dimensions, array.whole)
    return array


def _contents(value: Data, template: str) -> Object | None:
    for name in _WRAPPED.get(template, ()):
        for inner in _inside(value, name):
            if not template.endswith("_ptr") or inner.type.tag == Tag.POINTER:
                return resolved(inner)
    if value.type.name.startswith("vector<bool"):
        return None
    for first, second in (*_BEGIN_AND_END.get(template, ()), *_BEGIN_AND_SIZE.get(template, ())):
        for begin, other in zip(_inside(value, first), _inside(value, second), strict=False):
            if begin.type.tag == Tag.POINTER:
                return _array(begin.pointer(), other)
    return None


def _array(begin: Pointer, end_or_size: Data) -> Array:
    stride = begin.moved(1).address - begin.address
    is_end = end_or_size.type.tag == Tag.POINTER
    length = (end_or_size.pointer().address - begin.address) // stride if is_end else end_or_size.number()
    if not isinstance(length, int) or not 0 <= length < 1 << 40:
        raise Absent("not constructed")
    return Array(begin.data(), (Dimension(0, length, stride),))


def _inside(value: Data, name: str, depth: int = _DEEPEST) -> list[Data]:
    """The members of that name, however deep."""
    members = [*value.members()] if depth else []
    named = [member for each, member in members if each == name]
    return named or [found for _, member in members for found in _inside(member, name, depth - 1)]


@lru_cache(maxsize=256)
def _uses_libcxx(unit: Unit) -> bool:
    return any(each.name() == "__1" for each in unit.entries({_NAMESPACE}, {At.NAME}))

"""The parameters of functions, and of the pointers to functions in structures, from debug information."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from inspector.analysis.frames.program import Callee, Function
from inspector.elf.dwarf.debug_info import DAMAGE
from inspector.elf.dwarf.types import Type, declared_type
from inspector.elf.dwarf.units import At, Entry, Tag, Unit

Signature = tuple[str, ...]  # only as exact as the casts of working programs leave it

_FUNCTION_TYPE, _MORE_PARAMETERS, _PROTOTYPED = 0x15, 0x18, 0x27
_FLOATING = (3, 4)
_C = {0x01, 0x02, 0x0C, 0x1D, 0x2C}  # a C++ object's table of virtual functions has no type


class Signatures:
    def __init__(self) -> None:
        self._of = cache(_signature_of)
        self._members = cache(_members_by_offset)

    def at_offset(self, function: Function, offset: int) -> frozenset[Signature] | None:
        """Of the pointers that `function` may read at that offset. None if any may be there."""
        with suppress(*DAMAGE):
            entry = function.module.debug_info.function_at(function.symbol.address)
            members = self._members(entry.unit) if entry else None
            if members and offset in members:
                return frozenset(members[offset])
        return None

    def fits(self, callee: Callee, signatures: frozenset[Signature]) -> bool:
        """A function may ignore the last arguments."""
        own = self._of(callee) if isinstance(callee, Function) else None
        return own is None or any(each[: len(own)] == own for each in signatures)


def _signature_of(function: Function) -> Signature | None:
    with suppress(*DAMAGE):
        if entry := function.module.debug_info.function_at(function.symbol.address):
            return _parameters(entry)
    return None


def _parameters(function: Entry) -> Signature:
    return tuple(_passed_as(declared_type(each)) for each in function.children() if each.tag == Tag.PARAMETER)


def _passed_as(parameter: Type) -> str:
    if parameter.entry and parameter.tag == Tag.BASE and parameter.entry.number(At.ENCODING) in _FLOATING:
        return "floating"
    return "integer" if parameter.size() <= 4 else "word"


def _members_by_offset(unit: Unit) -> dict[int, set[Signature]] | None:
    """None if the unit may reach such a pointer in some other way, as through an array."""
    if unit.full.root.number(At.LANGUAGE) not in _C:
        return None
    holders = unit.entries({Tag.POINTER, Tag.ARRAY}, {At.TYPE})
    if any(_function_type(declared_type(each)) for each in holders):
        return None
    found, untyped = defaultdict[int, set[Signature]](set), set()
    for record in unit.entries({Tag.STRUCTURE, Tag.UNION}, {At.BYTE_SIZE}):
        for offset, entry in _pointers_in(Type(record), 0):
            if (
                entry
                and _PROTOTYPED in entry.forms
                and all(each.tag != _MORE_PARAMETERS for each in entry.children())
            ):
                found[offset].add(_parameters(entry))
            elif entry:
                untyped.add(offset)
            else:
                return None
    return {offset: signatures for offset, signatures in found.items() if offset not in untyped}


def _pointers_in(record: Type, start: int) -> Iterator[tuple[int, Entry | None]]:
    """Each with its offset and its function's type. That is None for those in an array of structures."""
    for member in record.entry.children() if record.entry else ():
        if member.tag != Tag.MEMBER:
            continue
        offset, part = start + member.number(At.MEMBER_LOCATION), declared_type(member)
        if function := _function_type(part):
            yield offset, function
        elif part.tag in (Tag.STRUCTURE, Tag.UNION):
            yield from _pointers_in(part, offset)
        elif part.tag == Tag.ARRAY and any(_pointers_in(part.target, 0)):
            yield offset, None


def _function_type(pointer: Type) -> Entry | None:
    target = declared_type(pointer.entry) if pointer.entry and pointer.tag == Tag.POINTER else Type()
    return target.entry if target.tag == _FUNCTION_TYPE else None

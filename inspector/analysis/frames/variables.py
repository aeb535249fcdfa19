"""The variables that debug information places in a function's frame."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from inspector.analysis.frames.steps import InstructionSet
from inspector.elf.dwarf.debug_info import DAMAGE
from inspector.elf.dwarf.forms import Cursor
from inspector.elf.dwarf.types import type_of
from inspector.elf.dwarf.units import At, Entry, Tag
from inspector.model.outlined import is_outlined

_REGISTER, _BASED, _FRAME_BASED, _PIECE, _CALL_FRAME = 0x50, 0x70, 0x91, 0x93, 0x9C
_LITERAL, _IS_VALUE, _CONSTANTS = 0x30, 0x9F, (0x10, 0x11)
_LARGEST_SPLIT = 64


class Variable(NamedTuple):
    offset: int  # from the caller's stack pointer
    size: int
    name: str
    inlined_from: tuple[str, ...]  # outermost first, without the compiler's own wrappers
    is_private_copy: bool
    is_resident: bool  # it is in this slot for all its life, rather than spilled there now and then
    entry: Entry


def frame_variables(
    function: Entry, name: str, machine: InstructionSet, bases: dict[str, int]
) -> list[Variable]:
    """`bases` are the offsets that the stack and frame pointers hold in the function's body."""
    found: dict[tuple[int, str], Variable] = {}
    with suppress(*DAMAGE):
        for variable in _variables(function, name, machine, bases):
            found.setdefault((variable.offset, variable.name), variable)
    return list(found.values())


def _variables(
    function: Entry, name: str, machine: InstructionSet, bases: dict[str, int]
) -> Iterator[Variable]:
    by_opcode = {_BASED + number: bases.get(register) for number, register in machine.dwarf_registers.items()}
    base = Cursor(next(iter(function.expressions(At.FRAME_BASE)), b""), 0, "little")
    if (opcode := base.byte()) == _CALL_FRAME:
        is_moved = len(base.data) > 1 and base.byte() in _CONSTANTS  # as with Clang's stack probes
        by_opcode[_FRAME_BASED] = machine.save_area_bytes + (base.signed() if is_moved else 0)
    else:
        by_opcode[_FRAME_BASED] = by_opcode.get(opcode - _REGISTER + _BASED)
    scopes: list[tuple[int, Entry]] = []
    for depth, entry in function.descendants():
        while scopes and scopes[-1][0] >= depth:
            scopes.pop()
        if entry.tag in (Tag.INLINED, Tag.SUBPROGRAM):
            scopes.append((depth, entry))
        if At.LOCATION not in entry.forms or entry.tag not in (Tag.VARIABLE, Tag.PARAMETER):
            continue
        if any(scope.tag == Tag.SUBPROGRAM for _, scope in scopes):
            continue  # GCC nests an outlined region in its parent
        expressions = entry.expressions(At.LOCATION)
        for offset, position, piece in (slot for each in expressions for slot in _slots(each, by_opcode)):
            callees = tuple(each for _, scope in scopes if not is_outlined(each := scope.linkage_name()))
            is_private = is_outlined(name) and not callees and _is_private_copy(entry, function)
            size = type_of(entry).size()
            # A small variable may be split up. A large one is all in memory, even if only parts are tracked.
            start, size = (offset, piece) if piece and size <= _LARGEST_SPLIT else (offset - position, size)
            is_resident = isinstance(entry.get(At.LOCATION), bytes)
            yield Variable(start, size, entry.name(), callees, is_private, is_resident, entry)


def _slots(expression: bytes, bases: dict[int, int | None]) -> Iterator[tuple[int, int, int]]:
    """For each piece on the stack: its offset, its position in the variable, and its size (0 for all)."""
    cursor, position, offset = Cursor(expression, 0, "little"), 0, None
    while cursor.at < len(expression):
        opcode = cursor.byte()
        if opcode == _PIECE:
            size = cursor.unsigned()
            if offset is not None:
                yield offset, position, size
            position, offset = position + size, None
        elif (base := bases.get(opcode)) is not None:
            offset = base + cursor.signed()
        elif opcode in _CONSTANTS:
            cursor.unsigned()
        elif opcode == _IS_VALUE or _LITERAL <= opcode < _BASED:
            offset = None
        else:
            return
    if offset is not None:
        yield offset, position, 0


def _is_private_copy(entry: Entry, function: Entry) -> bool:
    """Clang marks them as artificial. GCC leaves them declared above their region."""
    if entry.tag != Tag.VARIABLE or entry.name().startswith((".", "__")):
        return False
    line = entry.holder(At.DECLARED_LINE).number(At.DECLARED_LINE)
    return At.ARTIFICIAL in entry.holder(At.ARTIFICIAL).forms or 0 < line < function.number(At.DECLARED_LINE)

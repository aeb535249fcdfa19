"""The variables of a function: where they lie in one of its frames, and what a name means in it."""

from collections.abc import Iterator
from dataclasses import replace

from inspector.elf.dwarf.data import Datum, variable_in
from inspector.elf.dwarf.expressions import Context, is_register_based, is_static
from inspector.elf.dwarf.types import Member, Type, type_of
from inspector.elf.dwarf.units import At, Entry, Tag

_CALL_FRAME = b"\x9c"


def frame_variables(context: Context, code: int | None) -> Iterator[tuple[Entry, Datum]]:
    """Those in scope at the linker's address `code`, or all of them. Outer scopes come first."""
    if (function := context.function) is None:
        return
    entries = [entry for entry in _variables(function, code) if not is_static(entry)]
    if function.get(At.FRAME_BASE) == _CALL_FRAME and any(map(is_register_based, entries)):
        context = replace(context, call_frame=None)  # it has aligned its frame, by an amount that we lack
    if "._omp_fn." in function.name():  # GCC lists the shared variables here, some with wrong locations
        entries = [entry for entry in entries if entry not in function.children()]
    for entry in entries:
        if datum := variable_in(context, entry):
            yield entry, datum


def local_variables(function: Entry, name: str, line: int) -> list[Entry]:
    """Those that a name may mean on a line of the function."""
    source = function.follow(At.ORIGIN) or function
    named = [entry for entry in _variables(source, None, inlined=False) if entry.name() == name]
    # What is artificial and yet has a line stands for a variable of an inlined function.
    local = [each for each in named if _line(each) <= (0 if At.ARTIFICIAL in each.forms else line)]
    return [entry for entry in local if _line(entry) == line] or local


def type_named(function: Entry, name: str, line: int, statics: list[Entry]) -> Type:
    """Of the variable that a name means on a line of the function. Unknown if it may mean two."""
    if local := local_variables(function, name, line):
        return _common_type(local)
    source = function.follow(At.ORIGIN) or function
    this = next((entry for entry in source.children() if entry.name() == "this"), None)
    if this and (member := member_named(type_of(this).target, name)):
        return member.type
    named = [entry for entry in statics if entry.name() == name]
    return _common_type([entry for entry in named if entry.unit is function.unit] or named)


def member_named(kind: Type, name: str) -> Member | None:
    for member in kind.members():
        if member.name == name:
            return member
        if not member.name and (inherited := member_named(member.type, name)):
            return inherited._replace(offset=member.offset + inherited.offset)
    return None


def _variables(scope: Entry, code: int | None, inlined: bool = True) -> Iterator[Entry]:
    yield from (child for child in scope.children() if child.tag in (Tag.VARIABLE, Tag.PARAMETER))
    for child in scope.children():
        is_scope = child.tag == Tag.BLOCK or (inlined and child.tag == Tag.INLINED)
        if is_scope and (code is None or any(low <= code < high for low, high in child.ranges())):
            yield from _variables(child, code, inlined)


def _line(entry: Entry) -> int:
    return entry.holder(At.DECLARED_LINE).number(At.DECLARED_LINE)


def _common_type(entries: list[Entry]) -> Type:
    kinds = {kind.target if kind.is_reference else kind for kind in map(type_of, entries)}
    return kinds.pop() if len(kinds) == 1 else Type()

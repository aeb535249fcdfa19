"""What the source calls a heap block where it allocates it.

The source is read as text, since an optimised program keeps no trace of most pointer variables. Only plain
statements count, such as `grid->cells = (cell *)malloc(n);`, whose variable is sure to get the block's start.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from inspector.elf.dwarf.data import Datum, contents, is_library_class
from inspector.elf.dwarf.debug_info import DAMAGE, DebugInfo
from inspector.elf.dwarf.expressions import Context, Unknown
from inspector.elf.dwarf.scopes import local_variables, member_named, type_named
from inspector.elf.dwarf.types import Type, type_of
from inspector.elf.dwarf.units import Tag
from inspector.model.location import Location
from inspector.races.call_stacks import Frame
from inspector.races.source_text import INDEX, SourceText
from inspector.statements.statement import closing

_PATH = rf"(?<![\w.>])[A-Za-z_]\w*(?:{INDEX}|(?:\.|->)\w+)*"
_STEP = re.compile(rf"{INDEX}|(?:\.|->)\w+")
_CASTS = r"(?:\((?:[^()]|\([^()]*\))*\)\s*|\w+_cast<[^;]*?>\s*\(\s*)*"
_ASSIGNED = rf"(?:(?P<path>{_PATH})|\(\s*\*\s*(?:\w+\s+)*(?P<declared>\w+)\s*\)(?:{INDEX})*)\s*=\s*"
_RECEIVER = rf"(?:{_ASSIGNED}|\b(?P<returned>return)\b\s*){_CASTS}"
_ALLOCATORS = r"malloc|calloc|realloc|aligned_alloc|memalign|mmap"
_NEW = re.compile(rf"{_RECEIVER}(?P<call>new)\b[^;,(){{\[]*(?P<array>\[)?")
_THROUGH_ARGUMENT = re.compile(rf"\b(?P<call>posix_memalign)\s*\(\s*{_CASTS}&\s*(?P<path>{_PATH})\s*,")
_GROWING = re.compile(
    rf"(?P<path>{_PATH})\.(?P<call>resize|reserve|assign|push_back|emplace_back|insert)\s*\("
)
_CONSTRUCTED = re.compile(r"(?<![\w.])(?P<path>(?P<call>\w+))\s*[({]")
_ALLOCATE = re.compile(r"\ballocate\s*\(\s*(\w+)\s*\([^()]*\)\s*(?:,\s*\w+\s*=[^()]*)?\)", re.IGNORECASE)
_RETURN = re.compile(rf"\breturn\b\s*(?!\s|\(?(?:NULL|nullptr|0)\)?\s*;){_CASTS}([^;]*?)\)*\s*;")
_DEREFERENCED = re.compile(r"(?:^|[;{}()=:]|\belse|\bdo)\s*\*[\s*]*$")
_DECLARED = re.compile(r"(?:\*|\bauto|\bconst|restrict|>)\s*$")
_VECTOR = re.compile(r"std::(?:\w+::)?vector::(\w+)")
_LARGEST_COOKIE = 16


class Allocation(NamedTuple):
    frame: Frame  # of the statement that gives the block its name, or else the user's innermost
    owner: Datum | None = None  # a pointer or a vector, of which only the expression and the type are known
    is_exact: bool = True  # else the expression has `[]` for a subscript that was no constant
    is_array_new: bool = False
    is_local: bool = False  # the owner is a plain local variable, or may be one
    last_line: int = 0  # of the owner's scope, if this statement declares it

    def is_in_scope(self, places: Iterable[Location]) -> bool:
        """Whether one of these frames is still in the code that allocated."""
        frame = self.frame
        lines = range(frame.place.line, (self.last_line or 1 << 31) + 1)
        return any(
            (frame.is_generated or place.function == frame.name)
            and place.file == frame.place.file
            and place.line in lines
            for place in places
        )

    def elements(self, block: range, kind: Type) -> range:
        """`new[]` puts a count before objects that have destructors."""
        if not (self.is_array_new and kind.is_record and (size := kind.size())):
            return block
        if not len(block) % size and size <= _LARGEST_COOKIE and _has_destructor(kind):
            raise Unknown
        return block[len(block) % size :]


class Allocations:
    def __init__(self, debug_info: DebugInfo, source: SourceText) -> None:
        self._debug_info, self._source = debug_info, source

    def made_by(self, frames: Sequence[Frame]) -> Allocation | None:
        """`frames` lead to the allocator. Functions that only pass the block on are skipped."""
        first = next((number for number, frame in enumerate(frames) if not frame.is_librarys), None)
        if first is None:
            return None
        found, is_array_new = Allocation(frames[first]), False
        with suppress(*DAMAGE):
            for number, frame in enumerate(frames[first:], first):
                callee = frames[number - 1] if number else None
                text, start, position = self._source.around(frame.place)
                if frame.function and frame.function.unit.is_fortran:
                    names = _ALLOCATE.findall(text[start:].partition("\n")[0])
                    return (
                        Allocation(frame, Datum(names[0].lower(), Type(), 0, Context())) if names else found
                    )
                (statement,) = _statements(text, start, position, callee)
                parts = statement.groupdict()
                is_array_new |= bool(parts.get("array"))
                path = parts["path"] or parts.get("declared")
                if path and _DEREFERENCED.search(text[: statement.start()].rstrip()[-200:]):
                    break
                rest = text[statement.end() :].partition("\n}")[0]  # of the function
                if path and _is_moved(path, rest):
                    return Allocation(frame, is_array_new=is_array_new)
                found = self._owned(frame, path, is_array_new) if path else Allocation(frame)
                if found.is_local and _DECLARED.search(text[: statement.start()][-200:]):
                    scope = text[start : statement.start() + closing("{" + text[statement.start() :], 0)]
                    found = found._replace(last_line=frame.place.line + scope.count("\n"))
                if first and found.owner and _holds_containers(found.owner.type):
                    return Allocation(frames[first])  # the block may be an element's own
                if path and not _is_returned(frame, path, rest):
                    break
        return found

    def _owned(self, frame: Frame, path: str, is_array_new: bool) -> Allocation:
        path = re.sub(r"\s+", "", path).removeprefix("this->")
        root, statics = _STEP.split(path)[0], self._debug_info.static_variables
        kind = type_named(frame.function, root, frame.place.line, statics) if frame.function else Type()
        expression, index, is_exact, dimensions = root, list[int](), True, 0
        for step in _STEP.findall(path):
            if step[0] == "[":
                is_constant = re.fullmatch(r"0|[1-9]\d*", step[1:-1]) is not None
                expression += step if is_constant else "[]"
                index += [int(step[1:-1])] if is_constant else []
                is_exact &= is_constant
                dimensions = (dimensions or _rank(kind)) - 1
                kind = kind if dimensions else kind.target if kind.tag in (Tag.ARRAY, Tag.POINTER) else Type()
            else:
                member = member_named(kind.target if step[0] == "-" else kind, step.lstrip(".->"))
                expression, kind = expression + step, member.type if member else Type()
        owner = Datum(expression, kind, 0, Context(), tuple(index))
        declared = frame.function and local_variables(frame.function, root, frame.place.line)
        is_local = path == root and bool(declared or not kind.entry)
        return Allocation(frame, owner, is_exact, is_array_new, is_local)


def _statements(text: str, start: int, position: int | None, callee: Frame | None) -> Iterator[re.Match[str]]:
    """Those whose call is at the position, or without one on the line that begins at `start`."""
    if callee is None:
        patterns = [
            re.compile(rf"{_RECEIVER}(?P<call>(?:\w*::)?(?:{_ALLOCATORS}))\s*\("),
            _NEW,
            _THROUGH_ARGUMENT,
        ]
    elif vector := _VECTOR.fullmatch(callee.name):
        patterns = [_CONSTRUCTED if vector[1] == "vector" else _GROWING]
    else:
        name = re.escape(callee.name.partition("<")[0].rpartition("::")[2])
        patterns = [re.compile(rf"{_RECEIVER}(?P<call>(?:\w*::)*{name})\s*(?:<[^;()]*>)?\s*\(")]
        patterns = [] if callee.is_librarys else patterns
    line_end = text.find("\n", start)
    for pattern in patterns:
        for match in pattern.finditer(
            text, max(text.rfind(";", 0, start), 0), text.find(";", line_end) + 1 or len(text)
        ):
            opening = max(text.rfind(each, match.start("call"), match.end()) for each in "([{")
            first, last = match.start("call"), closing(text, opening) if opening >= 0 else match.end()
            if pattern is _CONSTRUCTED:  # Clang points at the name, and GCC at the end
                is_here = position in (first, last)
            else:
                is_here = start <= first < line_end if position is None else first <= position <= last + 2
            is_whole = pattern is _NEW or re.match(r"[\s)]*[;,{]|\s*\)", text[last + 1 :])
            if is_here and is_whole and not re.match(r"[\s)]*(?:[-+\[]|\.\w)", text[last + 1 :]):
                yield match


def _is_returned(frame: Frame, path: str, rest: str) -> bool:
    """By the first `return` that gives anything."""
    result = _RETURN.search(rest)
    return bool(frame.function and type_of(frame.function).entry and result and result[1] == path)


def _is_moved(path: str, rest: str) -> bool:
    """Whether the code may point it at other memory, while the block is still in use."""
    name = rf"(?<![\w.>*]){re.escape(path)}(?![\w.\[]|->)"
    stepped = rf"{name}\s*(?:[-+&|]=|\+\+|--)|(?:\+\+|--)\s*{name}|\*{re.escape(path)}\s*(?:\+\+|--)"
    assigned = rf"{name}\s*=(?!=)(?!\s*(?:NULL|nullptr|0)\b|[^;]*\b(?:\w*alloc\w*|new)\b)"
    swapped = rf"\b(?:swap|move)\s*\([^;]*{name}|\b{re.escape(path)}\.swap\b"
    return bool(re.search(f"{stepped}|{assigned}|{swapped}", rest))


def _rank(kind: Type) -> int:
    children = kind.entry.children() if kind.entry and kind.tag == Tag.ARRAY else []
    return max(sum(child.tag == Tag.SUBRANGE for child in children), 1)


def _holds_containers(kind: Type) -> bool:
    return is_library_class(contents(kind))


def _has_destructor(kind: Type) -> bool:
    if kind.tag == Tag.ARRAY:
        return _has_destructor(kind.target)
    children = kind.entry.children() if kind.entry and kind.is_record else []
    own = any(child.name().startswith("~") for child in children)
    return own or any(_has_destructor(member.type) for member in kind.members())

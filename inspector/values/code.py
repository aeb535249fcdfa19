"""The program's code as a debugger indexes it: where lines begin, and which variables each place can see."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from inspector.elf.dwarf.debug_info import DAMAGE
from inspector.elf.dwarf.expressions import is_static, is_thread_local, location_list
from inspector.elf.dwarf.lines import PROLOGUE_END, STATEMENT, Row
from inspector.elf.dwarf.units import At, Entry, Tag, Unit
from inspector.elf.file import Elf
from inspector.ir.names import demangle
from inspector.model.directive import Directive
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.outlined import is_generated
from inspector.races.call_stacks import Frame
from inspector.toolchain.merged_calls import CallPlaces

_COMMON_BLOCK, _MODULE, _NAMED_CONSTANT, _NAMESPACE = 0x1A, 0x1E, 0x27, 0x39
_VARIABLES = (Tag.VARIABLE, Tag.PARAMETER, _NAMED_CONSTANT)
_OUTLINING = {"parallel", "task", "taskloop", "teams", "target"}
_TICK_PROBE = re.compile(rb"\x48\x83\x2d.{5}\x0f\x88", re.DOTALL)  # x86-64's: subq and js
_NOP_BYTES, _MOVE_BYTES = 2, 6
_HELPER = re.compile(r"reduction_func|omp_task_(?:privates_map|dup|destructor)|\.red_|^_GLOBAL__")


class Statement(NamedTuple):
    address: int
    file: str
    line: int
    column: int
    size: int  # in bytes, up to the next


class Code(CallPlaces):
    """Addresses are the linker's."""

    def __init__(self, elf: Elf, directives: Sequence[Directive]) -> None:
        super().__init__(elf)
        self._elf = elf
        self.directives, self._outlining = directives, [*filter(is_outlining, directives)]
        self.is_librarys = cache(lambda file: Frame(Location(file), None).is_librarys)
        self.scopes_at = cache(self._find_scopes)
        self.statements_of = cache(self._find_statements)
        self.body_start = cache(self._find_body_start)
        self.locals_at = cache(self._find_locals)
        self.globals_of = cache(self._find_globals)

    def read_ahead(self) -> None:
        """So that no copy of this process has to."""
        for function in self.functions:
            self.statements_of(function)
        for unit in self.units:
            self.globals_of(unit)
            unit.records  # noqa: B018
        self.frames_at(0)

    @cached_property
    def units(self) -> list[Unit]:
        return [unit for unit in self._units if At.LINES in unit.root.forms and not _is_librarys(unit)]

    @cached_property
    def functions(self) -> list[Entry]:
        return [each for unit in self.units for each in _functions_with_code(unit)]

    def line_starts(self, file: str, line: int) -> tuple[str, list[int]]:
        """The file's whole path, and where a visit of the line begins: as in gdb, once in each block.

        The optimiser copies lines as it unrolls and inlines, and then each copy counts.
        """
        path = match_file(file, [name for unit in self.units for name in self._lines(unit).files])
        units = (unit for unit in self.units if path in self._lines(unit).files)
        starts, lines = [], set[int]()
        for function in (each for unit in units for each in _functions_with_code(unit)):
            own = [each for each in self.statements_of(function) if each.file == path]
            lines.update(each.line for each in own)
            first: dict[Entry, Statement] = {}
            for each in _true_starts([each for each in own if each.line == line], function):
                leader = first.setdefault([*_blocks_at(function, each.address, True)][-1], each)
                if leader is each or (leader.column == each.column and _is_optimised(function)):
                    starts.append(each.address)
            if (declared := self.declared(function)) == Location(path, line) and not first:
                starts += [self.body_start(function)] if own and declared.line <= own[0].line else []
        if not starts:
            near = min(lines, key=lambda other: (abs(other - line), -other), default=None)
            hint = f"; the nearest with some is line {near}" if near else ""
            raise InputError(f"this line has no code{hint}", Location(path, line))
        return path, starts

    def declarations(self, name: str) -> Iterator[tuple[Entry, Entry, list[int]]]:
        """Each local variable of that name: its function, itself, and where it comes into scope or moves."""

        def search(
            function: Entry, scope: Entry, starts: list[int]
        ) -> Iterator[tuple[Entry, Entry, list[int]]]:
            for child in scope.children():
                if child.tag in (Tag.BLOCK, Tag.INLINED):
                    body = self.body_start(function)
                    yield from search(function, child, [max(low, body) for low, _ in child.ranges()[:1]])
                elif child.tag in _VARIABLES and child.name() == name and At.DECLARATION not in child.forms:
                    listed = location_list(child, at) if isinstance(at := child.get(At.LOCATION), int) else []
                    yield function, child, [*starts, *(low for low, high, _ in listed if low < high)]

        for function in filter(self.statements_of, self.functions):
            yield from search(function, function, [self.body_start(function)])

    def global_named(self, name: str, unit: Unit | None) -> Entry | None:
        """The unit's own comes first. A qualifier need only be the end of the true one."""
        scope, _, last = name.rpartition("::")
        for each in (unit, *self.units):
            for path, entry in self.globals_of(each).get(last, ()) if each else ():
                if f"::{path}".endswith(f"::{scope}") or not scope:
                    return entry
        return None

    def callee_before(self, address: int) -> str:
        """Empty unless a direct call returns there."""
        call = self._calls.ending_at(address)
        return call.callee if call else ""

    def static_named(self, name: str, unit: Unit) -> Entry | None:
        """Of a function. A task's body has lost sight of those around it."""
        named = [each for each in unit.entries({Tag.VARIABLE}, {At.LOCATION}) if each.name() == name]
        static = [each for each in named if is_static(each) or is_thread_local(each)]
        return static[0] if len(static) == len(named) == 1 else None

    def _find_scopes(self, address: int) -> list[tuple[Location, Entry | None]]:
        """Innermost first."""
        places = self.frames_at(address)
        functions: list[Entry | None] = [*self.functions_at(address)[-len(places) :]]
        if (
            functions and functions[-1] and self.is_librarys(places[-1].file)
        ):  # a row may precede its inlined call
            before = [each for each in self.statements_of(functions[-1]) if each.address <= address]
            places = (
                (*places[:-1], *(Location(*each[1:3], places[-1].function) for each in before[-1:]))
                if before
                else places
            )
        return [*zip(places, functions or [None], strict=False)]

    def _rows_of(self, function: Entry) -> list[Row]:
        rows = self._lines(function.unit).rows
        spans = (
            slice(bisect_left(rows, (low,)), bisect_left(rows, (high,))) for low, high in function.ranges()
        )
        return [row for span in spans for row in rows[span] if row[1] >= 0]

    def _find_body_start(self, function: Entry) -> int:
        """Before it, arguments are not yet in their places. GCC marks it only by a new row."""
        rows, start = self._rows_of(function), function.ranges()[0][0]
        marked = (row[0] for row in rows if row[4] & PROLOGUE_END)
        return next(marked, 0) or next((row[0] for row in rows if row[0] > start), start)

    def _find_statements(self, function: Entry) -> list[Statement]:
        """Where its code comes to another line of the user's."""
        with suppress(*DAMAGE):
            if not _HELPER.search(function.linkage_name()):
                own = [each for each in self._line_changes(function) if not self.is_librarys(each.file)]
                return self._without_captures(function, own)
        return []

    def _line_changes(self, function: Entry) -> Iterator[Statement]:
        table, ranges = self._lines(function.unit), function.ranges()
        prologue = range(ranges[0][0], self.body_start(function))
        rows = [
            row for row in self._rows_of(function) if row[2] and row[4] & STATEMENT and row[0] not in prologue
        ]
        if function.unit.is_fortran and not _is_optimised(function):
            rows = [
                each for row, after in pairwise([*rows, rows[-1]]) for each in self._past_setup(row, after[0])
            ]
        firsts = [next(run) for _, run in groupby(rows, lambda row: row[1:3])]
        for (address, file, line, column, _), end in zip(firsts, [*firsts[1:], ranges[-1][1:]], strict=False):
            yield Statement(address, table.file(file), line, column, end[0] - address)

    def _past_setup(self, row: Row, end: int) -> list[Row]:
        """gfortran gives the code that shares out a static loop the line of the body, which follows it.

        That code begins after a call that the source would make with an underscore. It has one tick probe,
        and the loop's head has the next.
        """
        if not any(
            self.callee_before(row[0] - back) == "omp_get_thread_num" for back in range(_MOVE_BYTES + 1)
        ):
            return [row]
        text = self._elf.section(".text")
        start = row[0] - text.address + text.offset if text else 0
        probes = [
            row[0] + each.start()
            for each in _TICK_PROBE.finditer(self._elf.data[start : start + end - row[0]])
        ]
        return [(address, *row[1:]) for address in probes[1:2]]

    def _without_captures(self, function: Entry, statements: list[Statement]) -> list[Statement]:
        """A construct gets its variables on the lines of its body, which itself runs in another function."""
        files, first = {each.file for each in statements}, statements[0].line
        bodies = [
            each.lines for each in self._outlining if each.lines.file in files and each.lines.first > first
        ]
        kept = [
            each
            for each in statements
            if not any(file == each.file and start < each.line <= end for file, start, end in bodies)
        ]
        return kept if len(kept) < len(statements) and not _is_optimised(function) else statements

    def _find_locals(self, scope: Entry, address: int, line: int) -> dict[str, Entry]:
        """An inner or later one hides its namesakes. One that is declared further down is left out."""
        found: dict[str, Entry] = {}
        for block in _blocks_at(scope, address, False):
            origin = block.follow(At.ORIGIN)  # it lists those of which nothing is left
            for each in (*_declared_in(origin), *_declared_in(block)):
                declared = each.holder(At.DECLARED_LINE).number(At.DECLARED_LINE)
                if (
                    declared <= line
                    or each.tag == Tag.PARAMETER
                    or scope.unit.is_fortran
                    or not self._shares_file(each, scope)
                ):
                    found[each.name()] = each
        found.pop("", None)
        return found

    def _shares_file(self, variable: Entry, function: Entry) -> bool:
        return self.declared(variable).file == self.declared(function).file

    def _find_globals(self, unit: Unit) -> dict[str, list[tuple[str, Entry]]]:
        """By name, each with its namespace or module. Enumerators count too."""
        found: dict[str, list[tuple[str, Entry]]] = {}

        def gather(scope: Entry, path: str) -> None:
            for each in scope.children():
                if each.tag in (_NAMESPACE, _MODULE, _COMMON_BLOCK, Tag.ENUMERATION):
                    if each.name() not in ("std", "__gnu_cxx"):
                        gather(each, "::".join(filter(None, (path, each.name()))))
                elif (
                    each.tag in (*_VARIABLES, Tag.ENUMERATOR)
                    and {At.LOCATION, At.CONSTANT} & each.forms.keys()
                ):
                    owner = each.linkage_name() if At.SPECIFICATION in each.forms else ""
                    found.setdefault(each.name(), []).append((path or _scope_of(owner), each))

        with suppress(*DAMAGE):
            gather(unit.full.root, "")
        found.pop("", None)
        return found


def _true_starts(entries: list[Statement], function: Entry) -> list[Statement]:
    """Compilers give the last line of a loop's body to a `nop` after it, or to the loop's start or exit."""
    if not entries or _is_optimised(function):
        return entries
    real = [each for each in entries if not 0 <= each.size <= _NOP_BYTES] or entries
    if function.unit.is_fortran:
        longest = max(each.size for each in entries)
        large = [each for each in entries if 2 * each.size >= longest] or entries
        return real[-1:] if is_generated(function.linkage_name()) else large[:1]
    return real


def is_outlining(directive: Directive) -> bool:
    """Whether its body becomes a function."""
    words = {*directive.name.split()} if directive.is_executable else set()
    return bool(words & _OUTLINING) and not words & {"data", "update", "cancel", "cancellation"}


def match_file(name: str, files: Sequence[str]) -> str:
    """The user may give a path, or only its end."""
    whole, tail = os.path.realpath(name), f"/{os.path.normpath(name)}"
    found = {file for file in files if f"/{file}".endswith(tail) or file == name}
    exact = {file for file in {*files} if os.path.realpath(file) == whole}
    if len(found := exact or found) > 1 and not exact:
        raise InputError(f"{name} may be {' or '.join(sorted(found))}; give more of its path")
    if not found:
        raise InputError(
            "the program has no code from this file, or no debug information for it", Location(name)
        )
    return min(found)


def _scope_of(symbol: str) -> str:

    return demangle(symbol).rpartition("::")[0]


def _is_librarys(unit: Unit) -> bool:
    """The C library of a static program has debug information too."""
    return Frame(Location(os.path.join(unit.root.text(At.FOLDER), unit.root.text(At.NAME))), None).is_librarys  # noqa: PTH118


def _functions_with_code(unit: Unit) -> list[Entry]:
    """The linker leaves those that it dropped at address 0."""
    return [each for each in unit.functions() if any(0 < low < high for low, high in each.ranges()[:1])]


def _blocks_at(scope: Entry, address: int, into_calls: bool) -> Iterator[Entry]:
    """Outermost first."""
    yield scope
    for child in scope.children():
        is_scope = child.tag == Tag.BLOCK or (into_calls and child.tag == Tag.INLINED)
        if is_scope and any(low <= address < high for low, high in child.ranges()):
            yield from _blocks_at(child, address, into_calls)


def _declared_in(block: Entry | None) -> Iterator[Entry]:
    for child in block.children() if block else ():
        if child.tag == _COMMON_BLOCK:
            yield from _declared_in(child)
        elif child.tag in _VARIABLES and At.DECLARATION not in child.forms:
            yield child


@cache
def _is_optimised(function: Entry) -> bool:
    return any(isinstance(each.get(At.LOCATION), int) for _, each in function.descendants())

"""Marks in the finished assembly that tell which OpenMP constructs a run has reached.

Many constructs call no entry of the runtime, so only their own code can tell. Each construct, and each
function that holds one, has a cell that code from its lines sets. A mark is left out where every path has
passed another, which keeps them out of most loops.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path, PurePath

from inspector.machine.dialect import Dialect, Function
from inspector.model.directive import Directive, Lines
from inspector.toolchain.cache import digest
from inspector.toolchain.sources import numbered_files

# Clang asks once at the function's entry, on the line of its first construct.
_ASKED_EARLY = "__kmpc_global_thread_num"
# GCC gives most of these calls no line of their own, and the last is part of a fixed sequence.
_UNPLACED = re.compile(
    r"GOMP_(?:parallel|task|teams|target|(?:loop|sections)\w*_(?:next|end))|__tsan_|__tls_get"
)
_GCCS_START = re.compile(r"GOMP_(single|loop)\w*_start")
_GCCS_BOUND = re.compile(r"GOMP_(?:barrier|single|loop\w*_(?:start|end))")
_STARTED_BY = {"single": "single", "for": "loop", "do": "loop"}
_OPERAND = re.compile(
    r"\n[ \t]+(?!\.(?:loc|cfi|type|size|globl|weak|hidden|section|string|asci))[\w.]+[ \t]+([^#\n]*)"
)
_CONCLUSIVE = "_tells"  # beside a cell: it is set by code that would have run if the construct had


def _cells(directives: Sequence[Directive]) -> dict[Lines, str]:
    spans = (
        lines for each in directives if each.is_executable for lines in (each.lines, each.function_lines)
    )
    return {lines: f"__inspector_reached_{digest(*lines)[:16]}" for lines in spans if lines}


def never_reached(
    directives: Sequence[Directive], symbols: Container[str], word_at: Callable[[str], int]
) -> list[Directive]:
    """For a run that has ended.

    A construct with no code may have been folded away or merged with another. Then what encloses it decides.
    """

    def read(cell: str) -> int | None:
        value = word_at(cell) if cell in symbols else 0
        return value if value or cell + _CONCLUSIVE in symbols else None

    values = {lines: read(cell) for lines, cell in _cells(directives).items()}
    missed = [lines for lines, value in values.items() if value == 0]

    def is_missed(directive: Directive) -> bool:
        file, first, last = directive.lines
        if (value := values[directive.lines]) is not None:
            return not value
        return directive.is_unreachable or any(
            other.file == file and other.first <= first and last <= other.last for other in missed
        )

    return [each for each in directives if each.is_executable and is_missed(each)]


def _may_be(named: str, file: str) -> bool:
    """For paths with one last name. Flags can rewrite the folders in debug information."""
    try:
        return not Path(named).is_absolute() or Path(named).samefile(file)
    except (OSError, ValueError):
        return True


class ReachMarks:
    """For one unit."""

    def __init__(self, directives: Sequence[Directive], assembly: str, dialect: Dialect) -> None:
        self._dialect = dialect
        numbers = defaultdict(list)
        for number, file in numbered_files(assembly) if directives else ():
            numbers[PurePath(file).name].append((number, file))
        self._cells_at: defaultdict[tuple[str, ...], frozenset[str]] = defaultdict(frozenset)
        cells = _cells(directives)
        for (file, first, last), cell in cells.items():
            for number in (number for number, named in numbers[PurePath(file).name] if _may_be(named, file)):
                for line in range(first, last + 1):
                    self._cells_at[number, str(line)] |= {cell}
        self._started_by = defaultdict[str, set[str]](set)
        for each in (each for each in directives if each.is_executable):
            for word in _STARTED_BY.keys() & each.name.split():
                self._started_by[_STARTED_BY[word]].add(cells[each.lines])
        called = (
            lines for each in directives if each.is_called for lines in (each.lines, each.function_lines)
        )
        self._inlinable = {cells[lines] for lines in called if lines in cells}
        code = assembly.partition(".section\t.debug_")[0] if self._inlinable else ""
        self._referenced = {*re.findall(r"[\w.]+", " ".join({*_OPERAND.findall(code)})), "main"}
        self._used: set[str] = set()
        self._conclusive: set[str] = set()

    def marks(self, function: Function) -> Iterator[tuple[int, str]]:
        """Each with the line of assembly that it goes before."""
        cells = self._instruction_cells(function) if self._cells_at else []
        if not any(cells):
            return
        for index, callee in function.calls.items():
            if start := _GCCS_START.match(callee):
                cells[index] |= self._cells_after(function, index, cells) & self._started_by[start[1]]
        # A function that was inlined wherever it is called leaves a copy that says nothing by not running.
        self._conclusive.update(
            *(each if function.name in self._referenced else each - self._inlinable for each in {*cells})
        )
        for block, passed in self._passed_before(function, cells).items():
            for index in block:
                if not cells[index] <= passed:
                    for cell in sorted(cells[index] - passed):
                        self._used.add(cell)
                        yield function.instructions[index].line, self._dialect.mark(cell)
                    passed |= cells[index]

    def definitions(self) -> list[str]:
        cells = [f".comm {cell}, 8, 8\n.hidden {cell}" for cell in sorted(self._used)]
        return cells + [
            f".weak {cell}{_CONCLUSIVE}\n{cell}{_CONCLUSIVE} = 1" for cell in sorted(self._conclusive)
        ]

    def _instruction_cells(self, function: Function) -> list[frozenset[str]]:
        """The cells that each instruction speaks for."""
        result: list[frozenset[str]] = []
        nothing = present = rows_own = frozenset[str]()
        heads = self._labelled(function, function.jumps.values())
        # s390x executes a single instruction by its label, so nothing may come between the two.
        executed = self._labelled(
            function,
            (
                each.operands.rpartition(",")[2].strip()
                for each in function.instructions
                if each.mnemonic == "exrl"
            ),
        )
        row_start, is_inherited, targets = 0, False, function.jumps | function.calls
        for index in range(len(function.instructions)):
            if row := function.locations.get(index):
                present = rows_own = self._cells_at.get(tuple(row.split(None, 2)[:2]), nothing)
                row_start = index
            # A line that holds on past a jump's target may be that of the code above.
            is_inherited = not row and (is_inherited or index in heads)
            callee = targets.get(index, "")
            if callee.startswith("__kmpc_") and not is_inherited:  # the construct may follow that question
                present = rows_own
            is_placed = not is_inherited or (callee[:1] not in ".*" and not _UNPLACED.match(callee))
            result.append(present if is_placed and index not in executed else nothing)
            if callee == _ASKED_EARLY:
                result[row_start:], present = [nothing] * (index + 1 - row_start), nothing
        return result

    def _cells_after(self, function: Function, start: int, cells: list[frozenset[str]]) -> frozenset[str]:
        """GCC gives no line to the call that starts a construct, so the code that it leads to names it."""
        dialect, seen, pending = self._dialect, set[int](), [start + 1]
        while pending:
            if (index := pending.pop()) in seen or index >= len(cells):
                continue
            instruction = function.instructions[index]
            if _GCCS_BOUND.match(dialect.callee(instruction) or ""):
                continue
            seen.add(index)
            pending += self._labelled(function, [dialect.jump_target(instruction)])
            if dialect.falls_through(instruction):
                pending.append(index + 1)
        return frozenset[str]().union(*(cells[index] for index in seen))

    @staticmethod
    def _labelled(function: Function, labels: Iterable[str | None]) -> set[int]:
        return {function.labels[label][1] for label in labels if label in function.labels}

    def _passed_before(self, function: Function, cells: list[frozenset[str]]) -> dict[range, frozenset[str]]:
        """For each basic block, the cells that every path to it has set."""
        dialect, instructions, jumps = self._dialect, function.instructions, function.jumps
        labelled = {index for _, index in function.labels.values()}
        starts = sorted({0, len(instructions), *labelled, *(index + 1 for index in jumps)})
        blocks = {start: range(start, end) for start, end in pairwise(starts)}
        own = {
            start: frozenset[str]().union(*{*cells[start : block.stop]}) for start, block in blocks.items()
        }
        passed: dict[int, frozenset[str]] = {}
        pending: list[tuple[int, frozenset[str]]] = []
        # What no direct jump leads to, such as a case or a handler, is entered with nothing set.
        for root in blocks:
            if root not in passed:
                pending.append((root, frozenset()))
            while pending:
                start, arriving = pending.pop()
                if start not in blocks or (start in passed and passed[start] <= arriving):
                    continue
                passed[start] = passed.get(start, arriving) & arriving
                last, leaving = blocks[start].stop - 1, passed[start] | own[start]
                if (target := jumps.get(last)) in function.labels:
                    pending.append((function.labels[target][1], leaving))
                elif target == "*":
                    pending += ((index, leaving) for index in labelled)
                if dialect.falls_through(instructions[last]):
                    pending.append((last + 1, leaving))
        return {block: passed[start] for start, block in blocks.items()}

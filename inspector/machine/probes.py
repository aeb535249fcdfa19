"""Puts stack and tick probes into finished assembly.

Working after code generation is what keeps the measurement true: no probe can change a frame, and GCC's
code is served like Clang's. Probes run on a stack of their own and leave every register as it was.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, KeysView, Sequence
from functools import cache
from itertools import count

from inspector.machine.dialect import INLINE_ASSEMBLY, Dialect, Function, Instruction, out_of_line
from inspector.machine.reach import ReachMarks
from inspector.model.directive import Directive

PROBE_SECTION = "inspector_probes"
_DEAREST_STEP = 64  # ticks; most of a long body is branches that one pass does not take
_LINES_OF_A_PROBE = 30
_LARGEST_FRAME = 2**31 - 1
_NAME = r'(?:"[^"]+"|[^\s:,"#]+)'
_FUNCTION_TYPE = re.compile(rf"\.type\s+({_NAME})\s*,\s*[@%]function")
_LABEL = re.compile(rf"\s*({_NAME}):\s*(#.*)?$")
_COLD_PART = re.compile(r"\.cold(\.\d+)?$")
_COUNTS_BYTES = re.compile(r"\.\s*[+-]|^\.(?!L|loc|cfi|p2align|machine)|rcxz|loop")


def defined_functions(assembly: str) -> KeysView[str]:
    """In the order of their definitions."""
    found = _FUNCTION_TYPE.finditer(assembly)  # several times as fast as a search from each line's start
    return dict.fromkeys(each[1] for each in found if not _before(assembly, each.start()).strip()).keys()


def _before(text: str, position: int) -> str:
    return text[text.rfind("\n", 0, position) + 1 : position]


def add_probes(
    assembly: str, dialect: Dialect, is_library: Callable[[str], bool], directives: Sequence[Directive] = ()
) -> str:
    """`is_library` tells the callees whose stack use can only be measured from outside."""
    if ".intel_syntax" in assembly.partition(INLINE_ASSEMBLY)[0]:
        return assembly
    dialect = dialect.for_unit(assembly)
    lines = dialect.with_gates(assembly).split("\n")
    prober, reach = _Prober(dialect, is_library), ReachMarks(directives, assembly, dialect)
    functions = [*_functions(lines, defined_functions(assembly), dialect)]
    prober.replaced |= dialect.stand_ins(functions, lines)
    for function in functions:
        prober.probe(function, reach.marks(function))
    for line, text in prober.replaced.items():
        lines[line] = text
    for line in prober.before.keys() | prober.after.keys():
        lines[line] = "\n".join([*prober.before[line], lines[line], *prober.after[line]])
    records = "\n".join([*prober.records, *reach.definitions()])
    return "\n".join([*lines, f'.section {PROBE_SECTION},"aw",@progbits', records, ""])


def _functions(lines: list[str], names: KeysView[str], dialect: Dialect) -> Iterator[Function]:
    @cache  # most lines recur
    def read(line: str) -> tuple[str, str, str | None, str | None]:
        word, *rest = line.split(None, 1) or ["#"]
        instruction = Instruction(0, word, rest[0].partition("#")[0].strip() if rest else "")
        return word, instruction.operands, dialect.jump_target(instruction), dialect.callee(instruction)

    function = None
    in_inline_assembly = False
    for number, line in enumerate(lines):
        if ":" in line and (label := _LABEL.match(line)):
            if label[1] in names and not _COLD_PART.search(label[1]) and not in_inline_assembly:
                if function:
                    yield function
                function = Function(label[1], number)
            elif function and not in_inline_assembly:
                function.labels[label[1]] = (number, len(function.instructions))
        elif function:
            word, operands, target, callee = read(line)
            if word == ".loc":
                function.locations[len(function.instructions)] = operands
            if word[0] == "#":
                # It may hold anything, so it counts as one opaque instruction.
                if word == INLINE_ASSEMBLY:
                    function.instructions.append(Instruction(number, word, ""))
                    function.inline_blocks.append([])
                if word in (INLINE_ASSEMBLY, "#NO_APP"):
                    in_inline_assembly = word == INLINE_ASSEMBLY
            elif in_inline_assembly:
                function.inline_blocks[-1].append(Instruction(number, word, operands))
            elif word[0] != ".":
                if target:
                    function.jumps[len(function.instructions)] = target
                elif callee:
                    function.calls[len(function.instructions)] = callee
                function.instructions.append(Instruction(number, word, operands))
            elif word == ".cfi_startproc" and not function.instructions:
                function.entry_line = number
            elif word == ".size":
                yield function
                function = None
    if function:
        yield function


class _Prober:
    def __init__(self, dialect: Dialect, is_library: Callable[[str], bool]) -> None:
        self._dialect = dialect
        self._is_library = is_library
        self._tags = (f".Linspector{number}" for number in count())
        self.before: defaultdict[int, list[str]] = defaultdict(list)
        self.after: defaultdict[int, list[str]] = defaultdict(list)
        self.replaced: dict[int, str] = {}
        self.records: list[str] = []

    def probe(self, function: Function, marks: Iterable[tuple[int, str]]) -> None:
        if not function.instructions:
            return
        dialect, earlier_probes = self._dialect, len(self.before) + len(self.after)
        for marked, mark in marks:
            self.before[marked].append(mark)
        loops = self._loops(function)
        costs, entry_cost = _costs(loops, len(function.instructions))
        for line, probe, is_after in dialect.block_ticks(function, self._tags, self._is_library):
            (self.after if is_after else self.before)[line].append(probe)
            costs, entry_cost = {}, 1
        frame_bytes, prologue_end = self._straight_prologue(function, min(loops, default=None))
        tag = next(self._tags)
        frame_bytes = min(frame_bytes, _LARGEST_FRAME)
        # The record names the byte after the start, which can be no return address.
        record = out_of_line(f".balign 4\n{tag}_record: .long {frame_bytes}, {tag}_start + 1 - {tag}_record")
        self.after[function.entry_line] += (
            f"{tag}_start:",
            dialect.enter(tag, entry_cost, frame_bytes),
            record,
        )
        last_labels = {index: line for line, index in function.labels.values()}
        for head, cost in costs.items():
            self.after[last_labels[head]].append(dialect.tick(next(self._tags), cost, function, head))
        for index, instruction in enumerate(function.instructions):
            if dialect.is_return(instruction):
                self.before[instruction.line].append(dialect.leave(next(self._tags)))
            elif function.jumps.get(index) == "*":
                self.before[instruction.line].append(dialect.tick(next(self._tags), 1, function, index))
            elif callee := function.calls.get(index):
                if callee != "*" and self._is_library(callee):
                    self._probe_library_call(instruction, callee)
            elif dialect.may_grow(instruction) and index >= prologue_end:
                self.after[instruction.line].append(dialect.grow(next(self._tags), instruction))
        for block in function.inline_blocks:
            self._probe_inline_jumps(block, function)
        probes = len(self.before) + len(self.after) - earlier_probes
        if self.replaced:
            stand_ins = (self.replaced.get(instruction.line, "") for instruction in function.instructions)
            probes += sum(text.count("\n") for text in stand_ins) // _LINES_OF_A_PROBE + 1
        for index, target in function.jumps.items():
            instruction = function.instructions[index]
            if target in function.labels and (
                longer := dialect.lengthen_jump(next(self._tags), instruction, probes, function)
            ):
                self.replaced[instruction.line] = longer

    def _probe_inline_jumps(self, block: list[Instruction], function: Function) -> None:
        """Any of them may close a loop. Code that counts its own bytes has to stay as it is."""
        if any(_COUNTS_BYTES.search(f"{line.mnemonic} {line.operands}") for line in block):
            return
        for line in block:
            if self._dialect.jump_target(line):
                tick = self._dialect.tick(next(self._tags), 1, function, len(function.instructions))
                self.before[line.line].append(tick)

    def _loops(self, function: Function) -> dict[int, int]:
        """For each instruction that is jumped back to, the nearest jump that does so."""
        loops: dict[int, int] = {}
        for index, target in function.jumps.items():
            label = function.labels.get(target)
            if label and function.entry_line < label[0] and label[1] <= index:
                loops.setdefault(label[1], index)
        return loops

    def _straight_prologue(self, function: Function, first_loop: int | None) -> tuple[int, int]:
        """The bytes that every call allocates at once, and the number of instructions that do it."""
        dialect, size = self._dialect, 0
        instructions = function.instructions[:first_loop]
        for index, instruction in enumerate(instructions):
            growth = dialect.fixed_growth(instruction)
            # A Check's function notes its call right after its prologue, and may then push arguments.
            leaves = (
                index in function.jumps
                or index in function.calls
                or "__inspector_next_call" in instruction.operands
            )
            if leaves or dialect.is_return(instruction) or (dialect.may_grow(instruction) and not growth):
                return size, index
            size += growth
        return size, len(instructions)

    def _probe_library_call(self, call: Instruction, callee: str) -> None:
        tag = next(self._tags)
        name = callee.strip('"')
        self.records.append(f'.balign 4\n{tag}_probe: .long 0, 0, 0\n.asciz "{name}"')
        before, after = self._dialect.around_library_call(tag)
        self.before[call.line].append(before)
        self.after[call.line].insert(0, after)  # its label must be the return address


def _costs(loops: dict[int, int], length: int) -> tuple[dict[int, int], int]:
    """Charges each instruction to its innermost loop, or else to the function's entry."""
    sizes = dict.fromkeys([-1, *loops], 0)
    open_loops = [-1]
    for index in range(length):
        if index in loops:
            open_loops.append(index)
        while loops.get(open_loops[-1], length) < index:
            open_loops.pop()
        sizes[open_loops[-1]] += 1
    costs = {head: max(1, min(size, _DEAREST_STEP)) for head, size in sizes.items()}
    entry_cost = costs.pop(-1)
    return costs, entry_cost

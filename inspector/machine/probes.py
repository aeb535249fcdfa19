"""Puts stack and tick probes into finished assembly.

Working after code generation is what keeps the measurement true: no probe can change a frame, and GCC's
code is served like Clang's. Probes run on a stack of their own and leave every register as it was.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, KeysView, Sequence
from itertools import count

from inspector.machine.dialect import INLINE_ASSEMBLY, Dialect, Function, Instruction, out_of_line
from inspector.machine.reach import ReachMarks
from inspector.model.directive import Directive

PROBE_SECTION = "inspector_probes"
_DEAREST_STEP = 64  # ticks; most of a long body is branches that one pass does not take
_LARGEST_FRAME = 2**31 - 1
_NAME = r'(?:"[^"]+"|[^\s:,"#]+)'
_FUNCTION_TYPE = re.compile(rf"^\s*\.type\s+({_NAME})\s*,\s*[@%]function", re.MULTILINE)
_LABEL = re.compile(rf"\s*({_NAME}):\s*(#.*)?$")
_COLD_PART = re.compile(r"\.cold(\.\d+)?$")
_COUNTS_BYTES = re.compile(r"\.\s*[+-]|^\.(?!L|loc|cfi|p2align|machine)|rcxz|loop")


def defined_functions(assembly: str) -> KeysView[str]:
    """In the order of their definitions."""
    return dict.fromkeys(_FUNCTION_TYPE.findall(assembly)).keys()


def add_probes(
    assembly: str, dialect: Dialect, is_library: Callable[[str], bool], directives: Sequence[Directive] = ()
) -> str:
    """`is_library` tells the callees whose stack use can only be measured from outside."""
    if ".intel_syntax" in assembly.partition(INLINE_ASSEMBLY)[0]:
        return assembly
    lines = assembly.split("\n")
    prober, reach = _Prober(dialect, is_library), ReachMarks(directives, assembly, dialect)
    for function in _functions(lines, defined_functions(assembly)):
        prober.probe(function, reach.marks(function, lines))
    for line, text in prober.replaced.items():
        lines[line] = text
    for line in prober.before.keys() | prober.after.keys():
        lines[line] = "\n".join([*prober.before[line], lines[line], *prober.after[line]])
    records = "\n".join([*prober.records, *reach.definitions()])
    return "\n".join([*lines, f'.section {PROBE_SECTION},"aw",@progbits', records, ""])


def _functions(lines: list[str], names: KeysView[str]) -> Iterator[Function]:
    function = None
    in_inline_assembly = False
    for number, line in enumerate(lines):
        if ":" in line and (label := _LABEL.match(line)):
            if label[1] in names and not _COLD_PART.search(label[1]) and not in_inline_assembly:
                if function:
                    yield function
                function = Function(label[1], number, number)
            elif function and not in_inline_assembly:
                function.labels[label[1]] = (number, len(function.instructions))
        elif function and (words := line.split(None, 1)):
            word = words[0]
            if word in (INLINE_ASSEMBLY, "#NO_APP"):
                # It may hold anything, so it counts as one opaque instruction.
                if in_inline_assembly := word == INLINE_ASSEMBLY:
                    function.instructions.append(Instruction(number, word, ""))
                    function.inline_blocks.append([])
            elif word[0] == "#":
                continue
            elif in_inline_assembly or word[0] != ".":
                operands = words[1].partition("#")[0].strip() if words[1:] else ""
                holder = function.inline_blocks[-1] if in_inline_assembly else function.instructions
                holder.append(Instruction(number, word, operands))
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
            elif dialect.jump_target(instruction) == "*":
                self.before[instruction.line].append(dialect.tick(next(self._tags), 1, function, index))
            elif callee := dialect.callee(instruction):
                if callee != "*" and self._is_library(callee):
                    self._probe_library_call(instruction, callee)
            elif dialect.may_grow(instruction) and index >= prologue_end:
                self.after[instruction.line].append(dialect.grow(next(self._tags), instruction))
        for block in function.inline_blocks:
            self._probe_inline_jumps(block, function)
        probes = len(self.before) + len(self.after) - earlier_probes
        for instruction in function.instructions:
            if dialect.jump_target(instruction) in function.labels and (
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
        for index, instruction in enumerate(function.instructions):
            label = function.labels.get(self._dialect.jump_target(instruction) or "")
            if label and function.entry_line < label[0] and label[1] <= index:
                loops.setdefault(label[1], index)
        return loops

    def _straight_prologue(self, function: Function, first_loop: int | None) -> tuple[int, int]:
        """The bytes that every call allocates at once, and the number of instructions that do it."""
        dialect, size = self._dialect, 0
        instructions = function.instructions[:first_loop]
        for index, instruction in enumerate(instructions):
            growth = dialect.fixed_growth(instruction)
            leaves = dialect.jump_target(instruction) or dialect.callee(instruction)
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
        self.after[call.line].append(after)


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

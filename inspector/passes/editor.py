"""Collects one pass's edits to a module, and turns them into the next stage."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count
from operator import attrgetter

from msgspec.structs import force_setattr

from inspector.ir.attributes import Attributes
from inspector.ir.instructions import Instruction
from inspector.ir.module import Function, parse
from inspector.ir.syntax import global_reference
from inspector.model.build import Stage
from inspector.model.remark import Remark

_ATTRIBUTES_COMMENT = "; Function Attrs: "
_GROUP_USE = re.compile(r" (#\d+)\b(?! = )")


class Editor:
    """The module never changes, so every instruction and line index stays valid until `finish`.

    New values must have names (see `fresh`): the numbered ones then keep their numbers.
    """

    def __init__(self, stage: Stage, pass_name: str) -> None:
        self.module = parse(stage.ir)
        self.declared: dict[str, str] = {}  # references by name
        self._stage = stage
        self._pass_name = pass_name
        self._before: defaultdict[int, list[str]] = defaultdict(list)
        self._after: defaultdict[int, list[str]] = defaultdict(list)
        self._replaced: dict[int, str | None] = {}
        self._adjusted: dict[int, str] = {}
        self._declarations: dict[str, str] = {}
        self._groups: dict[str, str] = {}
        self._left_groups: set[str] = set()
        self._nodes: dict[str, str] = {}
        self._remarks: list[Remark] = []
        self._serials: dict[str, count[int]] = {}

    def insert_before(self, index: int, *lines: str) -> None:
        """Puts lines directly before `module.lines[index]`, after those inserted there earlier."""
        self._before[index] += lines

    def insert_after(self, index: int, *lines: str) -> None:
        self._after[index] += lines

    def insert_at_entry(self, function: Function, *lines: str) -> None:
        """Opens the function with these lines, ahead of all that was inserted earlier."""
        self._before[function.instructions[0].first][:0] = lines

    def replace(self, instruction: Instruction, *lines: str) -> None:
        """With no lines, deletes the instruction."""
        self._replaced.update(dict.fromkeys(range(instruction.first, instruction.last + 1)))
        self.replace_line(instruction.first, "\n".join(lines) or None)

    def replace_line(self, index: int, text: str | None) -> None:
        self._replaced[index] = text

    def adjust_line(self, index: int, text: str) -> None:
        """Replaces a line that only has to follow another edit, so it is not marked as written."""
        if self._replaced.get(index):
            self._replaced[index] = text
        else:
            self._adjusted[index] = text

    def line(self, index: int) -> str:
        """A line with the edits so far."""
        return self._replaced.get(index) or self._adjusted.get(index) or self.module.lines[index]

    def fresh(self, stem: str) -> str:
        """A local name that the module does not use, such as `%tsan.1`. `stem` must be a plain word."""
        if stem not in self._serials:
            taken = re.findall(rf"{re.escape(stem)}\.(\d+)", self.module.text)  # an entry's label has no %
            self._serials[stem] = count(max(map(int, taken), default=0) + 1)
        return f"%{stem}.{next(self._serials[stem])}"

    def declare(self, result: str, name: str, parameters: str = "", attributes: str = "") -> str:
        """Declares a function unless the module has it, and returns its reference."""
        if name not in self.declared:
            self.declared[name] = reference = global_reference(name)
            if reference not in self._declarations and self.module.function(name) is None:
                group = self.attribute_group(attributes) if attributes else ""
                self.define(reference, f"declare {result} {reference}({parameters}) {group}".rstrip())
        return self.declared[name]

    def define(self, reference: str, text: str) -> None:
        """Adds a global variable or a function."""
        self._declarations[reference] = text

    def attribute_group(self, attributes: str) -> str:
        """The number of a group with these attributes, such as `#7`."""
        if attributes not in self._groups:
            numbers = chain(self.module.group_texts, self._groups.values())
            self._groups[attributes] = f"#{max((int(number[1:]) for number in numbers), default=-1) + 1}"
        return self._groups[attributes]

    def set_attributes(self, function: Function, attributes: Attributes) -> None:
        """Call this before any other edit of the function's first line."""
        group = self.attribute_group(str(attributes)) if str(attributes) else ""
        self.replace_line(function.first, function.header_with_group(group))
        self._left_groups.add(function.attribute_group)
        if self.module.lines[function.first - 1].startswith(_ATTRIBUTES_COMMENT):
            self.adjust_line(function.first - 1, _ATTRIBUTES_COMMENT + " ".join(attributes.keywords()))

    def node(self, text: str) -> str:
        """The name of a new metadata node, such as `!42`."""
        if text not in self._nodes:
            last = next(reversed(self._nodes.values()), None) or next(
                reversed(self.module.metadata.nodes), "!-1"
            )
            self._nodes[text] = f"!{int(last[1:]) + 1}"
        return self._nodes[text]

    def debug_suffix(self, function: Function, instruction: Instruction | None = None, line: int = 0) -> str:
        """What gives a new instruction another's location, or else that line of the function."""
        location = instruction and instruction.attachment("dbg")
        if not location and not function.subprogram:
            return ""
        return f", !dbg {location or self.node(f'!DILocation(line: {line}, scope: {function.subprogram})')}"

    def remark(
        self, function: Function, instruction: Instruction | None, action: str, rule: str, reason: str = ""
    ) -> None:
        """Records a decision on an instruction or a function. `reason` is `rule` with particulars."""
        file, line = "", 0
        if subprogram := function.subprogram:
            file, line = self.module.metadata.place(
                (instruction and instruction.attachment("dbg")) or subprogram
            )
        index = (instruction or function).first
        self._remarks.append(
            Remark(self._pass_name, function.name, line, action, reason or rule, rule, file, index)
        )

    def module_remark(self, action: str, rule: str) -> None:
        self._remarks.append(Remark(self._pass_name, "", 0, action, rule, rule))

    def finish(self, stage_name: str | None = None) -> Stage:
        self._append_globals()
        self._drop_unused_groups()
        old, before, after, replaced = [*self.module.lines], self._before, self._after, self._replaced
        for index, adjusted in self._adjusted.items():
            old[index] = adjusted
        new: list[str] = []
        moves: list[int] = []  # for each old line, its new number less its index
        written: list[int] = []
        anchors = [(1, 1)]

        def write(lines: list[str]) -> None:
            written.extend(range(len(new) + 1, len(new) + 1 + len(lines)))
            new.extend(lines)

        def copy(end: int) -> None:
            start = len(moves)
            moves.extend([len(new) + 1 - start] * (end - start))
            new.extend(old[start:end])

        for index in sorted({*before, *after, *replaced}):
            copy(index)
            if index in before:
                write(before[index])
                anchors.append((index + 1, len(new) + 1))
            if index in replaced:
                moves.append(len(new) + 1 - index)
                write(text.split("\n") if (text := replaced[index]) else [])
            elif index in after:
                copy(index + 1)
            else:
                continue
            write(after.get(index, []))
            anchors.append((index + 2, len(new) + 1))
        copy(len(old))

        written += [n - 1 + moves[n - 1] for n in self._stage.inserted_lines if n - 1 not in replaced]
        for remark in self._remarks:
            force_setattr(remark, "ir_line", remark.ir_line + moves[remark.ir_line])
        self._remarks.sort(key=attrgetter("ir_line"))
        return Stage(stage_name or self._pass_name, "\n".join(new), sorted(written), self._remarks, anchors)

    def _append_globals(self) -> None:
        module = self.module
        end = len(module.lines) - 1
        last_function = max((function.last for function in module.callables.values()), default=end)
        self._append(last_function, chain.from_iterable(t.split("\n") for t in self._declarations.values()))
        groups = [f"attributes {group} = {{ {text} }}" for text, group in self._groups.items()]
        last_group = module.line_starting(f"attributes {next(reversed(module.group_texts), '#')} =")
        self._append(last_function if last_group is None else last_group, groups, spaced=last_group is None)
        self._append(
            end - (not module.lines[end] and end > 0),
            (f"{n} = {t}" for t, n in self._nodes.items()),
            spaced=False,
        )

    def _append(self, index: int, lines: Iterable[str], spaced: bool = True) -> None:
        if lines := list(lines):
            self.insert_after(index, *([""] if spaced else []), *lines)

    def _drop_unused_groups(self) -> None:
        if self._left_groups:
            lines = (self.line(index) for index, line in enumerate(self.module.lines) if "#" in line)
            used = set(_GROUP_USE.findall("\n".join(lines)))
            for group in self._left_groups - used - {""}:
                if (index := self.module.line_starting(f"attributes {group} =")) is not None:
                    self._replaced[index] = None

"""A lossless, lazy model of IR as LLVM prints it. The text is the model; the rest are indexes into it."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property, lru_cache

from msgspec import Struct

from inspector.ir.attributes import Attributes
from inspector.ir.blocks import Block, Shapes, parse_blocks
from inspector.ir.instructions import Access, Argument, Instruction, parse_arguments
from inspector.ir.layout import Layout
from inspector.ir.metadata import Metadata
from inspector.ir.syntax import ATTRIBUTE_GROUP, GLOBAL, NAME, bracket_end, unquote
from inspector.model.location import Location

_NUMBERED_PARAMETER = re.compile(r" %(\d+)(?=, (?![^{]*\})|$)")
_GROUP = re.compile(r"(?: (?:local_)?unnamed_addr)?(?: addrspace\(\d+\))?( #\d+)?")
_SUBPROGRAM = re.compile(r" !dbg (!\d+)")
_REFERENCE = re.compile(rf"@{NAME}(?=\()")
_VARIABLE_KIND = re.compile(r"(?:[a-z_]+(?:\(\w+\))? )*?(global|constant|alias|ifunc) ")
_NAMED_TYPE = re.compile(rf"\n(%{NAME}) = type (.*)")
_VARIABLE = re.compile(rf"\n({GLOBAL.pattern}) = (.*)")


class Variable(Struct):
    """A global variable, an alias or an ifunc."""

    qualifiers: str  # linkage, thread_local, address space and the like, each with a space after it
    kind: str  # "global", "constant", "alias" or "ifunc"
    rest: str  # the type, the initialiser and what follows them


class Module:
    """Lines are indexed from 0 here, and numbered from 1 wherever a user or a `Stage` sees them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.shapes = Shapes()
        self._groups = {"": Attributes()}

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _outline(self) -> tuple[list[Function], list[int]]:
        """Every function, and the indexes of all other lines."""
        lines = self.lines
        functions: list[Function] = []
        others = []
        index = 0
        while index < len(lines) and not lines[index].startswith("!0 = "):  # only metadata follows that
            line, last = lines[index], index
            if line.startswith(("define ", "declare ")) and (name := _REFERENCE.search(line)):
                last = _closing_line(lines, index) if line.startswith("define") else index
                functions.append(Function(self, line, name, index, last))
            elif line:
                others.append(index)
            index = last + 1
        return functions, [*others, *range(index, len(lines))]

    @cached_property
    def outside_functions(self) -> str:
        """The text without its functions, for quick searches. Each line follows a line break."""
        return "\n".join(["", *map(self.lines.__getitem__, self._outline[1])])

    @cached_property
    def functions(self) -> list[Function]:
        """The definitions, in order."""
        return [function for function in self._outline[0] if function.is_definition]

    @cached_property
    def callables(self) -> dict[str, Function]:
        """Definitions and declarations by reference, such as `@main`."""
        return {function.reference: function for function in self._outline[0]}

    @cached_property
    def _by_name(self) -> dict[str, Function]:
        return {function.name: function for function in self._outline[0]}

    def function(self, name: str) -> Function | None:
        """The definition or declaration of that (mangled) name."""
        return self._by_name.get(name)

    def defines(self, name: str) -> bool:
        return name in self._by_name and self._by_name[name].is_definition

    def function_at(self, index: int) -> Function | None:
        """The definition that holds `lines[index]`."""
        position = bisect_right(self.functions, index, key=lambda function: function.first) - 1
        return self.functions[position] if position >= 0 and index <= self.functions[position].last else None

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """By reference, such as `@counter`."""
        return {
            reference: Variable(text[: kind.start(1)], kind[1], text[kind.end() :])
            for reference, text in _VARIABLE.findall(self.outside_functions)
            if (kind := _VARIABLE_KIND.match(text))
        }

    @cached_property
    def function_aliases(self) -> dict[str, str]:
        """For each other name of a function that is defined here, the function's own."""
        aliasees = {
            reference: found[0]
            for reference, variable in self.variables.items()
            if variable.kind == "alias" and (found := GLOBAL.search(variable.rest))
        }
        names = {}
        for alias, reference in aliasees.items():
            seen = {alias}
            while reference in aliasees and reference not in seen:
                seen.add(reference)
                reference = aliasees[reference]
            if (function := self.callables.get(reference)) and function.is_definition:
                names[unquote(alias[1:])] = function.name
        return names

    @cached_property
    def named_types(self) -> dict[str, str]:
        return dict(_NAMED_TYPE.findall(self.outside_functions))

    @cached_property
    def group_texts(self) -> dict[str, str]:
        """What stands between the braces of each attribute group, by number, such as `#0`."""
        return dict(ATTRIBUTE_GROUP.findall(self.outside_functions))

    def attribute_group(self, group: str) -> Attributes:
        if group not in self._groups:
            self._groups[group] = Attributes(self.group_texts.get(group, ""))
        return self._groups[group]

    @cached_property
    def metadata(self) -> Metadata:
        return Metadata(self.outside_functions)

    @cached_property
    def triple(self) -> str:
        """Empty if the text names none."""
        return self._setting("target triple")

    @cached_property
    def data_layout(self) -> str:
        return self._setting("target datalayout")

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.data_layout, self.named_types)

    def line_starting(self, start: str) -> int | None:
        """The index of the first line outside the functions that starts so."""
        position = self.outside_functions.find("\n" + start)
        return self._outline[1][self.outside_functions.count("\n", 0, position)] if position >= 0 else None

    def _setting(self, name: str) -> str:
        for found in re.finditer(rf'{name} *= *("[^"]*")', self.text):
            if not self.text[self.text.rfind("\n", 0, found.start()) + 1 : found.start()].strip():
                return unquote(found[1])
        return ""


class Function:
    """A definition or a declaration. `first` and `last` index `Module.lines`."""

    def __init__(self, module: Module, header: str, name: re.Match[str], first: int, last: int) -> None:
        self.module = module
        self.header = header
        self.reference = name[0]  # as spelled, with its @
        self.name = unquote(name[0][1:])
        self.first = first
        self.last = last
        self._name_span = name.span()

    @property
    def is_definition(self) -> bool:
        return self.header.startswith("define")

    @property
    def is_available_externally(self) -> bool:
        return "available_externally " in self.head

    @property
    def head(self) -> str:
        """What stands between `define` and the name: linkage, calling convention, return type."""
        return self.header[self.header.index(" ") + 1 : self._name_span[0]]

    @cached_property
    def _parameters_end(self) -> int:
        return bracket_end(self.header, self._name_span[1])

    @property
    def parameter_text(self) -> str:
        return self.header[self._name_span[1] + 1 : self._parameters_end - 1]

    @cached_property
    def parameters(self) -> list[Argument]:
        if self.is_definition:
            return parse_arguments(self.parameter_text)
        # A declaration's parameters have no names, so whatever follows a type is an attribute.
        return [Argument(p.type, p.attributes + p.value, "") for p in parse_arguments(self.parameter_text)]

    @property
    def trailer(self) -> str:
        """What follows the parameters: attributes, section, personality, attachments."""
        return self.header[self._parameters_end :]

    @cached_property
    def _group(self) -> re.Match[str]:
        found = _GROUP.match(self.header, self._parameters_end)
        assert found
        return found

    @property
    def attribute_group(self) -> str:
        """Such as `#0`; empty if the function has no attributes."""
        return (self._group[1] or "").lstrip()

    @property
    def attributes(self) -> Attributes:
        return self.module.attribute_group(self.attribute_group)

    def header_with_group(self, group: str) -> str:
        end = self._group.end()
        start = end - len(self._group[1] or "")
        return f"{self.header[:start]} {group}".rstrip() + self.header[end:]

    @cached_property
    def subprogram(self) -> str:
        """Its debug information's node, such as `!12`; empty if it has none."""
        found = _SUBPROGRAM.search(self.trailer)
        return found[1] if found else ""

    @property
    def location(self) -> Location:
        file, line = self.module.metadata.place(self.subprogram)
        return Location(file, line, self.name)

    @cached_property
    def blocks(self) -> list[Block]:
        body = self.module.lines[self.first + 1 : self.last]
        return parse_blocks(body, self.first + 1, self._entry_label(), self.module.shapes)

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [instruction for block in self.blocks for instruction in block.instructions]

    @cached_property
    def definitions(self) -> dict[str | None, Instruction]:
        """The instruction that computes each local value."""
        return {instruction.result: instruction for instruction in self.instructions}

    @cached_property
    def accesses(self) -> dict[int, Access]:
        """Each load, store, atomicrmw and cmpxchg, by its instruction's `first`."""
        return {i.first: i.access for i in self.instructions if i.access}

    def forget_body(self) -> None:
        """A pass that is done with it calls this, so that the next function reuses the memory."""
        for name in ("blocks", "instructions", "definitions", "accesses"):
            vars(self).pop(name, None)

    def _entry_label(self) -> str:
        numbers = _NUMBERED_PARAMETER.findall(self.parameter_text)
        return f"%{int(numbers[-1]) + 1 if numbers else 0}"


def _closing_line(lines: list[str], first: int) -> int:
    try:
        return lines.index("}", first)
    except ValueError:
        return len(lines) - 1


@lru_cache(maxsize=4)
def parse(text: str) -> Module:
    """Never fails, and reads nothing until asked. Passes need text that `ir.canonical` has accepted."""
    return Module(text)

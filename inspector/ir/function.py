"""One function of a module. Its body is read when something first asks for it."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from inspector.ir.attributes import Attributes
from inspector.ir.instructions import ACCESSES, Access, Argument, Instruction, parse_access, parse_arguments
from inspector.ir.syntax import NAME, bracket_end, unquote
from inspector.model.location import Location

if TYPE_CHECKING:
    from inspector.ir.module import Module

_INSTRUCTION = re.compile(rf"  (?:(%{NAME}) = )?(?:((?:must|no)?tail) )?([a-z_]+) ?(.*)", re.ASCII)
_ATTACHMENTS = re.compile(r"(?:, ![-\w.$\\]+ !\d+)+$")
_LABEL = re.compile(rf"({NAME}):")
_NUMBERED_PARAMETER = re.compile(r" %(\d+)(?=, (?![^{]*\})|$)")
_SUCCESSOR = re.compile(rf"\blabel (%{NAME})")
_GROUP = re.compile(r"(?: (?:local_)?unnamed_addr)?(?: addrspace\(\d+\))?( #\d+)?")
_SUBPROGRAM = re.compile(r" !dbg (!\d+)")

Shape = tuple[str | None, str | None, str, str, Access | None]  # the last fields of an `Instruction`


class Block(Struct, gc=False):
    label: str  # as a branch spells it, such as `%5`; an entry block has one even if no line shows it
    instructions: list[Instruction]

    @property
    def successors(self) -> list[str]:
        """Labels, in the terminator's order and with repeats."""
        return _SUCCESSOR.findall(self.instructions[-1].operands)


class Function:
    """A definition or a declaration. `first` and `last` index `Module.lines`."""

    def __init__(self, module: "Module", header: str, name: re.Match[str], first: int, last: int) -> None:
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
        shapes = self.module.shapes
        body: list[Instruction] = []
        blocks = [Block(self._entry_label(), body)]
        for index, code in enumerate(self.module.lines[self.first + 1 : self.last], self.first + 1):
            attachments = ""
            if ", !" in code:
                code, attachments = _split_attachments(code)
            if shape := shapes[code]:
                result, tail, opcode, operands, access = shape  # a starred call is slower
                body.append(Instruction(index, index, attachments, result, tail, opcode, operands, access))
            elif code.startswith(" "):
                if body and (rest := code.lstrip()) and rest[0] not in ";#":
                    body[-1].operands += " " + rest
                    body[-1].attachments, body[-1].last = attachments, index
            elif code and (label := _LABEL.match(code)):
                body = []
                blocks.append(Block("%" + label[1], body))
        return [block for block in blocks if block.instructions]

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


class Shapes(dict[str, Shape | None]):
    """What a line says, without its attachments; None if it starts no instruction. Most lines recur."""

    def __missing__(self, code: str) -> Shape | None:
        shape = None
        if found := _INSTRUCTION.match(code):
            result, tail, opcode, operands = found.groups()
            access = parse_access(opcode, operands) if opcode in ACCESSES else None
            shape = result, tail, opcode, operands, access
        self[code] = shape
        return shape


def _split_attachments(line: str) -> tuple[str, str]:
    code, mark, rest = line.partition(", !")
    if '"' in rest or ")" in rest:  # the mark was in a string or an argument
        found = _ATTACHMENTS.search(line, len(code))
        return (line[: found.start()], found[0]) if found else (line, "")
    return code, mark + rest

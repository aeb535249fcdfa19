"""Reads a function's body into basic blocks."""

import re

from msgspec import Struct

from inspector.ir.instructions import ACCESSES, Access, Instruction, parse_access
from inspector.ir.syntax import NAME

_INSTRUCTION = re.compile(rf"  (?:(%{NAME}) = )?(?:((?:must|no)?tail) )?([a-z_]+) ?(.*)", re.ASCII)
_ATTACHMENTS = re.compile(r"(?:, ![-\w.$\\]+ !\d+)+$")
_LABEL = re.compile(rf"({NAME}):")
_SUCCESSOR = re.compile(rf"\blabel (%{NAME})")

Shape = tuple[str | None, str | None, str, str, Access | None]  # the last fields of an `Instruction`


class Block(Struct, gc=False):
    label: str  # as a branch spells it, such as `%5`; an entry block has one even if no line shows it
    instructions: list[Instruction]

    @property
    def successors(self) -> list[str]:
        """Labels, in the terminator's order and with repeats."""
        return _SUCCESSOR.findall(self.instructions[-1].operands)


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


def parse_blocks(lines: list[str], start: int, entry_label: str, shapes: Shapes) -> list[Block]:
    """`start` is the index of the first of these lines in their module."""
    body: list[Instruction] = []
    blocks = [Block(entry_label, body)]
    for index, code in enumerate(lines, start):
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


def _split_attachments(line: str) -> tuple[str, str]:
    code, mark, rest = line.partition(", !")
    if '"' in rest or ")" in rest:  # the mark was in a string or an argument
        found = _ATTACHMENTS.search(line, len(code))
        return (line[: found.start()], found[0]) if found else (line, "")
    return code, mark + rest

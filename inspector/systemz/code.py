"""The functions of some s390x machine code, each analysed when first asked about."""

import re
from functools import cached_property

from inspector.systemz.annotate import Annotation
from inspector.systemz.flow import Paths
from inspector.systemz.image import Image, Symbol
from inspector.systemz.instructions import Instruction, decode
from inspector.systemz.listing import statement

_LAST_OPERAND = re.compile(r"-?\d+$")


class Function:
    def __init__(self, image: Image, symbol: Symbol, assembly_lines: list[str]) -> None:
        self.image = image
        self.name = symbol.name
        self.address = symbol.address
        self.size = symbol.size
        self._assembly_lines = assembly_lines

    @cached_property
    def instructions(self) -> list[Instruction]:
        return decode(self.image.read(self.address, self.size), self.address)

    @cached_property
    def paths(self) -> Paths:
        return Paths(self.image, self.instructions)

    @cached_property
    def annotation(self) -> Annotation:
        return Annotation(self.image, self.paths)

    def line(self, instruction: Instruction) -> int:
        """Where the assembly text has it; 0 for code that came as a binary."""
        return self.image.lines.get(instruction.address, 0) if self._assembly_lines else 0

    def text(self, instruction: Instruction) -> str:
        if line := self.line(instruction):
            return statement(self._assembly_lines[line - 1])
        operands = instruction.form.spelling
        if (target := instruction.target) is not None:
            place = self._place(target)
            operands = _LAST_OPERAND.sub(lambda _: place, operands)
        return f"{instruction.form.mnemonic} {operands}".rstrip()

    def _place(self, address: int) -> str:
        if self.address < address < self.address + self.size:
            return f"{self.name}+{address - self.address}"
        return self.image.name_at(address) or f"{address:#x}"


def read_functions(elf: bytes, assembly: str = "") -> list[Function]:
    """`assembly` is the text whose marked form (see `with_line_marks`) was assembled into `elf`."""
    image = Image(elf)
    lines = assembly.split("\n") if assembly else []
    return [Function(image, symbol, lines) for symbol in image.functions]

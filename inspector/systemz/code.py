"""The functions of some s390x machine code, each analysed when first asked about."""

import re
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from inspector.elf.archives import elf_files
from inspector.elf.file import Symbol
from inspector.model.build import Language, Unit
from inspector.model.errors import InputError
from inspector.model.progress import Progress, no_progress
from inspector.systemz.annotate import Annotation
from inspector.systemz.flow import Paths
from inspector.systemz.image import SystemzImage
from inspector.systemz.instructions import Instruction, decode
from inspector.systemz.listing import statement, with_line_marks
from inspector.toolchain.backend import assemble
from inspector.toolchain.targets import S390X_TRIPLE

_LAST_OPERAND = re.compile(r"-?\d+$")


class Function:
    def __init__(
        self, image: SystemzImage, symbol: Symbol, assembly_lines: list[str], is_packed: bool
    ) -> None:
        self.image = image
        self.name = symbol.name
        self.address = symbol.address
        self.size = symbol.size
        self.is_packed = is_packed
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
            place = self.place(target)
            operands = _LAST_OPERAND.sub(lambda _: place, operands)
        return f"{instruction.form.mnemonic} {operands}".rstrip()

    def place(self, address: int) -> str:
        if self.address < address < self.address + self.size:
            return f"{self.name}+{address - self.address}"
        return self.image.name_at(address) or f"{address:#x}"


class Code(Struct, frozen=True):
    """An ELF file or an archive."""

    path: Path
    assembly: str = ""  # the text that it was assembled from, if it was
    is_packed: bool = False  # it is known to be compiled with -mpacked-stack

    def functions(self) -> list[Function]:
        lines = self.assembly.split("\n") if self.assembly else []
        images = [SystemzImage(elf) for elf in elf_files(self.path)]
        return [
            Function(image, symbol, lines, self.is_packed) for image in images for symbol in image.functions
        ]


def assembled(assembly: str, progress: Progress = no_progress, path: str = "") -> Code:
    """`path` is the file that the text is, for errors to name."""
    try:
        return Code(assemble(with_line_marks(assembly), S390X_TRIPLE, progress), assembly)
    except InputError:
        # Either the text is wrong, and the error should quote it as written, or it cannot bear the marks.
        return Code(assemble(assembly, S390X_TRIPLE, progress, path), assembly)


def unit_code(unit: Unit, progress: Progress = no_progress) -> Code:
    """Of a unit that is a binary, or that has its assembly."""
    if unit.assembly is None:
        return Code(Path(unit.path))
    return assembled(unit.assembly, progress, unit.path if unit.language is Language.ASSEMBLY else "")


def by_name(functions: list[Function]) -> dict[str, Function]:
    """With aliases, which a C++ constructor often has."""
    places = {(function.image, function.address): function for function in functions}
    named = {function.name: function for function in functions}
    for image in dict.fromkeys(function.image for function in functions):
        for name, address in image.addresses.items():
            if (image, address) in places and not name.startswith(".L"):
                named.setdefault(name, places[image, address])
    return named

"""The user's files after compiling and instrumenting, as plain data that a saved trace can hold."""

from enum import StrEnum

from msgspec import Struct

from inspector.model.directive import Directive
from inspector.model.finding import Finding
from inspector.model.options import BuildOptions
from inspector.model.remark import Remark


class Language(StrEnum):
    C = "c"
    CXX = "c++"
    FORTRAN = "fortran"
    IR = "ir"
    ASSEMBLY = "assembly"
    BINARY = "binary"  # an ELF object, archive or executable
    STACK_USAGE = "stack-usage"  # a .su file: frame sizes, and no code


class Stage(Struct, frozen=True):
    """A unit's IR after one step. The first stage is the input."""

    name: str
    ir: str
    inserted_lines: list[int] = []  # the lines of `ir`, from 1, that this or an earlier pass wrote
    remarks: list[Remark] = []
    # (line before, line after) where lines start to move; none if the stages are unrelated
    anchors: list[tuple[int, int]] = []


class Unit(Struct, frozen=True, kw_only=True):
    """One input file."""

    path: str
    language: Language
    triple: str
    stages: list[Stage] = []  # empty when there is no IR: GCC, assembly and binaries
    assembly: str | None = None  # None until something needs the whole unit's code
    codegen_flags: tuple[str, ...] = ()  # what turning the last stage into assembly needs


class Build(Struct, frozen=True, kw_only=True):
    options: BuildOptions
    units: list[Unit]
    inputs: list[str] = []  # the paths as they were given; a compilation database stands for many units
    sources: dict[str, str] = {}  # text by the path that `Location.file` holds
    findings: list[Finding] = []
    directives: list[Directive] = []  # of the units that were built from source

    @property
    def remarks(self) -> list[Remark]:
        return [remark for unit in self.units for stage in unit.stages for remark in stage.remarks]

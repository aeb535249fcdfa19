"""The user's files after compiling and instrumenting, as plain data that a saved trace can hold."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import PurePath

from msgspec import Struct

from inspector.model.directive import Directive
from inspector.model.finding import Finding, tally
from inspector.model.options import BuildOptions
from inspector.model.remark import Remark
from inspector.wording import counted, first_few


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

    def __repr__(self) -> str:
        lines = counted(self.ir.count("\n"), "line")
        return f"<Stage {self.name}: {lines} of IR, {counted(len(self.remarks), 'remark')}>"


class Unit(Struct, frozen=True, kw_only=True):
    """One input file."""

    path: str
    language: Language
    triple: str
    stages: list[Stage] = []  # empty when there is no IR: GCC, assembly and binaries
    assembly: str | None = None  # None until something needs the whole unit's code
    codegen_flags: tuple[str, ...] = ()  # what turning the last stage into assembly needs
    module: int = 0  # its index in `Build.modules`

    def __repr__(self) -> str:
        return f"<Unit {self.path}: {self.language} for {self.triple}, {counted(len(self.stages), 'stage')}>"


class Module(Struct, frozen=True, kw_only=True):
    """An executable or a shared library that `inspector build` made."""

    path: str
    identity: str  # of its records
    names: tuple[str, ...]  # by which `dlopen` finds it: its copies' real paths, and their file names
    is_plugin: bool  # it is not loaded with the program, but may be later
    exports: tuple[str, ...]
    unresolved: tuple[str, ...]  # the symbols that a plugin takes from whatever loads it
    needs: tuple[str, ...]  # the identities of other modules
    libraries: tuple[str, ...]  # the paths of the other shared libraries that it needs
    search_path: tuple[str, ...]  # where its `dlopen` looks


def needs_first(modules: Sequence[Module], roots: Iterable[int]) -> list[int]:
    """The numbers of these and of all that they need, each after those that it needs."""
    numbers = {module.identity: number for number, module in enumerate(modules)}
    seen, order = set[int](), []

    def visit(number: int) -> None:
        if number not in seen:
            seen.add(number)
            for each in modules[number].needs:
                visit(numbers[each])
            order.append(number)

    for number in roots:
        visit(number)
    return order


class Build(Struct, frozen=True, kw_only=True):
    options: BuildOptions
    units: list[Unit]
    sources: dict[str, str] = {}  # text by the path that `Location.file` holds
    findings: list[Finding] = []
    directives: list[Directive] = []  # of the units that were built from source
    paths: tuple[str, ...] = ()  # as the user named them; none if the build comes from a saved trace
    modules: list[Module] = []  # none unless a project's own build made it
    has_device: bool = False  # its `target` regions get memory of their own

    @property
    def is_hosted(self) -> bool:
        """It is only libraries, for a program that we did not build."""
        return bool(self.modules) and self.modules[0].is_plugin

    def __repr__(self) -> str:
        names = first_few([unit.path for unit in self.units], 3, lambda path: PurePath(path).name)
        return f"<Build of {names}: {counted(len(self.remarks), 'remark')}, {tally(self.findings)}>"

    @property
    def remarks(self) -> list[Remark]:
        return [remark for unit in self.units for stage in unit.stages for remark in stage.remarks]

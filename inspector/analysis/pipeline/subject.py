"""One unit of a build, and the commands that run LLVM's passes on it again."""

from collections.abc import Iterator
from functools import cached_property

from inspector.building.program import disarmed
from inspector.ir.module import Module, parse
from inspector.model.build import Build, Language, Unit
from inspector.passes.pipeline import OPTIMISE
from inspector.toolchain.backend import optimising_tool
from inspector.toolchain.compiler import EMBEDDED_MAJOR_VERSION, Tool, find_compiler
from inspector.toolchain.frontend import finishing_tool, source_to_ir
from inspector.toolchain.inputs import Input, read_inputs
from inspector.toolchain.optimiser import WHOLE
from inspector.toolchain.user_flags import usable_options


class Subject:
    def __init__(self, build: Build, unit: Unit, is_altered: bool) -> None:
        """A saved build must have been disarmed. It `is_altered` if that took its compiler or a flag away."""
        self.unit, self.options, self._files = unit, build.options, build.paths
        names = [stage.name for stage in unit.stages]
        self.optimised = names.index(OPTIMISE) if OPTIMISE in names else None  # the stage that it wrote
        self.obstacle = ""  # to following the back end
        compiler = find_compiler(self.options.compiler)
        is_finished = compiler.is_clang and not compiler.is_embedded and unit.assembly is not None
        if is_altered:
            self.obstacle = "a saved run's compiler and flags are never used; open its source"
        elif is_finished and compiler.major_version < EMBEDDED_MAJOR_VERSION:
            self.obstacle = f"that takes Clang {EMBEDDED_MAJOR_VERSION} or later"
        elif is_finished and len(names) == 1 and unit.language is not Language.IR and self._source:
            self.optimised = 0  # the user's Clang went from the source to finished IR

    @cached_property
    def modules(self) -> list[Module]:
        """One for each stage."""
        return [parse(stage.ir) for stage in self.unit.stages]

    @cached_property
    def paths(self) -> dict[str, str]:
        return self.modules[0].metadata.paths_by_name()

    @cached_property
    def unoptimised(self) -> Module:
        if self.optimised == 0 and self._source:
            return Module(source_to_ir(self._source, self.unit.triple).text)
        return self.modules[max((self.optimised or 0) - 1, 0)]

    @property
    def optimiser_reads_source(self) -> bool:
        return self.optimised == 0

    @cached_property
    def optimiser(self) -> Tool:
        if self.optimiser_reads_source and self._source:
            return finishing_tool(self._source, self.unit.triple)
        return optimising_tool(self.unit.triple, self.unit.codegen_flags, self.options.compiler, WHOLE)

    def functions(self) -> list[str]:
        """Those of any stage, so also one that is inlined everywhere."""
        modules = (self.unoptimised, *self.modules)
        return [*dict.fromkeys(each.name for module in modules for each in module.functions)]

    @cached_property
    def _source(self) -> Input | None:
        sources = read_inputs(self._files, usable_options(self.options)[0])
        return next((each for each in sources if str(each.path) == self.unit.path), None)


def subjects(build: Build) -> Iterator[Subject]:
    safe = build if build.paths else disarmed(build)
    with_ir = ([unit for unit in each.units if unit.stages] for each in (build, safe))
    for own, unit in zip(*with_ir, strict=True):
        is_altered = (own.codegen_flags, build.options.compiler) != (
            unit.codegen_flags,
            safe.options.compiler,
        )
        yield Subject(safe, unit, is_altered)

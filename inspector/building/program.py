"""Builds all of a program's files, and generates their code."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from inspector.building.device import shows_target, with_device
from inspector.building.directives import with_directives
from inspector.building.ignored_flags import flag_findings, header_findings, require_noinline_names
from inspector.building.units import (
    Part,
    build_counter_runtime,
    build_fortran,
    build_unit,
    with_faulty_passes,
)
from inspector.building.variants import of_one_program
from inspector.directives.index import merged
from inspector.model.build import Build, Language, Unit
from inspector.model.errors import blaming
from inspector.model.options import LEVELS, BuildOptions
from inspector.model.progress import Progress, no_progress
from inspector.processes.parallel import map_with_progress
from inspector.toolchain.backend import ir_to_assembly
from inspector.toolchain.compiler import find_compiler
from inspector.toolchain.inputs import Input, read_inputs
from inspector.toolchain.user_flags import usable_options

_LEVEL_FLAGS = [f"-O{level}" for level in LEVELS]


def build_files(
    paths: Sequence[str],
    options: BuildOptions,
    progress: Progress,
    moved: Callable[[Input], Input] = lambda source: source,
) -> Build:
    """`moved` may put a copy in an input's place."""

    def has_targets() -> bool:
        inputs = read_inputs(paths, usable_options(options)[0])
        return any(shows_target(_with_able_compiler(source), progress) for source in inputs)

    return with_device(partial(_build_files, paths, progress=progress, moved=moved), options, has_targets)


def _build_files(
    paths: Sequence[str], options: BuildOptions, progress: Progress, moved: Callable[[Input], Input]
) -> Build:
    asked, dropped = usable_options(options)
    options = with_faulty_passes(asked)
    inputs = [
        source._replace(options=asked) if source.language is Language.IR else source  # its text decides
        for source in read_inputs(paths, options)
    ]
    inputs = [_with_able_compiler(moved(source)) for source in inputs]
    parts = _build_parts(inputs, progress)
    kept, findings = of_one_program(inputs, [part.unit for part in parts], progress)
    if len(kept) < len(inputs):  # a Fortran file may have used the module of a variant that is left out
        parts = _build_parts(kept, progress)
    findings += flag_findings(kept, options.compiler_flags, dropped)
    findings += header_findings(parts, options)
    if options.has_counters:
        parts += build_counter_runtime([part.unit for part in parts], options, progress)
    units = [part.unit for part in parts]
    require_noinline_names(options.noinline, units)
    return Build(
        options=options,
        units=units,
        sources={path: text for part in parts for path, text in part.sources.items()},
        findings=[*findings, *(finding for part in parts for finding in part.findings)],
        directives=merged(part.directives for part in parts),
        paths=tuple(paths),
    )


def _with_able_compiler(source: Input) -> Input:
    """flang leaves a program's other files to the embedded Clang."""
    if source.language is Language.FORTRAN or not find_compiler(source.options.compiler).is_flang:
        return source
    return source._replace(options=replace(source.options, compiler=None))


def _build_parts(inputs: Sequence[Input], progress: Progress) -> list[Part]:
    """One for each input, in their order."""
    fortran = iter(build_fortran([each for each in inputs if each.language is Language.FORTRAN], progress))
    begun = [(source, next(fortran) if source.language is Language.FORTRAN else None) for source in inputs]

    def finish(item: tuple[Input, Part | None], progress: Progress) -> Part:
        source, part = item
        part = with_directives(source, part or build_unit(source, progress), progress)
        if source.options.race_probes:  # it is only built to be run, and need not wait for the other files
            part = replace(part, unit=unit_with_assembly(part.unit, source.options.compiler, progress))
        return part

    return map_with_progress(finish, begun, progress, lambda item: item[0].path.stat().st_size)


def with_assembly(build: Build, progress: Progress = no_progress) -> Build:
    """Fills `Unit.assembly` of every unit that is not a binary."""

    def generate(unit: Unit, progress: Progress) -> Unit:
        return unit_with_assembly(unit, build.options.compiler, progress)

    return replace(build, units=map_with_progress(generate, build.units, progress, unit_size))


def unit_with_assembly(unit: Unit, compiler: str | None, progress: Progress) -> Unit:
    if unit.assembly is not None or not unit.stages:
        return unit
    with blaming(unit.path):
        assembly = ir_to_assembly(unit.stages[-1].ir, unit.triple, unit.codegen_flags, compiler, progress)
    return replace(unit, assembly=assembly)


def unit_size(unit: Unit) -> int:
    return len(unit.stages[-1].ir) if unit.stages else 0


def disarmed(saved: Build) -> Build:
    """A build from a file, made safe to compile: it names no compiler, no flag and no file."""
    units = [
        replace(unit, codegen_flags=tuple(flag for flag in unit.codegen_flags if flag in _LEVEL_FLAGS))
        for unit in saved.units
        if unit.stages or unit.assembly is not None
    ]
    return replace(saved, options=BuildOptions(), units=units, paths=())

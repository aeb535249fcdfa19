"""A Check's build again: with samples at some lines, or with all of its variables for the debugger."""

import re
from collections.abc import Set
from contextlib import suppress

from msgspec.structs import replace

from inspector.building.program import build_files, unit_size, unit_with_assembly
from inspector.building.units import cached_stages
from inspector.model.build import Build, Language, Stage, Unit
from inspector.model.errors import InputError, blaming
from inspector.model.marks import is_marked
from inspector.model.progress import Progress
from inspector.passes.gcc.samples import sampled_assembly
from inspector.passes.pipeline import RACE_PROBES, Instrumented
from inspector.passes.race_probes.flushes import with_exact_flushes
from inspector.passes.race_probes.module import add_race_probes
from inspector.passes.samples import Line, add_samples
from inspector.processes.parallel import map_with_progress
from inspector.toolchain import backend

_INSTRUCTION = re.compile(r"\n\t([a-z][^\n#]*[^\s#])")
_TEMPORARY_LABEL = re.compile(r"\.Ltmp\d+")


def unoptimised(build: Build, progress: Progress) -> Build:
    """gfortran's optimiser keeps an automatic array's bounds, and some variables, where no name is found.

    Gives the same build if it has no such code, or if its files are no longer what they were.
    """
    is_gfortrans = (
        unit.language is Language.FORTRAN and is_marked(unit.assembly or "") for unit in build.units
    )
    if not (build.paths and any(is_gfortrans)):
        return build
    with suppress(InputError):
        other = build_files(build.paths, replace(build.options, optimisation=0), progress)
        if other.sources == build.sources:
            return replace(build, units=other.units)
    return build


def with_samples(build: Build, watched: Set[Line], callers: Set[Line], progress: Progress) -> Build | None:
    """None if no unit has IR of those lines. A unit's stage before its race probes is all that is read."""

    def sampled(unit: Unit, progress: Progress) -> Unit:
        if unit.assembly and is_marked(unit.assembly):
            return replace(unit, assembly=sampled_assembly(unit.assembly, watched))
        plain = _before_probes(unit)
        ir = plain and add_samples(plain, watched, callers)
        return unit if ir is plain else _probed(build, unit, ir, False, progress)

    units = map_with_progress(sampled, build.units, progress, unit_size)
    return None if units == build.units else replace(build, units=units)


def with_variables(build: Build, progress: Progress) -> Build:
    """With the debug information that a Check leaves out, in each unit whose code stays the same."""

    def described(unit: Unit, progress: Progress) -> Unit:
        with suppress(InputError):
            if "#dbg_" in (plain := _before_probes(unit)):
                other = _probed(build, unit, plain, True, progress)
                return other if _instructions(other) == _instructions(unit) else unit
        return unit

    return replace(build, units=map_with_progress(described, build.units, progress, unit_size))


def _before_probes(unit: Unit) -> str:
    return next((stage.ir for stage in reversed(unit.stages) if stage.name != RACE_PROBES), "")


def _probed(build: Build, unit: Unit, ir: str, keeps_variables: bool, progress: Progress) -> Unit:
    compiler = build.options.compiler
    optimise = backend.optimiser(unit.triple, unit.codegen_flags, compiler, progress)

    def probe() -> Instrumented:
        return [Stage(RACE_PROBES, add_race_probes(ir, optimise, keeps_variables)[0])], []

    with blaming(unit.path):
        stages, _ = cached_stages((ir, unit.triple, unit.codegen_flags, keeps_variables), compiler, probe)
    unit = with_exact_flushes(replace(unit, stages=stages, assembly=None), build.directives, build.sources)
    return unit_with_assembly(unit, compiler, progress)


def _instructions(unit: Unit) -> list[str]:
    return _INSTRUCTION.findall(_TEMPORARY_LABEL.sub("", unit.assembly or ""))

"""Finds a unit's OpenMP directives, and gives a Check's code the clauses that the compiler dropped."""

from msgspec.structs import replace

from inspector.building.units import Part, instrumented
from inspector.directives.data_movement import as_taskwaits, has_dependences
from inspector.directives.index import unit_directives
from inspector.ir.canonical import canonical
from inspector.model.build import Language, Unit
from inspector.model.directive import Directive
from inspector.model.progress import Progress
from inspector.toolchain.frontend import edited_source_to_ir
from inspector.toolchain.inputs import Input


def with_directives(source: Input, part: Part, progress: Progress) -> Part:
    unit = part.unit
    found = unit_directives(source, unit, part.sources, progress)
    names = {directive.name for directive in found} if source.options.race_probes else set()
    if names and unit.stages and (ir := _with_dropped_clauses(source, unit, found, progress)):
        stages, _ = instrumented(ir, source, unit.triple, unit.codegen_flags, progress)
        unit = replace(unit, stages=[unit.stages[0], replace(stages[0], name="clauses"), *stages[1:]])
    if names & {"flush", "atomic"}:
        from inspector.passes.race_probes.flushes import with_exact_flushes

        unit = with_exact_flushes(unit, found, part.sources)
    return replace(part, unit=unit, directives=found)


def _with_dropped_clauses(
    source: Input, unit: Unit, found: list[Directive], progress: Progress
) -> str | None:
    """The front end's IR. None if Clang dropped nothing."""
    ir = None
    if any(map(has_dependences, found)) and not source.options.device:
        source = source._replace(language=unit.language)
        ir = canonical(edited_source_to_ir(source, unit.triple, as_taskwaits, progress), unit.path).ir
    if source.options.device and unit.language is not Language.FORTRAN:
        from inspector.passes.race_probes.combined import with_shared_scalars

        ir = with_shared_scalars(unit.stages[0].ir, found)
    if any(directive.name == "ordered" for directive in found):
        from inspector.passes.race_probes.ordered import with_ordered_threads

        return with_ordered_threads(ir or unit.stages[0].ir, found) or ir
    return ir

"""Frames and static stack bounds, with nothing executed."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.frames.analyse import analyse, with_stack_usage
from inspector.analysis.frames.findings import overflow_findings
from inspector.analysis.frames.origin import name_callee
from inspector.analysis.frames.report import Change, FunctionStack, StackReport
from inspector.jobs.build import build, disarmed, with_assembly
from inspector.jobs.parallel import map_with_progress
from inspector.model.build import Build, Language, Unit
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress, no_progress
from inspector.toolchain.archives import elf_files
from inspector.toolchain.backend import assemble
from inspector.toolchain.elf import Elf
from inspector.trace.stack_usage import read_stack_usage

_DEFAULTS = BuildOptions()


def stack(
    paths: Sequence[str | Path],
    options: BuildOptions = _DEFAULTS,
    stack_size: int | None = None,
    progress: Progress = no_progress,
) -> StackReport:
    """The findings include the build's own."""
    built = build(paths, options, progress)
    report = stack_of(built, stack_size, progress)
    return replace(report, findings=[*built.findings, *report.findings])


def stack_of(built: Build, stack_size: int | None = None, progress: Progress = no_progress) -> StackReport:
    report = _analyse(built, (), progress)
    if tables := [unit.path for unit in built.units if unit.language is Language.STACK_USAGE]:
        report = with_stack_usage(report, [usage for path in tables for usage in read_stack_usage(path)])
    overflows = overflow_findings(report, stack_size) if stack_size else []
    return replace(report, findings=[*overflows, *report.findings])


def stack_of_saved(
    saved: Build, stack_size: int | None = None, progress: Progress = no_progress
) -> StackReport:
    """For the build that a trace carries."""
    return stack_of(disarmed(saved), stack_size, progress)


def try_noinline(
    paths: Sequence[str | Path],
    options: BuildOptions,
    callees: Sequence[str],
    progress: Progress = no_progress,
) -> list[Change]:
    """The functions that change when `callees` stay out of line, the largest gain first.

    The bounds afterwards are for runs that do not call them, as the cold path takes as much as ever.
    """
    before = _analyse(build(paths, options, progress), (), progress)
    kept_out = replace(options, noinline=(*options.noinline, *callees))
    after = _analyse(build(paths, kept_out, progress), callees, progress)
    old, new = ({function.name: function for function in report.functions} for report in (before, after))
    changes = [Change(name, old.get(name), new.get(name)) for name in old | new]
    changed = [change for change in changes if _figures(change.before) != _figures(change.after)]
    return sorted(changed, key=lambda change: _figures(change.after)[0] - _figures(change.before)[0])


def _analyse(built: Build, never_called: Sequence[str], progress: Progress) -> StackReport:
    units = [
        unit for unit in with_assembly(built, progress).units if unit.language is not Language.STACK_USAGE
    ]
    files = [elf for each in map_with_progress(_machine_code, units, progress) for elf in each]
    return analyse(files, partial(name_callee, units), never_called, progress)


def _figures(function: FunctionStack | None) -> tuple[int, int]:
    return (function.frame_bytes, function.at_least) if function else (0, 0)


def _machine_code(unit: Unit, progress: Progress) -> list[Elf]:
    if unit.assembly is None:
        return elf_files(Path(unit.path))
    try:
        return [Elf(assemble(unit.assembly, unit.triple, progress).read_bytes(), unit.path)]
    except InputError as error:
        raise InputError(error.message, error.location or Location(unit.path)) from None

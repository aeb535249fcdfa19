"""Frames and static stack bounds, with nothing executed."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.frames.analyse import analyse, with_stack_usage
from inspector.analysis.frames.findings import entry_points, overflow_findings, unbounded_findings
from inspector.analysis.frames.origin import name_callee
from inspector.analysis.frames.report import Change, FunctionStack, Role, StackReport
from inspector.building.program import disarmed, with_assembly
from inspector.elf.archives import elf_files
from inspector.elf.debug_files import is_only_debug_info
from inspector.elf.file import ELF_MAGIC, Elf
from inspector.elf.image import is_unnamed
from inspector.ir.names import is_named
from inspector.jobs.build import Program, build, is_saved
from inspector.jobs.choice import findings_about, no_such_function
from inspector.model.build import Build, Language, Unit
from inspector.model.errors import InputError, blaming
from inspector.model.options import BuildOptions, RunOptions, with_keywords
from inspector.model.progress import Progress, no_progress
from inspector.openmp.stack_sizes import real_runtime, requested_stack_size
from inspector.processes.parallel import map_with_progress
from inspector.toolchain.backend import assemble
from inspector.trace.stack_usage import read_stack_usage


def stack(
    paths: Program,
    options: BuildOptions | None = None,
    stack_size: int | str | None = None,
    progress: Progress = no_progress,
    functions: str | Sequence[str] = (),
    before: Program | None = None,
    **keywords: object,
) -> StackReport:
    """The findings include the build's own. With `functions`, the report is about those alone.

    `before` is another build of the program, such as the input of BOLT, and gives the report its `changes`.
    """
    size = with_keywords(None, RunOptions, {"stack_size": stack_size}).stack_size
    built = build(paths, options, progress, **keywords, race_probes=False)
    built = with_assembly(disarmed(built) if is_saved(built) else built, progress)
    report = _analyse(built, (), progress)
    report = replace(report, findings=[*built.findings, *report.findings])
    held = entry_points(report)
    if functions:
        report = _narrowed(report, [functions] if isinstance(functions, str) else functions)
        held = [each for each in report.functions if each.role is not Role.MAIN or each in held]
    if before:
        changes = changes_since(stack(before, options, None, progress, (), None, **keywords), report)
        report = replace(report, changes=[each for each in changes if each.after or not functions])
    return _judged(report, held, size or _size_in_environment(built))


def changes_since(before: StackReport, after: StackReport) -> list[Change]:
    """Those whose frame or worst case differs. Functions of both builds come first, by their growth."""
    old, new = ({function.name: function for function in report.functions} for report in (before, after))
    changes = (Change(name, old.get(name), new.get(name)) for name in old | new)
    changed = (change for change in changes if _figures(change.before) != _figures(change.after))
    return sorted(changed, key=lambda each: (not (each.before and each.after), -each.growth))


def stack_of(built: Build, stack_size: int | None = None, progress: Progress = no_progress) -> StackReport:
    built = with_assembly(disarmed(built) if is_saved(built) else built, progress)
    report = _analyse(built, (), progress)
    return _judged(report, entry_points(report), stack_size or _size_in_environment(built))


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
    changed = changes_since(before, after)
    return sorted(changed, key=lambda change: _figures(change.after)[0] - _figures(change.before)[0])


def machine_code(built: Build, progress: Progress) -> list[Elf]:
    units = [
        unit for unit in with_assembly(built, progress).units if unit.language is not Language.STACK_USAGE
    ]
    return [elf for each in map_with_progress(_machine_code, units, progress) for elf in each]


def _analyse(built: Build, never_called: Sequence[str], progress: Progress) -> StackReport:
    built = with_assembly(built, progress)
    units = built.units
    code = [unit for unit in units if unit.language is not Language.STACK_USAGE]
    tables = [unit.path for unit in units if unit.language is Language.STACK_USAGE]
    report = analyse(machine_code(built, progress), partial(name_callee, code), never_called, progress)
    return with_stack_usage(report, [usage for path in tables for usage in read_stack_usage(path)])


def _narrowed(report: StackReport, names: Sequence[str]) -> StackReport:
    chosen = []
    for name in names:
        # A stripped library's symbols do not say their versions.
        is_versioned = any("@" in alias for each in report.functions for alias in each.aliases)
        wanted = [name.replace("@@", "@") if is_versioned else name.partition("@")[0]]
        found = [
            each
            for each in report.functions
            if any(is_named(symbol.replace("@@", "@"), wanted) for symbol in (each.name, *each.aliases))
        ]
        if not found:
            known = [symbol for each in report.functions for symbol in (each.name, *each.aliases)]
            is_stripped = any(map(is_unnamed, known))
            raise no_such_function(name, known, "its symbol may have been stripped" * is_stripped)
        chosen += found
    symbols = {symbol for function in chosen for symbol in (function.name, *function.aliases)}
    return replace(
        report,
        functions=list(dict.fromkeys(chosen)),
        inflations=[inflation for inflation in report.inflations if inflation.function in symbols],
        findings=findings_about(report.findings, symbols),
    )


def _size_in_environment(built: Build) -> int | None:
    return requested_stack_size(real_runtime(built), os.environ)


def _judged(report: StackReport, held: list[FunctionStack], stack_size: int | None) -> StackReport:
    overflows = overflow_findings(report, held, stack_size) if stack_size else []
    return replace(report, findings=[*overflows, *report.findings, *unbounded_findings(report)])


def _figures(function: FunctionStack | None) -> tuple[int, int]:
    return (function.frame_bytes, function.at_least) if function else (0, 0)


def _machine_code(unit: Unit, progress: Progress) -> list[Elf]:
    if unit.assembly is None:
        files = elf_files(Path(unit.path))
        if any(map(is_only_debug_info, files)):
            raise files[0].error(
                "this holds debug information and no code; give the binary that it belongs to"
            )
        return files
    with blaming(unit.path):
        written = unit.path if unit.language is Language.ASSEMBLY else ""
        code = assemble(unit.assembly, unit.triple, progress, written).read_bytes()
        if not code.startswith(ELF_MAGIC):
            raise InputError(f"stack analysis reads ELF code, and {unit.triple} has another format")
    return [Elf(code, unit.path)]

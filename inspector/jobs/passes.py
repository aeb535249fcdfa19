"""Each pass that changed a function, from the front end to its assembly."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from inspector.analysis.pipeline.history import function_history, llvm_remarks
from inspector.analysis.pipeline.result import FunctionHistory, Pipeline
from inspector.analysis.pipeline.subject import Subject, subjects
from inspector.building.units import optimisers_job
from inspector.ir.module import Module
from inspector.ir.names import demangle
from inspector.ir.slices import slice_for
from inspector.jobs.build import Program, build, options_of
from inspector.jobs.choice import findings_about, meant_by, no_such_function
from inspector.jobs.paths import Paths, as_list
from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress, no_progress
from inspector.model.remark import Remark
from inspector.processes.parallel import map_with_progress, usable_cores
from inspector.toolchain.compiler import Tool
from inspector.toolchain.dumps import dump_optimiser
from inspector.toolchain.inputs import read_inputs
from inspector.toolchain.user_flags import usable_options


def pipeline(
    paths: Program,
    options: BuildOptions | None = None,
    function: str | None = None,
    progress: Progress = no_progress,
    **keywords: object,
) -> Pipeline:
    """Of the functions of that name, which may be given demangled, or else of all."""
    chosen = options_of(paths, options, keywords)

    def follow(progress: Progress) -> Pipeline:
        built = build(paths, chosen, progress)
        wanted = chosen_functions(built, function)
        histories = map_with_progress(lambda each, note: function_history(*each, note), wanted, progress)
        about = findings_about(built.findings, {history.name for history in histories})
        return Pipeline(histories, built.findings if function is None else about)

    if isinstance(paths, Build) or function is None or usable_cores() < 2:
        return follow(progress)
    work: list[Callable[[Progress], Pipeline | None]] = [follow]
    if job := _optimisers_job(paths, chosen, progress):
        work.append(partial(_start_early, *job, function))
    result = map_with_progress(lambda step, note: step(note), work, progress)[0]
    assert result
    return result


def chosen_functions(built: Build, name: str | None) -> list[tuple[Subject, str]]:
    every = [(subject, symbol) for subject in _subjects(built) for symbol in subject.functions()]
    if name is None:
        return every
    symbols = [symbol for _, symbol in every]
    if meant := meant_by(name, symbols):
        return [each for each in every if each[1] in meant]
    raise no_such_function(name, symbols, "no IR here defines it")


def history_of(built: Build, symbol: str | None, progress: Progress = no_progress) -> FunctionHistory:
    """None takes `main`, or else the first function that has code."""
    every = _subjects(built)
    if symbol is None:
        names = [function.name for subject in every for function in subject.modules[-1].functions]
        if not names:
            raise InputError("no function is defined here")
        symbol = "main" if "main" in names else names[0]
    for subject in every:
        if symbol in subject.functions():
            return function_history(subject, symbol, progress)
    raise InputError(f"no IR here defines {demangle(symbol)}")


def remarks_of_llvm(built: Build, progress: Progress = no_progress) -> dict[str, list[Remark]]:
    """By the path of each unit that has IR."""
    every = [*subjects(built)]
    found = map_with_progress(llvm_remarks, every, progress)
    return {subject.unit.path: remarks for subject, remarks in zip(every, found, strict=True)}


def _subjects(built: Build) -> list[Subject]:
    if found := [*subjects(built)]:
        return found
    raise InputError("there is no IR to follow: give IR, or source for Clang or flang to compile")


def _optimisers_job(paths: Paths, options: BuildOptions, progress: Progress) -> tuple[str, Tool] | None:
    with suppress(InputError):  # the build will say it
        sources = read_inputs([*map(str, as_list(paths))], usable_options(options)[0])
        return optimisers_job(sources[0], progress) if len(sources) == 1 else None
    return None


def _start_early(ir: str, optimiser: Tool, function: str, progress: Progress) -> None:
    """While the build optimises on one core, another follows the function, and leaves that in the cache."""
    module = Module(ir)
    for name in meant_by(function, [each.name for each in module.functions]):
        with suppress(InputError):
            dump_optimiser(optimiser, slice_for(module, name), name, progress)

"""From machine code, or from `.su` files, to a `StackReport`."""

from collections.abc import Callable, Iterable
from pathlib import Path as FilePath
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.frames.bounds import Bounds
from inspector.analysis.frames.calls import CallGraph
from inspector.analysis.frames.findings import inflation_finding, unbounded_findings
from inspector.analysis.frames.inflation import find_inflations
from inspector.analysis.frames.layout import Layout
from inspector.analysis.frames.program import Function, Program
from inspector.analysis.frames.report import (
    Cause,
    CauseKind,
    FunctionStack,
    Inflation,
    Link,
    Part,
    Path,
    StackReport,
)
from inspector.analysis.frames.sizes import reported_size
from inspector.model.location import Location
from inspector.model.progress import Progress, no_progress
from inspector.trace.stack_usage import StackUsage

_FUNCTIONS_PER_REPORT = 256
_REDUCES = ("__kmpc_reduce", "__kmpc_reduce_nowait", "GOMP_atomic_start")


class _Frame(NamedTuple):
    location: Location
    size: int
    is_dynamic: bool
    calls: tuple[str, ...]
    parts: tuple[Part, ...]
    inflations: list[Inflation]


def analyse(
    files: dict[FilePath, str],
    name_callee: Callable[[Inflation], Inflation],
    progress: Progress = no_progress,
) -> StackReport:
    """`files` are ELF files and archives, each with the user's file that it stands for.

    `name_callee` may find out where a buffer came from, when there is no debug information to say so.
    """
    progress("Reading machine code")
    program = Program(files)
    graph, frames = CallGraph(program), []
    for done, function in enumerate(program.functions):
        if done % _FUNCTIONS_PER_REPORT == 0:
            progress("Reading frames", done / len(program.functions))
        frames.append(_frame(function, graph, files[function.module.path]))
    graph.finish()
    bounds = Bounds(graph.nodes.values())
    functions, inflations, findings = [], [], []
    for frame, node in zip(frames, graph.nodes.values(), strict=True):
        path, causes = bounds.of(node)
        functions.append(
            FunctionStack(
                name=node.name,
                location=frame.location,
                frame_bytes=frame.size,
                is_dynamic=frame.is_dynamic,
                at_least=bounds.paths[path].total,
                causes=causes,
                path=path,
                calls=frame.calls,
                parts=frame.parts,
                role=node.role,
                is_called=node.is_called,
            )
        )
        for inflation in frame.inflations:
            inflations.append(inflation if inflation.callee else name_callee(inflation))
            findings.append(inflation_finding(inflations[-1], functions[-1]))
    own_causes = [cause for node in graph.nodes.values() for cause in node.causes]
    findings += unbounded_findings(functions, own_causes, bounds.cycles)
    return StackReport(functions, bounds.paths, inflations, findings)


def with_stack_usage(report: StackReport, usages: Iterable[StackUsage]) -> StackReport:
    """Adds the functions of `.su` files, which have a frame but no calls."""
    functions, paths, causes = list(report.functions), list(report.paths), []
    for name, file, line, size, is_dynamic, _ in usages:
        dynamic = [Cause(CauseKind.DYNAMIC, name)] if is_dynamic else []
        functions.append(
            FunctionStack(
                name=name,
                location=Location(file, line, name),
                frame_bytes=size,
                is_dynamic=is_dynamic,
                at_least=size,
                causes=(*dynamic, Cause(CauseKind.NO_CALLS, name)),
                path=len(paths),
            )
        )
        paths.append(Path(size, Link(name, size)))
        causes += dynamic
    findings = [*report.findings, *unbounded_findings(functions, causes, [])]
    return replace(report, functions=functions, paths=paths, findings=findings)


def _frame(function: Function, graph: CallGraph, file: str) -> _Frame:
    module, walk = function.module, function.walk()
    entry = module.debug_info.function_at(function.symbol.address)
    layout = Layout(walk, module.machine, entry, function.name)
    callees = graph.add(function, walk, layout.size)
    calls = tuple(dict.fromkeys(callees.values()))
    place = module.debug_info.declared(entry) if entry else Location()
    if entry and not place.line:  # GCC gives an outlined region no line
        place = module.debug_info.locate(function.symbol.address)
    return _Frame(
        Location(place.file or file, place.line, function.name),
        reported_size(walk, module.machine, is_from_gcc=module.is_from_gcc(function.symbol)),
        walk.is_dynamic,
        calls,
        layout.parts(reduces=any(name in calls for name in _REDUCES)),
        list(find_inflations(function, walk, layout, callees)),
    )

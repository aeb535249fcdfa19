"""From machine code, or from `.su` files, to a `StackReport`."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from inspector.analysis.frames.bounds import Bounds
from inspector.analysis.frames.calls import CallGraph
from inspector.analysis.frames.findings import inflation_finding
from inspector.analysis.frames.forked import forked_map
from inspector.analysis.frames.frame import Frame, read_frame
from inspector.analysis.frames.program import Program
from inspector.analysis.frames.report import (
    Cause,
    CauseKind,
    FunctionStack,
    Inflation,
    Link,
    Path,
    StackReport,
)
from inspector.elf.dwarf.missing import missing_debug_info
from inspector.elf.file import Elf
from inspector.elf.thread_locals import thread_local_bytes
from inspector.model.location import Location
from inspector.model.progress import Progress, no_progress
from inspector.trace.stack_usage import StackUsage

_FUNCTIONS_PER_REPORT = 256
_CODE_BYTES_PER_PROCESS = 100_000
_MOST_PROCESSES = 8


def analyse(
    files: Iterable[Elf],
    name_callee: Callable[[Inflation], Inflation],
    never_called: Collection[str] = (),
    progress: Progress = no_progress,
) -> StackReport:
    """`name_callee` may find out where a buffer came from, when there is no debug information to say so.
    Bounds leave out the calls to the functions in `never_called`.
    """
    progress("Reading machine code", None)
    program = Program(files)
    graph = CallGraph(program)
    frames: list[Frame] = []
    code_bytes = sum(function.symbol.size for function in program.functions)
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, code_bytes // _CODE_BYTES_PER_PROCESS)
    with closing(forked_map(partial(read_frame, program), program.functions, processes)) as read:
        for function, frame in zip(program.functions, read, strict=True):
            if len(frames) % _FUNCTIONS_PER_REPORT == 0:
                progress("Reading frames", len(frames) / len(program.functions))
            graph.add(function, frame)
            frames.append(frame)
    graph.finish()
    for node in graph.nodes.values() if never_called else ():
        node.edges = [edge for edge in node.edges if edge.callee.name not in never_called]
    bounds = Bounds(graph.nodes.values())
    functions, inflations, findings = [], [], []
    for frame, (function, node) in zip(frames, graph.nodes.items(), strict=True):
        path, causes = bounds.of(node)
        functions.append(
            FunctionStack(
                name=node.name,
                location=frame.location,
                frame_bytes=frame.reported_size,
                is_dynamic=frame.is_dynamic,
                at_least=bounds.paths[path].total,
                causes=causes,
                path=path,
                calls=frame.callee_names,
                parts=frame.parts,
                role=node.role,
                is_called=node.is_called,
                aliases=function.aliases,
            )
        )
        for inflation in frame.inflations:
            inflations.append(inflation if inflation.callee else name_callee(inflation))
            findings.append(inflation_finding(inflations[-1], functions[-1]))
    findings += missing_debug_info(*(module.debug_info for module in program.modules))
    own_causes = [cause for node in graph.nodes.values() for cause in node.causes]
    thread_local = thread_local_bytes(module.image.elf for module in program.modules)
    return StackReport(functions, bounds.paths, inflations, findings, own_causes, bounds.cycles, thread_local)


def with_stack_usage(report: StackReport, usages: Iterable[StackUsage]) -> StackReport:
    """Adds the functions of `.su` files, which have a frame but no calls."""
    functions, paths, causes = list(report.functions), list(report.paths), list(report.causes)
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
    return replace(report, functions=functions, paths=paths, causes=causes)

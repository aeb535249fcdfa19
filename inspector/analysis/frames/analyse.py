"""From machine code, or from `.su` files, to a `StackReport`."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from inspector.analysis.frames.calls import CallGraph
from inspector.analysis.frames.findings import inflation_finding, instrumentation_finding
from inspector.analysis.frames.forked import forked_map
from inspector.analysis.frames.frame import Frame, read_frame
from inspector.analysis.frames.program import Function, Program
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
from inspector.model.finding import Finding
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
    frames = _read_all(program, progress)
    graph = CallGraph(program, frames)
    bounds = graph.bounds(never_called)
    functions, inflations, findings = [], [], []
    for function, node in graph.nodes.items():
        frame, (path, causes) = frames[function], bounds.of(node)
        callees = (
            program.callee_at(function.module, call.target) for call in frame.calls if call.target is not None
        )
        functions.append(
            FunctionStack(
                name=node.name,
                location=frame.location,
                frame_bytes=frame.reported_size,
                is_dynamic=frame.is_dynamic,
                at_least=bounds.paths[path].total,
                causes=causes,
                path=path,
                calls=tuple(dict.fromkeys(each if isinstance(each, str) else each.name for each in callees)),
                parts=frame.parts,
                role=node.role,
                is_called=node.is_called,
                aliases=function.aliases,
                assumptions=bounds.assumptions(node),
            )
        )
        for inflation in frame.inflations:
            inflations.append(inflation if inflation.callee else name_callee(inflation))
            findings.append(inflation_finding(inflations[-1], functions[-1]))
    findings += missing_debug_info(*(module.debug_info for module in program.modules))
    own_causes = [cause for node in graph.nodes.values() for cause in node.causes]
    thread_local = thread_local_bytes(module.image.elf for module in program.modules)
    report = StackReport(
        functions, bounds.paths, inflations, findings, own_causes, bounds.cycles, thread_local
    )
    findings += _instrumentation_findings(report, frames)
    return report


def _instrumentation_findings(report: StackReport, frames: dict[Function, Frame]) -> Iterator[Finding]:
    stacks = dict(zip(frames, report.functions, strict=True))
    handlers, callers = [], []
    for function, frame in frames.items():
        if bolt := function.module.bolt:
            if bolt.is_handler(function.symbol.address):
                handlers.append(stacks[function])
            elif any(call.target and bolt.is_handler(call.target) for call in frame.calls):
                callers.append(stacks[function])
    if handlers and callers:
        deepest = max(handlers, key=lambda each: each.at_least)
        callers.sort(key=lambda each: (not each.role, each.name.startswith("_")))
        yield instrumentation_finding(list(report.path_of(deepest)), callers)


def _read_all(program: Program, progress: Progress) -> dict[Function, Frame]:
    """Also those of the functions without a symbol that turn up as the code is read."""
    frames: dict[Function, Frame] = {}
    entered = {each: {each.image.elf.entry, *each.stored_pointers.values()} for each in program.modules}
    while True:
        unread = program.functions[len(frames) :]
        code_bytes = sum(function.symbol.size for function in unread)
        processes = min(os.cpu_count() or 1, _MOST_PROCESSES, code_bytes // _CODE_BYTES_PER_PROCESS)
        with closing(forked_map(partial(read_frame, program), unread, processes)) as read:
            for function, frame in zip(unread, read, strict=True):
                if len(frames) % _FUNCTIONS_PER_REPORT == 0:
                    progress("Reading frames", len(frames) / len(program.functions))
                frames[function] = frame
                entered[function.module].update(frame.mentioned, (call.target or 0 for call in frame.calls))
        for module, addresses in entered.items():
            program.discover(module, addresses)
            addresses.clear()
        if len(frames) == len(program.functions):
            return frames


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

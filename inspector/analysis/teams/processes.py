"""Threads of a command's trace, which has several processes. Each numbers its own from 0, as findings do."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import groupby

from inspector.trace.trace import Trace
from inspector.wording import first_few, name_threads

_PROCESSES_SHOWN = 3


def has_several_processes(trace: Trace) -> bool:
    return len(trace.processes) > 1


def own_number(trace: Trace | None, thread: int) -> int:
    if not (trace and has_several_processes(trace)):
        return thread
    return thread - bisect_left(trace.threads, trace.threads[thread].process, key=lambda each: each.process)


def name_process(trace: Trace, number: int) -> str:
    """Just `rank 1` if the command ran one program."""
    process, others = trace.processes[number], (trace.processes[0], trace.processes[-1])
    is_one_job = all((each.test, each.command[:1]) == (process.test, process.command[:1]) for each in others)
    return f"rank {process.rank}" if is_one_job and process.rank is not None else process.name


def name_own_threads(trace: Trace, threads: Iterable[int]) -> str:
    """`threads 0 and 1`, or `thread 1 of rank 0, thread 1 of rank 1`."""
    if not has_several_processes(trace):
        return name_threads(threads)
    groups = groupby(sorted(threads), lambda thread: trace.threads[thread].process)
    parts = [
        f"{name_threads(own_number(trace, each) for each in own)} of {name_process(trace, process)}"
        for process, own in groups
    ]
    return first_few(parts, _PROCESSES_SHOWN, str)


def title(name: str) -> str:
    return name[:1].upper() + name[1:] if name.startswith(("thread", "rank ", "test ")) else name

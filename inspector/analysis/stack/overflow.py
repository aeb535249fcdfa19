"""The findings for threads that need more stack than they have."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from inspector.ir.names import spoken_name
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.trace.events import ThreadType
from inspector.trace.records import ThreadInfo
from inspector.trace.table import Column
from inspector.wording import format_size

_GOVERNED_BY = {
    ThreadType.INITIAL: "`ulimit -s` sets the initial thread's stack",
    ThreadType.WORKER: "OMP_STACKSIZE sets an OpenMP worker's stack",
    ThreadType.OTHER: "the pthread attribute (pthread_attr_setstacksize) sets this stack",
}
_CHAIN_ENDS = 4
_WORTH_NAMING = 4096  # bytes of thread-local data


class Crossing(NamedTuple):
    """Where a thread first passed its limit."""

    time: int | None = None
    stack: tuple[Location, ...] = ()
    chain: str = ""
    jump: int = 0  # the size of a frame that cleared the guard page


class Overflow(NamedTuple):
    thread: ThreadInfo
    need: int  # with the thread-local data
    thread_local: int
    crossing: Crossing
    is_exhausted: bool


def describe_chain(sites: Column, function_at: Callable[[int], str]) -> str:
    """`sites` has one for each frame, outermost first."""
    starts = np.flatnonzero(np.diff(sites, prepend=-1))
    repeats = np.diff(starts, append=len(sites))

    def link(run: int) -> str:
        name = spoken_name(function_at(int(sites[starts[run]])))
        return f"{name} ({repeats[run]:,} frames)" if repeats[run] > 1 else name

    runs = range(len(starts))
    if len(runs) <= 2 * _CHAIN_ENDS + 1:
        return " > ".join(map(link, runs))
    between = f"({int(repeats[_CHAIN_ENDS:-_CHAIN_ENDS].sum()):,} more frames)"
    return " > ".join([*map(link, runs[:_CHAIN_ENDS]), between, *map(link, runs[-_CHAIN_ENDS:])])


def overflow_findings(overflows: Iterable[Overflow]) -> Iterator[Finding]:
    """One for each place and limit."""
    groups = defaultdict(list)
    for each in overflows:
        groups[each.crossing.stack[:1], each.thread.type, each.thread.stack_limit].append(each)
    for members in groups.values():
        worst = max(members, key=lambda member: member.need)
        thread, crossing = worst.thread, worst.crossing
        place = next((frame for frame in crossing.stack if frame.line), None)
        evidence = Evidence(
            f"Thread {thread.id} passed the limit here", crossing.stack, thread.id, crossing.time
        )
        yield Finding(
            FindingKind.STACK_OVERFLOW,
            Severity.ERROR,
            _message(worst, len(members) - 1),
            (place,) if place else crossing.stack[:1],
            tuple(member.thread.id for member in members),
            crossing.time,
            (evidence,) if crossing.stack else (),
        )


def _message(overflow: Overflow, others: int) -> str:
    thread, need, thread_local, crossing, exhausted = overflow
    where = spoken_name(crossing.stack[0].function) if crossing.stack else "code that has no probes"
    sentences = [
        f"Thread {thread.id} overflows its stack in {where}: it needs {'at least ' * exhausted}{need} "
        f"bytes ({format_size(need)}) and the limit is {thread.stack_limit} "
        f"({format_size(thread.stack_limit)}); {_GOVERNED_BY[thread.type]}."
    ]
    if thread_local > _WORTH_NAMING:
        sentences.append(f"Thread-local data takes {format_size(thread_local)} of that.")
    if crossing.chain:
        sentences.append(f"Chain: {crossing.chain}.")
    if crossing.jump:
        sentences.append(
            f"Its frame of {format_size(crossing.jump)} jumps over the guard page, so a real run may "
            "overwrite other memory instead of crashing."
        )
    if others:
        sentences.append(f"{others} more thread{'s overflow' if others > 1 else ' overflows'} there.")
    if exhausted:
        sentences.append("It outgrew all the stack that it could be lent, so the run ended.")
    else:
        sentences.append("It was lent more stack, to measure its whole need.")
    return " ".join(sentences)

"""Findings for threads that crash, or that pass the end of their stack."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from inspector.engine.places import Places
from inspector.ir.names import demangle
from inspector.machine.base import Fault, Machine
from inspector.machine.guest import GuestThread
from inspector.machine.layout import Thread
from inspector.machine.memory import LOWEST_ADDRESS, PAGE
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.sizes import format_size
from inspector.trace.events import ThreadType
from inspector.trace.records import ThreadInfo

_GOVERNED_BY = {
    ThreadType.INITIAL: "`ulimit -s` sets the initial thread's stack",
    ThreadType.WORKER: "OMP_STACKSIZE sets an OpenMP worker's stack",
    ThreadType.OTHER: "the pthread attribute (pthread_attr_setstacksize) sets this stack",
}
_CHAIN_ENDS = 4


def crash_finding(thread: GuestThread, cause: str, stack: Sequence[Location]) -> Finding:
    place = next((frame for frame in stack if frame.line), stack[0] if stack else Location())
    inside = f" in {demangle(place.function)}" if place.function else ""
    return Finding(
        FindingKind.CRASH,
        Severity.ERROR,
        f"Thread {thread.id} crashed{inside}: {cause}",
        (place,),
        (thread.id,),
        thread.clock,
        (Evidence(f"Thread {thread.id} was here", tuple(stack), thread.id, thread.clock),),
    )


def describe(fault: Fault) -> str:
    """It gives no address: those change from run to run, and the same seed must give the same trace."""
    if fault.address is not None and 0 <= fault.address < LOWEST_ADDRESS:
        return f"{fault.description}, through a null pointer"
    return fault.description


def stack_at_fault(machine: Machine, places: Places, thread: GuestThread) -> tuple[Location, ...]:
    address = thread.return_address
    if address in machine.user_code:
        return places.call_stack(thread, address + 1)
    frames = machine.frames(thread.context, 1)
    return places.call_stack(
        thread, machine.library_return_address(thread.context, frames[0]) if frames else 0
    )


class _Crossing(NamedTuple):
    time: int | None
    stack: tuple[Location, ...]
    chain: str
    jump: int  # the size of a frame that cleared the guard page; else 0


class Overflows:
    """Notes where each thread first passed its limit. Its whole need is known only at the end."""

    def __init__(self, machine: Machine, places: Places) -> None:
        self._machine = machine
        self._places = places
        self._crossings: dict[int, _Crossing] = {}
        self._exhausted: set[int] = set()

    def note(self, thread: GuestThread, stack: tuple[Location, ...], can_go_on: bool = True) -> bool:
        """Lets the thread into its reserve. False if that is used up too."""
        machine, context = self._machine, thread.context
        floor, reserve_floor = machine.field(context, Thread.STACK_FLOOR), machine.reserve_floor(context)
        if thread.id not in self._crossings:
            top = next(iter(machine.frames(context, 1)), None)
            # A library's site has no address, and its "frame" is all of its frames together.
            jumped = top and self._places.site(top.site).address and top.low < floor - PAGE
            jump = top.entry - top.low if top and jumped else 0
            self._crossings[thread.id] = _Crossing(thread.clock, stack, self._chain(context), jump)
        if floor == reserve_floor or not can_go_on:
            self._exhausted.add(thread.id)
            return False
        machine.memory.write(context + Thread.STACK_FLOOR, reserve_floor)
        return True

    def _chain(self, context: int) -> str:
        sites = self._machine.frame_sites(context)
        starts = np.flatnonzero(np.diff(sites, prepend=-1))
        repeats = np.diff(starts, append=len(sites))

        def link(run: int) -> str:
            name = demangle(self._places.site(int(sites[starts[run]])).location.function)
            return f"{name} ({repeats[run]:,} frames)" if repeats[run] > 1 else name

        runs = range(len(starts))
        if len(runs) <= 2 * _CHAIN_ENDS + 1:
            return " > ".join(map(link, runs))
        between = f"({int(repeats[_CHAIN_ENDS:-_CHAIN_ENDS].sum()):,} more frames)"
        return " > ".join([*map(link, runs[:_CHAIN_ENDS]), between, *map(link, runs[-_CHAIN_ENDS:])])

    def findings(
        self, threads: list[ThreadInfo], tls_on_stack: Callable[[ThreadType], int], enforced: bool
    ) -> Iterator[Finding]:
        """One for each place and limit."""
        groups = defaultdict(list)
        for thread in threads:
            passed = thread.stack_peak + tls_on_stack(thread.type) > thread.stack_limit
            if thread.id in self._exhausted or (passed and enforced):
                crossing = self._crossings.get(thread.id, _Crossing(None, (), "", 0))
                groups[crossing.stack[:1], thread.type, thread.stack_limit].append((thread, crossing))
        for members in groups.values():
            thread, crossing = max(members, key=lambda member: member[0].stack_peak)
            ids = tuple(member.id for member, _ in members)
            place = next((frame for frame in crossing.stack if frame.line), None)
            evidence = Evidence(
                f"Thread {thread.id} passed the limit here", crossing.stack, thread.id, crossing.time
            )
            yield Finding(
                FindingKind.STACK_OVERFLOW,
                Severity.ERROR,
                self._message(thread, crossing, len(ids) - 1, tls_on_stack(thread.type)),
                (place,) if place else crossing.stack[:1],
                ids,
                crossing.time,
                (evidence,) if crossing.stack else (),
            )

    def _message(self, thread: ThreadInfo, crossing: _Crossing, others: int, tls: int) -> str:
        need, exhausted = thread.stack_peak + tls, thread.id in self._exhausted
        where = demangle(crossing.stack[0].function) if crossing.stack else "code that has no probes"
        sentences = [
            f"Thread {thread.id} overflows its stack in {where}: it needs {'at least ' * exhausted}{need} "
            f"bytes ({format_size(need)}) and the limit is {thread.stack_limit} "
            f"({format_size(thread.stack_limit)}); {_GOVERNED_BY[thread.type]}."
        ]
        if tls > PAGE:
            sentences.append(f"Thread-local data takes {format_size(tls)} of that.")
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

"""Findings for threads that crash, or that pass the end of their stack."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from inspector.analysis.stack.overflow import Crossing, Overflow, describe_chain, overflow_findings
from inspector.engine.symbolizer import Symbolizer
from inspector.ir.names import spoken_name
from inspector.machine.base import Machine, SignalInfo
from inspector.machine.guest import GuestThread, Host
from inspector.machine.layout import Thread
from inspector.machine.memory import LOWEST_ADDRESS, PAGE
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.trace.events import ThreadType
from inspector.trace.records import ThreadInfo


def crash_finding(thread: GuestThread, cause: str, stack: Sequence[Location]) -> Finding:
    place = next((frame for frame in stack if frame.line), stack[0] if stack else Location())
    inside = f" in {spoken_name(place.function)}" if place.function else ""
    if thread.is_deputy:
        inside = f" in the OMPT tool{inside and ','}{inside}"
    return Finding(
        FindingKind.CRASH,
        Severity.ERROR,
        f"Thread {thread.id} crashed{inside}: {cause}",
        place.candidates(),
        (thread.id,),
        thread.clock,
        (Evidence(f"Thread {thread.id} was here", tuple(stack), thread.id, thread.clock),),
    )


def child_hang(host: Host, threads: Iterable[GuestThread]) -> Finding:
    """A forked child keeps no events, from which more could be told."""
    waits = [
        Evidence(f"Thread {thread.id} waits here", stack)
        for thread in threads
        if thread.return_address and (stack := host.call_stack(thread))[0].line
    ]
    places = tuple(dict.fromkeys(item.stack[0] for item in waits))
    message = "Deadlock: no thread of a forked child can go on."
    return Finding(FindingKind.DEADLOCK, Severity.ERROR, message, places, evidence=tuple(waits))


def describe(info: SignalInfo) -> str:
    """It gives no address: those change from run to run, and the same seed must give the same trace."""
    if info.address is not None and 0 <= info.address < LOWEST_ADDRESS:
        return f"{info.description}, through a null pointer"
    return info.description


def stack_at_signal(machine: Machine, symbolizer: Symbolizer, thread: GuestThread) -> tuple[Location, ...]:
    address = thread.return_address
    if address in machine.user_code:
        return symbolizer.call_stack(thread, address + 1)
    frames = machine.frames(thread.context, 1)
    return symbolizer.call_stack(
        thread, machine.library_return_address(thread.context, frames[0]) if frames else 0
    )


class Overflows:
    """Notes where each thread first passed its limit. Its whole need is known only at the end."""

    def __init__(self, machine: Machine, symbolizer: Symbolizer) -> None:
        self._machine = machine
        self._symbolizer = symbolizer
        self._crossings: dict[int, Crossing] = {}
        self._exhausted: set[int] = set()

    def note(self, thread: GuestThread, stack: tuple[Location, ...], can_go_on: bool = True) -> bool:
        """Lets the thread into its reserve. False if that is used up too."""
        machine, context = self._machine, thread.context
        floor, reserve_floor = machine.field(context, Thread.STACK_FLOOR), machine.reserve_floor(context)
        if thread.id not in self._crossings:
            top = next(iter(machine.frames(context, 1)), None)
            # A library's site has no address, and its "frame" is all of its frames together.
            jumped = top and self._symbolizer.site(top.site).address and top.low < floor - PAGE
            jump = top.entry - top.low if top and jumped else 0
            chain = describe_chain(
                machine.frame_sites(context), lambda site: self._symbolizer.site(site).location.function
            )
            self._crossings[thread.id] = Crossing(thread.clock, stack, chain, jump)
        if floor == reserve_floor or not can_go_on:
            self._exhausted.add(thread.id)
            return False
        machine.memory.write(context + Thread.STACK_FLOOR, reserve_floor)
        return True

    def findings(
        self, threads: list[ThreadInfo], tls_on_stack: Callable[[ThreadType], int], enforced: bool
    ) -> Iterator[Finding]:
        overflows = []
        for thread in threads:
            tls, exhausted = tls_on_stack(thread.type), thread.id in self._exhausted
            if exhausted or (enforced and thread.stack_peak + tls > thread.stack_limit):
                crossing = self._crossings.get(thread.id, Crossing())
                overflows.append(Overflow(thread, thread.stack_peak + tls, tls, crossing, exhausted))
        return overflow_findings(overflows)

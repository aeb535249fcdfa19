"""Words the finding for a fatal signal in a recorded program."""

import signal
from collections.abc import Sequence

from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.trace.events import ThreadType
from inspector.trace.records import ThreadInfo
from inspector.wording import format_size

_SETTINGS = {ThreadType.INITIAL: "ulimit -s", ThreadType.WORKER: "OMP_STACKSIZE"}
_NEAR_THE_LIMIT = 4096


def crash_finding(
    thread: ThreadInfo, time: int, number: int, depth: int, stack: Sequence[Location]
) -> Finding:
    """The finding lies at the innermost frame that has a line, such as the caller of `abort`."""
    place = next((frame for frame in stack if frame.line), stack[0])
    kind, message = FindingKind.CRASH, f"Thread {thread.id} crashed at {place}: {signal_name(number)}."
    if thread.stack_limit and depth > thread.stack_limit - _NEAR_THE_LIMIT:
        kind = FindingKind.STACK_OVERFLOW
        message = (
            f"Thread {thread.id} overflowed its stack of {format_size(thread.stack_limit)} at {place}; "
            f"{_SETTINGS.get(thread.type, 'its pthread attribute')} sets that size."
        )
    evidence = (Evidence(f"thread {thread.id}", tuple(stack), thread.id, time),)
    return Finding(
        kind, Severity.ERROR, message, place.candidates() * bool(place.line), (thread.id,), time, evidence
    )


def signal_name(number: int) -> str:
    known = number in tuple(signal.Signals)
    return f"{signal.strsignal(number)} ({signal.Signals(number).name})" if known else f"signal {number}"

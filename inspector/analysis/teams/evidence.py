"""Where a thread stood when it called the runtime."""

from msgspec.structs import replace

from inspector.analysis.teams.words import locations_of
from inspector.model.finding import Evidence
from inspector.model.location import Location
from inspector.trace.stacks import call_stack
from inspector.trace.trace import Trace


def stack_at(trace: Trace, thread: int, time: int, site: int = 0) -> tuple[Location, ...]:
    """Each frame at the line of its call, innermost first. `site` is the innermost call, if known."""
    frames = call_stack(trace, thread, time)
    calls = [Location(), *(frame.called_from for frame in frames)]
    places = [
        replace(call, function=call.function or frame.function.function) if call.line else frame.function
        for frame, call in zip(frames, calls, strict=False)
    ]
    innermost = [trace.sites[site].location] if locations_of(trace, [site]) else []
    # A return address lies in the top frame, though perhaps in code that was inlined into it.
    if innermost and places and (trace.sites[site].address or innermost[0].function == places[0].function):
        return (*innermost, *places[1:])
    return (*innermost, *places)


def evidence_at(trace: Trace, text: str, thread: int, time: int, site: int) -> Evidence:
    return Evidence(text, stack_at(trace, thread, time, site), thread, time)

"""Where in the source the threads are at one moment, and where they spend their time."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from inspector.analysis.teams.activity import Sampler
from inspector.analysis.teams.event import events_at
from inspector.analysis.teams.evidence import stack_at
from inspector.analysis.teams.index import index_of
from inspector.analysis.teams.moment import ThreadState, moment_at
from inspector.model.location import Location
from inspector.model.outlined import is_generated
from inspector.trace.events import State
from inspector.trace.records import Clock
from inspector.trace.trace import Trace

_SAMPLES = 100_000  # of all threads together


def threads_by_place(
    trace: Trace, time: int, has_source: Callable[[str], bool]
) -> dict[Location, list[ThreadState]]:
    """A waiting thread is at its wait. Of a working one, only the function or the construct is known."""
    places, moment = defaultdict(list), moment_at(trace, time)
    begun = events_at(trace, index_of(trace).work.open_at(moment.row))
    shared_work = {event.thread: trace.sites[event.site].location for event in begun}
    for thread in moment.threads.values():
        if thread.state not in (State.ABSENT, State.IDLE):
            stack: tuple[Location, ...] = (trace.sites[thread.wait.site].location,) if thread.wait else ()
            if not (stack and has_source(stack[0].file)):
                stack = stack_at(trace, thread.id, time) or (trace.sites[thread.site].location,)
                if (work := shared_work.get(thread.id)) and _lies_in(work, stack[0]):
                    stack = (work, *stack)
            if place := next((each for each in stack if each.line and has_source(each.file)), None):
                places[Location(place.file, place.line)].append(thread)
    return places


def _lies_in(construct: Location, start: Location) -> bool:
    """Of the function that begins at `start`. An outlined one has another name in its debug information."""
    if is_generated(start.function):
        return construct.file == start.file and construct.line >= start.line
    return bool(construct.line) and construct.function == start.function


def work_shares(trace: Trace, span: tuple[int, int] | None = None) -> list[tuple[Location, float]]:
    """Each function's own share of the time in which threads work, the greatest first.

    It is sampled. Nothing for a Check, whose probes cost time, or for a run that did not keep every call.
    """
    if trace.clock is not Clock.TICKS or trace.is_race_checked or trace.facts.get("thinned_stack_rows"):
        return []
    start, end = span or (0, trace.end_time)
    cells = np.arange(max(_SAMPLES // max(len(trace.tracks), 1), 1))
    # Evenly spaced samples would keep hitting the same phase of a loop.
    times = (start + (cells + cells * 0.6180339887 % 1) / len(cells) * (end - start)).astype(np.int64)
    sampler, samples = Sampler(trace, times, {}), Counter[Location]()
    for thread, track in enumerate(trace.tracks):
        working = times[sampler.states(thread) == State.WORKING]
        rows = np.searchsorted(track.stack["time"], working, side="right") - 1
        rows = rows[rows >= 0]
        rows = rows[track.stack["level"][rows] > 0]
        for site, count in zip(*np.unique(track.stack["site"][rows], return_counts=True), strict=True):
            samples[trace.sites[site].location] += int(count)
    total = samples.total()
    return [(function, count / total) for function, count in samples.most_common()]

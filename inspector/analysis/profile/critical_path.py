"""The longest chain of work through a trace's regions and tasks."""

from typing import NamedTuple

from inspector.analysis.profile.measuring import Meter
from inspector.analysis.profile.task_graph import TRAIL_BITS
from inspector.model.errors import InputError
from inspector.trace.trace import Trace


class PathStep(NamedTuple):
    thread: int
    start: int
    end: int


def critical_path(trace: Trace) -> list[PathStep]:
    """In order of time, for each process. The steps add up to the span of all its regions."""
    if len(trace.events) >= 1 << TRAIL_BITS - 1:
        raise InputError(f"a critical path is followed through at most {1 << TRAIL_BITS - 1:,} events")
    steps = []
    for process in sorted({thread.process for thread in trace.threads}):
        meter = Meter(trace.clock)
        trail = meter.tally.paths.keep_trail()
        meter.tally.finish(meter.add_process(trace, process))
        path, own = meter.tally.path_at_phase, []
        while row := path & (1 << TRAIL_BITS) - 1:
            thread, start, end, path = trail[row].item()
            own.append(PathStep(thread, start, end))
        steps += own[::-1]
    return steps

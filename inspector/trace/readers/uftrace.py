"""Takes back the ends that uftrace makes up for calls that never returned, as in a hang or a crash."""

import re

from inspector.trace.table import Table
from inspector.trace.trace import Trace

_THREAD_NAME = re.compile(r"\[\d+\] .+")
_ENDS_PROGRAM = re.compile(r"(?:_|quick_|pthread_)?[eE]xit|_gfortran_(?:stop|exit)_\w+")


def reopen_unfinished_calls(trace: Trace) -> int:
    """Gives their number. There are none if the main thread returned, or the program ended itself."""
    tracks = [
        track
        for thread, track in zip(trace.threads, trace.tracks, strict=True)
        if track.stack and _THREAD_NAME.fullmatch(thread.name)
    ]
    stacks = [_without_made_up_ends(track.stack) for track in tracks]
    # The innermost call's end may be made up too, at the time of a kernel event that the file lacks.
    tops = [
        trace.function_name(site) for stack in stacks if stack["level"][-1] for site in stack["site"][-2:]
    ]
    if not stacks or not stacks[0]["level"][-1] or any(map(_ENDS_PROGRAM.fullmatch, tops)):
        return 0
    count = sum(len(track.stack) - len(stack) for track, stack in zip(tracks, stacks, strict=True))
    for track, stack in zip(tracks, stacks, strict=True):
        track.stack = stack
    return count


def _without_made_up_ends(stack: Table) -> Table:
    """They bear the very nanosecond of the thread's last real event."""
    times, levels, last = stack["time"], stack["level"], len(stack) - 1
    while last and times[last] == times[last - 1] and levels[last] < levels[last - 1]:
        last -= 1
    return stack.head(last + 1)

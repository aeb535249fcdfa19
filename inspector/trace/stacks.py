"""Reads call stacks out of a thread's stack rows."""

import numpy as np
from msgspec import Struct

from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.trace.table import Column, Table, stable_order
from inspector.trace.trace import Trace

_FIRST_SPAN = 1 << 10
_LONGEST_SPAN = 1 << 18


class Frame(Struct, frozen=True):
    function: Location  # where the function begins
    called_from: Location  # the call that made this frame, if known
    size: int  # in `Trace.depth_unit`
    depth: int  # of the stack with this frame on top
    site: int  # the function's


def call_stack(trace: Trace, thread: int, time: int) -> list[Frame]:
    """A thread's frames at a time, innermost first."""
    if not 0 <= thread < len(trace.tracks):
        raise InputError(f"there is no thread {thread}: the trace has {len(trace.tracks)}, numbered from 0")
    row = int(np.searchsorted(trace.tracks[thread].stack["time"], time, side="right")) - 1
    return call_stack_at_row(trace, thread, row)


def call_stack_at_row(trace: Trace, thread: int, row: int) -> list[Frame]:
    """As `call_stack`, for when several rows share a time."""
    stack = trace.tracks[thread].stack
    rows = frame_rows(stack["level"], row)
    depths = stack["depth"][rows].tolist()
    sites, callers = stack["site"][rows].tolist(), stack["caller"][rows].tolist()
    return [
        Frame(trace.sites[site].location, trace.sites[caller].location, max(depth - below, 0), depth, site)
        for site, caller, depth, below in zip(sites, callers, depths, [*depths[1:], 0], strict=False)
    ]


def frame_rows(levels: Column, row: int) -> Column:
    """The rows whose top frames make up the stack at `row`, innermost first."""
    if row < 0 or levels[row] == 0:
        return np.empty(0, np.intp)
    found = [np.array([row])]
    level, end, span = int(levels[row]), row, _FIRST_SPAN
    while level > 1 and end > 0:
        start = max(end - span, 0)
        if len(lower := start + np.flatnonzero(levels[start:end] < level)[::-1]):
            lowest = np.minimum.accumulate(np.append(level, levels[lower]))
            found.append(lower[(lowest[1:] < lowest[:-1]) & (lowest[1:] > 0)])
            level = int(lowest[-1])
        end, span = start, min(span * 4, _LONGEST_SPAN)
    return np.concatenate(found)


def call_rows(stack: Table) -> tuple[Column, Column]:
    """For each call, the row at which it begins and the row at which it has ended, in order of the first.

    A call that never ends gets the number of rows. A row that keeps the level and changes the function
    is a tail call.
    """
    count = len(stack)
    levels, sites = stack["level"][:count].astype(np.int32), stack["site"][:count]
    rise = np.diff(levels, prepend=np.int32(0), append=np.int32(0))
    replaces = np.zeros(count + 1, bool)
    replaces[1:count] = (rise[1:count] == 0) & (sites[1:] != sites[:-1]) & (levels[1:] > 0)
    begins = np.flatnonzero((rise > 0) | replaces)
    drops = np.maximum(-rise, 0) + replaces
    ends = np.repeat(np.arange(count + 1), drops)
    # A row ends the levels from the one before it downwards.
    ended_levels = np.append(0, levels)[ends] - (np.arange(len(ends)) - (np.cumsum(drops) - drops)[ends])
    keys = (ended_levels * (count + 1) + ends)[stable_order(ended_levels)]
    order = stable_order(levels[begins])
    wanted = levels[begins[order]].astype(np.int64) * (count + 1) + begins[order]
    last_rows = np.empty(len(begins), np.intp)
    last_rows[order] = keys[np.searchsorted(keys, wanted, side="right")] % (count + 1)
    return begins, last_rows

"""A thread's calls against time, one level of its stack at a time."""

from typing import NamedTuple

import numpy as np

from inspector.model.location import Location
from inspector.trace.table import Column
from inspector.trace.trace import Trace, rows_by_key

MOST_LEVELS = 24
_MOST_INSTANTS = 2000
_PROBES = 512
# Evenly spaced probes would keep hitting the same phase of a loop.
_PROBE_SHARES = (np.arange(_PROBES) + np.arange(_PROBES) ** 2 * 0.618034 % 1) / _PROBES
_NEARBY = 100_000


class CallLevel(NamedTuple):
    thread: int
    level: int
    rows: Column  # the stack rows at which this level is on top


def call_levels(trace: Trace, thread: int) -> list[CallLevel]:
    levels = trace.tracks[thread].stack["level"].clip(max=MOST_LEVELS + 1)
    return [
        CallLevel(thread, level, rows.astype(np.uint32))
        for level, rows in rows_by_key(levels)
        if 0 < level <= MOST_LEVELS
    ]


def sites_at(trace: Trace, calls: CallLevel, times: Column) -> Column:
    """The function at that level at each time, or 0."""
    stack = trace.tracks[calls.thread].stack
    counts = np.searchsorted(stack["time"], times, side="right").astype(np.uint32)
    positions = np.searchsorted(calls.rows, counts) - 1
    active = (positions >= 0) & (stack["level"][counts.astype(int) - 1] >= calls.level)
    return np.where(active, stack["site"][calls.rows[positions]], 0)


def dominant_function(trace: Trace, thread: int, start: int, end: int) -> Location | None:
    """The function that is on top of the stack longest, if for a third of that time or more."""
    stack = trace.tracks[thread].stack
    rows = np.searchsorted(
        stack["time"], start + (_PROBE_SHARES * (end - start)).astype(np.int64), side="right"
    )
    sites, counts = np.unique(stack["site"][rows[rows > 0] - 1], return_counts=True)
    if not len(sites) or counts.max() < _PROBES / 3:
        return None
    return trace.sites[int(sites[counts.argmax()])].location


def call_span(trace: Trace, calls: CallLevel, time: int) -> tuple[int, int, int] | None:
    """The first row, start and end of the call at that level at `time`. None if it makes too many calls."""
    stack = trace.tracks[calls.thread].stack
    levels, times = stack["level"], stack["time"]
    split = int(np.searchsorted(calls.rows, np.uint32(np.searchsorted(times, time, side="right"))))
    earlier = calls.rows[max(split - _NEARBY, 0) : split].astype(int)
    later = calls.rows[max(split - 1, 0) : split + _NEARBY].astype(int)
    entries = earlier[(earlier == 0) | (levels[earlier - 1] <= calls.level)]
    exits = later[levels.take(later + 1, mode="clip") <= calls.level] + 1
    if not len(entries) or (not len(exits) and len(later) > _NEARBY):
        return None
    ends = len(exits) and exits[0] < len(times)
    return int(entries[-1]), int(times[entries[-1]]), int(times[exits[0]]) if ends else trace.end_time


def instants(trace: Trace, calls: CallLevel, span: tuple[int, int]) -> tuple[Column, Column]:
    """The times and rows of calls that take no time. None, where there are too many calls to draw."""
    stack = trace.tracks[calls.thread].stack
    levels, times = stack["level"], stack["time"]
    bounds = np.searchsorted(times, [span[0], span[1] + 1]).clip(max=len(times) - 1).astype(np.uint32)
    rows = calls.rows[slice(*np.searchsorted(calls.rows, bounds))]
    rows = rows[: 0 if len(rows) > _MOST_INSTANTS else None].astype(int)
    entered = (rows == 0) | (levels[rows - 1] <= calls.level)
    rows = rows[entered & (times[rows + 1] == times[rows]) & (levels[rows + 1] <= calls.level)]
    return times[rows], rows

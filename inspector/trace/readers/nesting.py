"""Turns spans, or the marks where they begin and end, into stack rows."""

import heapq
from typing import NamedTuple

import numpy as np

from inspector.trace.events import STACK_ROW
from inspector.trace.readers.limits import DEEPEST_NESTING, MOST_THREADS, enforce
from inspector.trace.table import Column, Table, stable_order

END = 0  # in place of a site, the mark that ends the innermost span
_BLOCK = 1 << 16


class Spans(NamedTuple):
    start: Column
    end: Column
    site: Column

    def select(self, rows: Column | slice | list[int]) -> "Spans":
        return Spans(self.start[rows], self.end[rows], self.site[rows])


def stray_ends(steps: Column) -> Column:
    """The positions of the ends that have nothing to end. A step is 1 for a beginning, and -1 for an end."""
    level = np.cumsum(steps, dtype=np.int32)
    if level.min(initial=0) == 0:
        return np.empty(0, np.intp)
    return np.flatnonzero(np.diff(np.minimum.accumulate(np.append(0, level))))


def misnamed_ends(sites: Column, steps: Column) -> Column:
    """The positions of the ends that name no open span."""
    order = stable_order(sites)
    grouped, own_steps = sites[order], steps[order].astype(np.int64)
    levels = np.cumsum(own_steps)
    firsts = np.flatnonzero(np.diff(grouped, prepend=-1))
    # Each name counts from a floor below all earlier ones, so that one running minimum serves them all.
    floors = -grouped.astype(np.int64) * len(sites)
    levels += floors - np.repeat((levels - own_steps)[firsts], np.diff(firsts, append=len(sites)))
    lowest = np.minimum(np.minimum.accumulate(np.append(0, levels[:-1])), floors)
    return np.sort(order[(levels < lowest) & (grouped != END)])


def stack_of_marks(times: Column, marks: Column) -> Table:
    """`marks` are in order of time, hold no stray end, and become the table's `site` column."""
    return _stack(times, marks, _replace_ends(marks))


def stacks_of_spans(spans: Spans) -> list[Table]:
    """The stack of all spans that nest, then lanes for those that only partly overlap another.

    Of two spans with the same start and end, the earlier given is the outer.
    """
    spans = _outermost_first(spans)
    if (stack := _nest(spans)) is not None:
        return [stack]
    return [stack for rows in _untangle(spans) if (stack := _nest(spans.select(rows)))]


def _steps(marks: Column) -> Column:
    steps: Column = ((marks != END).view(np.int8) << 1) - 1
    return steps


def _stack(times: Column, sites: Column, levels: Column) -> Table:
    callers = np.zeros(len(times), np.uint32)
    return Table(
        STACK_ROW, {"time": times, "site": sites, "caller": callers, "level": levels, "depth": levels}
    )


def _replace_ends(marks: Column) -> Column:
    """Overwrites each end with the mark that it uncovers, and gives the level after each mark."""
    levels = _steps(marks).astype(np.int32)
    np.cumsum(levels, out=levels)
    enforce(int(levels.max(initial=0)), DEEPEST_NESTING, "nested spans")
    latest = np.zeros(levels.max(initial=0) + 1, marks.dtype)  # the last mark that began each level
    for start in range(0, len(marks), _BLOCK):
        block, level = marks[start : start + _BLOCK], levels[start : start + _BLOCK]
        # Grouped by level, an end uncovers the last begin before it in its group.
        order = stable_order(level)
        grouped, level = block[order], level[order]
        firsts = np.flatnonzero(np.diff(level, prepend=-1))
        known = grouped != END
        grouped[firsts] = np.where(known[firsts], grouped[firsts], latest[level[firsts]])
        known[firsts] = True
        begins = np.flatnonzero(known)
        grouped = np.repeat(grouped[begins], np.diff(begins, append=len(block)))
        latest[level[firsts]] = grouped[np.append(firsts[1:], len(block)) - 1]
        block[order] = grouped
    return levels.view(np.uint32)


def _outermost_first(spans: Spans) -> Spans:
    """Sorts in place, so that a long trace is not held twice."""
    if (spans.start[1:] < spans.start[:-1]).any():
        order = np.argsort(spans.start, kind="stable")
        for column in spans:
            column[:] = column[order]
    same = spans.start[1:] == spans.start[:-1]
    if (same & (spans.end[1:] > spans.end[:-1])).any():
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        order = tied[np.lexsort((-spans.end[tied], spans.start[tied]))]
        spans.end[tied], spans.site[tied] = spans.end[order], spans.site[order]
    return spans


def _nest(spans: Spans) -> Table | None:
    """None if two of the spans partly overlap."""
    times, tops = _marks_of(spans)
    levels = _replace_ends(tops)
    for start in range(1, len(tops), _BLOCK):
        level = levels[start - 1 : start + _BLOCK]
        ends = np.flatnonzero(level[1:] < level[:-1]) + start
        if (spans.end[tops[ends - 1] - 1] != times[ends]).any():
            return None
    for start in range(0, len(tops), _BLOCK):
        block = tops[start : start + _BLOCK]
        block[:] = spans.site.take(block - 1, mode="clip") * (block > 0)
    return _stack(times, tops, levels)


def _marks_of(spans: Spans) -> tuple[Column, Column]:
    """Every start and end in order of time. A start is marked with its span's number, from 1."""
    count = len(spans.start)
    ends = spans.end[spans.end > spans.start]
    ends.sort()
    times, marks = np.empty(2 * count, np.int64), np.zeros(2 * count, np.uint32)
    is_end = np.ones(2 * count, bool)  # of a span that has a length; any other ends right after its start
    instants_before = 0
    for first in range(0, count, _BLOCK):
        start, end, _ = spans.select(slice(first, first + _BLOCK))
        numbers, instant = np.arange(first, first + len(start)), start == end
        places = numbers + np.searchsorted(ends, start, side="right")
        places += np.cumsum(instant) - instant + instants_before
        instants_before += int(np.count_nonzero(instant))
        times[places], marks[places], is_end[places] = start, numbers + 1, False
        times[places[instant] + 1], is_end[places[instant] + 1] = start[instant], False
    times[is_end] = ends
    return times, marks


def _untangle(spans: Spans) -> list[list[int]]:
    """The spans of each lane. The first lane keeps all that nest; on the others, spans follow each other."""
    lanes: list[list[int]] = [[]]
    open_ends: list[int] = []
    free_at: list[tuple[int, int]] = []
    for row, (start, end) in enumerate(zip(spans.start.tolist(), spans.end.tolist(), strict=True)):
        while open_ends and open_ends[-1] <= start:
            open_ends.pop()
        if not open_ends or end <= open_ends[-1]:
            open_ends.append(end)
            lanes[0].append(row)
            continue
        lane = heapq.heappop(free_at)[1] if free_at and free_at[0][0] <= start else len(lanes)
        if lane == len(lanes):
            enforce(lane, MOST_THREADS, "threads and lanes")
            lanes.append([])
        lanes[lane].append(row)
        heapq.heappush(free_at, (end, lane))
    return lanes

"""A thread's depth against time, at any zoom."""

from typing import NamedTuple

import numpy as np

from inspector.analysis.stack.pyramid import Pyramid
from inspector.trace.records import DepthUnit
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace

Span = tuple[int, int]  # of time, with both ends


class Peak(NamedTuple):
    depth: int
    time: int
    row: int


class Depths:
    """Answers for the first `rows` rows of a thread's stack, while the stack grows."""

    def __init__(self, stack: Table, column: str = "depth") -> None:
        self.stack = stack
        self.rows = 0
        self.peak: Peak | None = None
        self._column = column
        self._highest = Pyramid(np.maximum)
        self._lowest = Pyramid(np.minimum)

    def catch_up(self, rows: int | None = None) -> None:
        values = self.stack[self._column][:rows]
        if len(values) > self.rows:
            self._highest.grow(values)
            self._lowest.grow(values)
            newest = self._peak_of(self.rows, len(values))
            self.rows = len(values)
            if self.peak is None or newest.depth > self.peak.depth:
                self.peak = newest

    def row_at(self, time: int) -> int:
        """-1 before the first."""
        return int(self._times.searchsorted(time, "right")) - 1

    def peak_in(self, span: Span | None) -> Peak | None:
        if span is None:
            return self.peak
        start = max(int(self._times.searchsorted(span[0], "left")) - 1, 0)
        end = self.row_at(span[1]) + 1
        if start + 1 < end and self._times[start + 1] == span[0]:
            start += 1  # the depth from before the span does not last into it
        if start >= end:
            return None
        peak = self._peak_of(start, end)
        return peak._replace(time=max(peak.time, span[0]))

    def highest(self, edges: Column) -> Column:
        """The greatest depth between each two times, however briefly it was reached."""
        return self._between(self._highest, edges)

    def lowest(self, edges: Column) -> Column:
        return self._between(self._lowest, edges)

    @property
    def _times(self) -> Column:
        return self.stack["time"][: self.rows]

    def _between(self, pyramid: Pyramid, edges: Column) -> Column:
        times = self._times
        firsts, ends = times.searchsorted(edges[:-1], "left"), times.searchsorted(edges[1:], "left")
        ends[-1] = times.searchsorted(edges[-1], "right")
        # The depth at the start of a slice is that of the row before it, unless a row begins right there.
        starts = np.minimum(firsts, times.searchsorted(edges[:-1], "right") - 1)
        ends = np.maximum(ends, starts + 1)
        result = np.zeros(len(starts), "<u4")
        if (begun := ends > 0).any():
            result[begun] = pyramid.over(np.maximum(starts[begun], 0), ends[begun])
        return result

    def _peak_of(self, start: int, end: int) -> Peak:
        row = self._highest.first_extreme(start, end)
        return Peak(int(self.stack[self._column][row]), int(self.stack["time"][row]), row)


class TraceDepths:
    """The depths of all of a trace's threads. `catch_up` may run on another thread than the readers."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.threads: list[Depths] = []
        self._peaks: dict[Span | None, dict[int, Peak]] = {}

    def catch_up(self) -> None:
        for track in self.trace.tracks[len(self.threads) : len(self.trace.threads)]:
            self.threads.append(Depths(track.stack))
        for depths in self.threads:
            depths.catch_up()
        self._peaks = {}

    def peaks(self, span: Span | None = None) -> dict[int, Peak]:
        """By thread, the deepest first. Threads with no stack rows there are left out."""
        known = self._peaks
        if span not in known:
            peaks = [
                (thread, peak) for thread, each in enumerate(self.threads) if (peak := each.peak_in(span))
            ]
            if len(known) > 2:  # a drag selects a new range at every step
                known.clear()
            known[span] = dict(sorted(peaks, key=lambda item: -item[1].depth))
        return known[span]

    def deepest(self, span: Span | None = None) -> dict[int, int]:
        """The depths of `peaks`, with what library calls used. That is known only for the whole run."""
        whole = span is None and self.trace.depth_unit is DepthUnit.BYTES
        return {
            thread: max(peak.depth, self.trace.threads[thread].stack_peak * whole)
            for thread, peak in self.peaks(span).items()
        }


def slice_edges(span: Span, slices: int) -> Column:
    """Whole times, because searching an integer column for fractions would copy it."""
    return span[0] + (np.arange(slices + 1) * ((span[1] - span[0]) / slices)).round().astype(np.int64)

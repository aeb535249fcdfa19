"""Which function a thread was in at each call level, at any zoom."""

from typing import NamedTuple

import numpy as np

from inspector.analysis.stack.depth import Depths
from inspector.trace.table import Column, Table
from inspector.trace.trace import EVENT_INDEX, rows_by_key

DEEPEST_LEVEL = 250
_CHUNK = 1 << 20


class Samples(NamedTuple):
    """A thread at the middle of each slice of time."""

    rows: Column
    levels: Column
    deepest: Column  # the highest level anywhere in the slice


class Call(NamedTuple):
    site: int
    start: int
    end: int | None  # None if it has not returned
    row: int  # the first


class Calls:
    """Indexes a stack's rows by level. `catch_up` may run on another thread than the readers."""

    def __init__(self, stack: Table) -> None:
        self.levels = Depths(stack, "level")
        self._stack = stack
        self._indexed = 0
        self._rows_by_level: dict[int, Table] = {}

    @property
    def height(self) -> int:
        return min(self.levels.peak.depth, DEEPEST_LEVEL) if self.levels.peak else 0

    def catch_up(self) -> None:
        levels = self._stack["level"]
        for start in range(self._indexed, len(levels), _CHUNK):
            for level, rows in rows_by_key(np.minimum(levels[start : start + _CHUNK], DEEPEST_LEVEL + 1)):
                table = self._rows_by_level.setdefault(level, Table(EVENT_INDEX))
                table.extend((rows + start).astype("<u4").view(EVENT_INDEX))
        self._indexed = len(levels)
        self.levels.catch_up(len(levels))

    def sample(self, edges: Column) -> Samples:
        times = self._stack["time"][: self.levels.rows]
        rows = times.searchsorted((edges[:-1] + edges[1:]) // 2, "right") - 1
        levels = np.where(rows >= 0, self._stack["level"][rows], 0)
        return Samples(rows, levels, self.levels.highest(edges))

    def functions(self, samples: Samples, level: int) -> tuple[Column, Column]:
        """The site at `level` in each sample, or -1; and a number that changes from one call to the next."""
        own = self._latest(level, samples.rows)
        present = (samples.levels >= level) & (own >= 0)
        sites = np.where(present, self._stack["site"][own].astype(np.int64), -1)
        return sites, self._latest(level - 1, samples.rows)

    def call_at(self, time: int, level: int) -> Call | None:
        row, times = self.levels.row_at(time), self._stack["time"]
        if row < 0 or self._stack["level"][row] < level:
            return None
        own = int(self._latest(level, np.array([row]))[0])
        if own < 0:
            return None
        before, after = -1, len(times)
        for table in (self._rows_by_level.get(lower) for lower in range(level)):
            if table is not None:
                rows = table["row"]
                at = int(rows.searchsorted(np.uint32(row), "right"))
                before = max(before, int(rows[at - 1])) if at else before
                after = min(after, int(rows[at])) if at < len(rows) else after
        end = int(times[after]) if after < len(times) else None
        return Call(int(self._stack["site"][own]), int(times[before + 1]), end, before + 1)

    def _latest(self, level: int, rows: Column) -> Column:
        """The last row of that level at or before each of `rows`, or -1."""
        table = self._rows_by_level.get(level)
        if table is None or not len(table):
            return np.full(len(rows), -1)
        known = table["row"]
        at = known.searchsorted(np.maximum(rows, 0).astype("<u4"), "right") - 1
        return np.where(at >= 0, known[at].astype(np.int64), -1)

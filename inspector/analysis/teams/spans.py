"""Indexes that grow with a trace, and answer "what holds at this row?" without a replay.

Each keeps a checkpoint every `STRIDE` rows, so that a question reads one stride at most.
"""

import threading
from collections.abc import Callable, Iterator

import numpy as np

from inspector.analysis.teams.columns import Rows, group_starts, latest_before, sort_order
from inspector.trace.table import Column, Table
from inspector.trace.trace import rows_by_key

STRIDE = 1 << 18
OPEN = 0xFFFFFFFF  # the end row of a span that has not ended
SPAN = np.dtype([("begin", "<u4"), ("end", "<u4")])

Selector = Callable[[Rows], Column]


def strides(last: int, first: int = 0) -> Iterator[slice]:
    """The rows up to `last`, in pieces that bound an analysis's memory."""
    return (slice(start, min(start + STRIDE, last + 1)) for start in range(first, last + 1, STRIDE))


class _Checkpointed:
    """Any thread may ask. The first to need new events indexes them."""

    def __init__(self, events: Table) -> None:
        self._events = events
        self._lock = threading.Lock()
        self._indexed = 0
        self._carried: Column = np.empty(0, np.int64)
        self._checkpoints = [self._carried]

    def _reach(self, row: int) -> None:
        with self._lock:
            while self._indexed <= row:
                end = min(len(self._events), (self._indexed // STRIDE + 1) * STRIDE)
                self._carried = self._advanced(self._carried, self._indexed, end)
                self._indexed = end
                if end % STRIDE == 0:
                    self._checkpoints.append(self._carried)

    def _advanced(self, carried: Column, start: int, end: int) -> Column:
        raise NotImplementedError


class Latest(_Checkpointed):
    """The latest chosen event for each key. It is fastest when keys are small, as thread ids are."""

    def __init__(self, events: Table, chosen: Selector, key: Selector) -> None:
        super().__init__(events)
        self._chosen, self._key = chosen, key

    def at(self, row: int) -> Column:
        """The rows of those events, in order of key."""
        self._reach(row)
        stride = max(row, 0) // STRIDE
        return self._advanced(self._checkpoints[stride], stride * STRIDE, row + 1)

    def before(self, keys: Column, rows: Column) -> Column:
        """For each key, the row of its latest event before the row beside it, or -1."""
        found = np.empty(len(rows), np.int64)
        for stride, asked in rows_by_key(rows // STRIDE):
            end = int(rows[asked].max())
            self._reach(end - 1)
            known = self._candidates(self._checkpoints[stride], stride * STRIDE, end)
            found[asked] = latest_before(
                self._key(Rows(self._events, known)), known, keys[asked], rows[asked]
            )
        return found

    def _advanced(self, carried: Column, start: int, end: int) -> Column:
        rows = self._candidates(carried, start, end)
        keys = self._key(Rows(self._events, rows))
        if keys.max(initial=0) > STRIDE:
            keys = np.unique(keys, return_inverse=True)[1]
        latest = np.full(int(keys.max(initial=0)) + 1, -1)
        np.maximum.at(latest, keys, rows)
        return latest[latest >= 0]

    def _candidates(self, carried: Column, start: int, end: int) -> Column:
        chosen = np.flatnonzero(self._chosen(Rows(self._events, slice(start, end))))
        return np.concatenate([carried, start + chosen])


class Spans(_Checkpointed):
    """Pairs each end with the latest unpaired begin of the same key. A span is known by its position.

    What the first key leaves unpaired is tried with the next. An end with no begin is passed over.
    """

    def __init__(self, events: Table, begins: Selector, ends: Selector, *keys: Selector) -> None:
        super().__init__(events)
        self._begins, self._ends, self._keys = begins, ends, keys
        self._spans = Table(SPAN)

    def until(self, row: int) -> tuple[Column, Column]:
        """The begin and end rows of all spans begun by `row`. An end may lie beyond it."""
        self._reach(row)
        begins = self._spans["begin"]
        count = int(np.searchsorted(begins, np.uint32(row + 1)))
        return begins[:count], self._spans["end"][:count]

    def overlapping(self, first: int, last: int) -> Column:
        """The positions of the spans that are open at any row from `first` to `last`."""
        begins, ends = self.until(last)
        stride = max(first, 0) // STRIDE
        recent = np.arange(np.searchsorted(begins, np.uint32(stride * STRIDE)), len(begins))
        candidates = np.concatenate([self._checkpoints[stride], recent])
        return np.asarray(candidates[ends[candidates] > first])

    def open_at(self, row: int) -> Column:
        """The rising begin rows of the spans that are open at `row`."""
        return np.asarray(self.until(row)[0][self.overlapping(row, row)])

    def _advanced(self, carried: Column, start: int, end: int) -> Column:
        chunk = Rows(self._events, slice(start, end))
        is_begin = self._begins(chunk)
        offsets = np.flatnonzero(is_begin | self._ends(chunk))
        if not len(offsets):
            return carried
        is_begin, rows = is_begin[offsets], offsets + start
        positions = np.where(is_begin, len(self._spans) + np.cumsum(is_begin) - 1, -1)
        added = np.full(np.count_nonzero(is_begin), OPEN, SPAN)
        added["begin"] = rows[is_begin]
        self._spans.extend(added)
        rows = np.concatenate([self._spans["begin"][carried], rows])
        positions = np.concatenate([carried, positions])
        for key in self._keys:
            opening, closing = _pairs(key(Rows(self._events, rows)), positions >= 0)
            self._spans["end"][positions[opening]] = rows[closing]
            unpaired = np.ones(len(rows), bool)
            unpaired[opening] = unpaired[closing] = False
            rows, positions = rows[unpaired], positions[unpaired]
        return positions[positions >= 0]


def _pairs(keys: Column, is_begin: Column) -> tuple[Column, Column]:
    """Sorted by depth of nesting, an end comes straight after its begin."""
    order = sort_order(keys)
    begins = is_begin[order]
    depth = np.cumsum(np.where(begins, 1, -1)) + ~begins
    by_depth = sort_order(depth)
    order, begins = order[by_depth], begins[by_depth]
    paired = np.flatnonzero(begins[:-1] & ~begins[1:] & ~group_starts(keys[order], depth[by_depth])[1:])
    return order[paired], order[paired + 1]

"""The exact extreme of any range of a long column, without reading the range."""

import numpy as np

from inspector.trace.table import Column, Table

_FAN = 8
_SHORT = 1 << 16  # spans up to this are quicker to read whole
_BLOCK = np.dtype([("value", "<u4")])


class Pyramid:
    """Each tier holds the maximum (or minimum) of every `_FAN` values of the tier below.

    One thread may `grow` it while others ask about the rows that it already covers.
    """

    def __init__(self, extreme: np.ufunc) -> None:
        """`extreme` is `np.maximum` or `np.minimum`."""
        self._extreme = extreme
        self._column: Column = np.empty(0, "<u4")
        self._tiers: list[Table] = []

    def grow(self, column: Column) -> None:
        """`column` is the earlier one with more rows. Only those are read."""
        below, height = column, 0
        while len(below) > _SHORT:
            if height == len(self._tiers):
                self._tiers.append(Table(_BLOCK))
            tier = self._tiers[height]
            fresh = below[len(tier) * _FAN : len(below) - len(below) % _FAN]
            for _ in range(_FAN.bit_length() - 1):
                fresh = self._extreme(fresh[::2], fresh[1::2])
            tier.extend(fresh.view(_BLOCK))
            below, height = tier["value"], height + 1
        self._column = column

    def over(self, starts: Column, ends: Column) -> Column:
        """The extreme of each range of rows. Ranges are in rising order, and none is empty."""
        values = self._column
        result = values[starts]
        unfinished = np.arange(len(starts))
        for tier in self._tiers:
            if not len(starts) or ends[-1] - starts[0] <= _SHORT:
                break
            # Read up to the first block boundary and from the last; the tier above has what lies between.
            steps = np.arange(_FAN - 1)[:, None]
            for rows in (np.minimum(starts + steps, ends - 1), np.maximum(ends - 1 - steps, starts)):
                result[unfinished] = self._extreme(result[unfinished], self._extreme.reduce(values[rows]))
            starts, ends = -(-starts // _FAN), ends // _FAN
            left = starts < ends
            starts, ends, unfinished, values = starts[left], ends[left], unfinished[left], tier["value"]
        if len(starts):
            bounds = np.column_stack((starts, ends - 1)).ravel() - starts[0]
            middles = self._extreme.reduceat(values[starts[0] : ends[-1]], bounds)[::2]
            result[unfinished] = self._extreme(result[unfinished], self._extreme(middles, values[ends - 1]))
        return result

    def first_extreme(self, start: int, end: int) -> int:
        """The first row of the range that holds its extreme."""
        while end - start > _SHORT:
            edges = np.linspace(start, end, 65).astype(np.int64)
            extremes = self.over(edges[:-1], edges[1:])
            part = int(np.argmax(extremes == self._extreme.reduce(extremes)))
            start, end = int(edges[part]), int(edges[part + 1])
        values = self._column[start:end]
        return start + int(np.argmax(values == self._extreme.reduce(values)))

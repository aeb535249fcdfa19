"""Keeps the deepest few call stacks of a thread whose rows go by, and little else."""

import numpy as np

from inspector.trace.events import STACK_ROW
from inspector.trace.stacks import frame_rows
from inspector.trace.table import Column

_MOST_KEPT = 16
_FEWEST_WAITING = 1 << 14
_RECURSION_LEVELS = 1000


class DeepestStacks:
    """One for each top function; of recursions, which take much memory, one for each order of magnitude."""

    def __init__(self) -> None:
        self._kept: dict[int, Column] = {}
        self._open = np.empty(0, STACK_ROW)  # the stack as it was before the waiting rows
        self._waiting = bytearray()

    def add(self, rows: bytes) -> None:
        self._waiting += rows
        if len(self._waiting) > STACK_ROW.itemsize * max(len(self._open), _FEWEST_WAITING):
            self._sift()

    def stacks(self) -> list[Column]:
        """The deepest first. Each has a STACK_ROW for each frame, the outermost first."""
        self._sift()
        return list(self._kept.values())

    def _sift(self) -> None:
        if not self._waiting:
            return
        rows = np.concatenate((self._open, np.frombuffer(self._waiting, STACK_ROW)))
        levels, depths = np.ascontiguousarray(rows["level"]), rows["depth"]
        # A row is worth a look only if the stack does not go on to grow from it.
        tops = np.flatnonzero((levels > 0) & (np.append(levels[1:], 0) <= levels))
        tops = tops[np.argsort(depths[tops], kind="stable")[::-1]]
        magnitudes = np.frexp(levels[tops])[1] << 8 | np.frexp(depths[tops])[1]
        keys = np.where(levels[tops] < _RECURSION_LEVELS, rows["site"][tops], -magnitudes.astype(np.int64))
        for first in np.sort(np.unique(keys, return_index=True)[1])[:_MOST_KEPT]:
            key, row = int(keys[first]), int(tops[first])
            if key not in self._kept or depths[row] > self._kept[key]["depth"][-1]:
                self._kept[key] = rows[frame_rows(levels, row)[::-1]]
        self._kept = dict(
            sorted(self._kept.items(), key=lambda item: -int(item[1]["depth"][-1]))[:_MOST_KEPT]
        )
        self._open, self._waiting = rows[frame_rows(levels, len(rows) - 1)[::-1]], bytearray()

"""Append-only columns."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]
_ROWS_AT_ONCE = 1 << 14


class Table:
    """One thread appends while others read: rows never change, and the length grows last."""

    def __init__(self, row_type: np.dtype[Any], columns: Mapping[str, Column] | None = None) -> None:
        """`columns` are adopted without a copy, so they may be a file's memory map."""
        self.row_type = row_type
        self.names = names = row_type.names or ()
        self._columns = {name: columns[name] if columns else np.empty(0, row_type[name]) for name in names}
        self._length = len(self._columns[names[0]])

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> Column:
        """To read several columns of a growing table, take its length first and cut each to it."""
        length = self._length
        return self._columns[name][:length]

    def head(self, length: int | None = None) -> "Table":
        """The first rows, or all so far, without a copy. The result does not grow with this table."""
        length = self._length if length is None else length
        return Table(self.row_type, {name: self[name][:length] for name in self.names})

    def extend(self, rows: Column) -> None:
        """Appends a structured array of this table's row type."""
        start, end = self._length, self._length + len(rows)
        for name, column in self._columns.items():
            if end > len(column):
                grown = np.empty(_capacity_for(end), column.dtype)
                grown[:start] = column[:start]
                self._columns[name] = column = grown
            column[start:end] = rows[name]
        self._length = end


def _capacity_for(length: int) -> int:
    """Pages that are never written cost nothing, so a long column moves once and not at every doubling."""
    return max(2 * length, 1 << 26) if length > 1 << 22 else 2 * length


def stable_order(keys: Column) -> Column:
    """A stable argsort. Small whole numbers are narrowed, because NumPy then sorts in linear time."""
    if keys.dtype.kind in "iu" and len(keys) and keys.min() >= 0:
        keys = keys.astype(np.min_scalar_type(keys.max()), copy=False)
    return np.argsort(keys, kind="stable")


def rows_of(*columns: Column) -> Iterator[tuple[Any, ...]]:
    """Python values, row by row, without holding them all at once."""
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        yield from zip(*(column[start : start + _ROWS_AT_ONCE].tolist() for column in columns), strict=True)

"""Vectorised steps that the analyses share. A *row* is an event's position in `Trace.events`."""

from collections.abc import Iterable

import numpy as np

from inspector.trace.table import Column, Table, stable_order


class Rows:
    """Some of a table's rows. A column is gathered when it is first read."""

    def __init__(self, table: Table, rows: Column | slice) -> None:
        self._table, self._rows = table, rows
        self._columns: dict[str, Column] = {}

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._table[name][self._rows]
        return self._columns[name]


def among(codes: Column, wanted: Iterable[int]) -> Column:
    """`np.isin` for a column of bytes, many times faster."""
    mask = np.zeros(len(codes), bool)
    for code in wanted:
        mask |= codes == int(code)
    return mask


def sort_order(*keys: Column) -> Column:
    """The stable order by the first key, then the second, and so on."""
    order = _order_by(keys[-1])
    for key in keys[-2::-1]:
        order = order[_order_by(key[order])]
    return order


def _order_by(key: Column) -> Column:
    """Ids that are large but close together sort as fast as small ones."""
    return stable_order(key - key.min() if len(key) else key)


def group_starts(*sorted_keys: Column) -> Column:
    """Whether each position differs from the one before it in any key."""
    starts = np.zeros(len(sorted_keys[0]), bool)
    starts[:1] = True
    for key in sorted_keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def keyed(keys: Column, rows: Column) -> Column:
    """One number that sorts by key, then by row."""
    return np.asarray(keys.astype(np.int64) << 32 | rows)


def latest_before(keys: Column, rows: Column, asked_keys: Column, asked_rows: Column) -> Column:
    """For each question, the last of `rows` with its key that precedes its row, or -1. A key's rows rise."""
    if not len(rows):
        return np.full(len(asked_rows), -1)
    known = keyed(keys, rows)[sort_order(keys)]
    order = sort_order(asked_keys)  # searching in order stays in the cache
    asked = keyed(asked_keys, asked_rows)[order]
    position = np.searchsorted(known, asked) - 1
    found = known[position]
    answers = np.empty(len(asked), np.int64)
    answers[order] = np.where((position >= 0) & (found >> 32 == asked >> 32), found & 0xFFFFFFFF, -1)
    return answers


def looked_up(keys: Column, values: Column, asked: Column, missing: int) -> Column:
    """The value of each asked key. Of equal keys, the first counts."""
    if not len(keys):
        return np.full(len(asked), missing)
    order = sort_order(keys)
    position = order[np.searchsorted(keys[order], asked).clip(max=len(keys) - 1)]
    return np.where(keys[position] == asked, values[position].astype(np.int64), missing)

"""Gives the ids and addresses in a file the small numbers that a trace uses."""

from collections.abc import Hashable
from typing import TypeVar

import numpy as np

from inspector.trace.table import Column

Key = TypeVar("Key", bound=Hashable)


class Numbering(dict[Key, int]):
    """Looking up a new key gives it the next number. Keys given at the start take the first numbers."""

    def __init__(self, *first: Key) -> None:
        super().__init__((key, number) for number, key in enumerate(first))

    def __missing__(self, key: Key) -> int:
        self[key] = number = len(self)
        return number

    def of_column(self, keys: Column) -> Column:
        """Columns hold few distinct keys, often in runs, so only the first key of each run is looked at."""
        firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
        heads = keys.take(firsts)
        ordered = np.sort(heads)
        distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(keys)]]
        numbers = np.array([self[key] for key in distinct.tolist()], np.uint32)
        return np.repeat(numbers.take(np.searchsorted(distinct, heads)), np.diff(firsts, append=len(keys)))

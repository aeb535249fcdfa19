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
        distinct = np.unique(keys)
        numbers = np.array([self[key] for key in distinct.tolist()], np.uint32)
        return numbers[np.searchsorted(distinct, keys)]

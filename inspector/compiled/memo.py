"""Stands in front of a dict, so that compiled code seldom has to ask the interpreter."""

from inspector.compiled.functions import compiled
from inspector.compiled.structs import Struct, words

_BITS = 12
_GOLDEN_RATIO = 0x61C8864680B583EB


class Memo(Struct):
    """Each key has one place, which the latest key to need it takes."""

    pairs: list[int] = words(2 << _BITS)

    @compiled
    def find(self, key: int) -> int:
        """0 if it is not there."""
        place = _place(key)
        return self.pairs[place + 1] if self.pairs[place] == key else 0

    @compiled
    def keep(self, key: int, value: int) -> int:
        place = _place(key)
        self.pairs[place], self.pairs[place + 1] = key, value
        return value


@compiled
def _place(key: int) -> int:
    return (key * _GOLDEN_RATIO >> 64 - _BITS & (1 << _BITS) - 1) * 2

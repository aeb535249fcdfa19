"""Random numbers that compiled code can draw, and that a seed repeats."""

from random import Random

from inspector.compiled.functions import compiled
from inspector.compiled.structs import Struct, word

_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407  # Knuth's, for 64 bits


class RandomNumbers(Struct):
    state: int = word()

    def __init__(self, seed: int) -> None:
        self.state = Random(seed).getrandbits(64)  # neighbouring seeds must have nothing in common

    @compiled
    def below(self, limit: int) -> int:
        """From the high bits, which are the good ones. `limit` is at most 2**31."""
        self.state = self.state * _MULTIPLIER + _INCREMENT
        return (self.state >> 32 & 0xFFFFFFFF) * limit >> 32

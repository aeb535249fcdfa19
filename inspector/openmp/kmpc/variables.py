"""The four types of loop variable, for each of which libomp has its own set of entries."""

from inspector.compiled.functions import compiled
from inspector.compiled.structs import Struct, word
from inspector.machine.memory import Memory


class Variable(Struct):
    size: int = word()
    is_unsigned: bool = word()

    def __init__(self, size: int, bound: str, step: str) -> None:
        """`bound` and `step` are letters of a signature."""
        self.size, self.is_unsigned, self.bound, self.step = size, bound != step, bound, step

    @compiled
    def read(self, memory: Memory, address: int) -> int:
        value = memory.read(address, self.size)
        return value & 0xFFFFFFFF if self.is_unsigned and self.size == 4 else value


# By the suffix of their entries' names.
VARIABLES = {
    "4": Variable(4, "i", "i"),
    "4u": Variable(4, "u", "i"),
    "8": Variable(8, "l", "l"),
    "8u": Variable(8, "p", "l"),
}

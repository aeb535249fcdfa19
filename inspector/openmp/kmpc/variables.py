"""The four types of loop variable, for each of which libomp has its own set of entries."""

from struct import Struct


class Variable:
    def __init__(self, code: str, bound: str, step: str) -> None:
        """`code` is the type for `struct`; `bound` and `step` are letters of a signature."""
        self.bound, self.step = bound, step
        self.mask: int = 256 ** Struct("<" + code).size - 1
        # By byte order. Values are stored under the mask, so that they wrap as they do in C.
        self.loaded = {order: Struct(order + code) for order in "<>"}
        self.stored = {order: Struct(order + code.upper()) for order in "<>"}


# By the suffix of their entries' names.
VARIABLES = {
    "4": Variable("i", "i", "i"),
    "4u": Variable("I", "u", "i"),
    "8": Variable("q", "l", "l"),
    "8u": Variable("Q", "p", "l"),
}

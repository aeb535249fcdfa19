"""What compiled code can do beyond arithmetic and calls. `lowering.intrinsics` has their machine code.

As in C, nothing checks an address.
"""

import ctypes
from typing import Any, TypeVar

import numpy as np

from inspector.compiled.registry import COMPILED, AnyFunction, Compiled, from_word, to_word, wrapped
from inspector.compiled.structs import pointer_to, struct_of

WORD, HALF_WORD, BYTE = np.dtype("i8"), np.dtype("i4"), np.dtype("u1")
_Struct = TypeVar("_Struct")
_process = ctypes.CDLL(None)


def rows_at(row: np.dtype[Any], address: int) -> Any:
    """A pointer. It has no end to count from, so row -1 is the one before the address."""
    return pointer_to(row, address)


def struct_at(address: int) -> _Struct:  # type: ignore[type-var]
    """Return it or pass it on, and it has the class that is declared there."""
    return struct_of(address)  # type: ignore[no-any-return]


def prefetch(rows: Any, index: int) -> None:
    """For writing."""


def swap_bytes(word: int) -> int:
    return int.from_bytes(word.to_bytes(8, "big", signed=True), "little", signed=True)


def divide_unsigned(dividend: int, divisor: int) -> int:
    return wrapped(dividend % 2**64 // (divisor % 2**64))


def address_of(function: AnyFunction) -> int:
    """What the name of a compiled function stands for, where it is not called."""
    return COMPILED[function].address


def call(code: int, *arguments: object) -> int:
    """A compiled function, by its address. It must be given all its arguments."""
    return call_with(code, [*map(to_word, arguments)])


def call_with(code: int, arguments: list[int]) -> int:
    """As `call`, with as many of the `MOST_PARAMETERS` words as the function takes."""
    function: Compiled = ctypes.cast(code, ctypes.py_object).value
    return to_word(function.face(*map(from_word, arguments, function.kinds)))


def call_without_gil(code: int, arguments: list[int]) -> int:
    """As `call_with`, and other threads may use the interpreter meanwhile."""
    return call_with(code, arguments)


def call_c(function: str | int, *arguments: object) -> int:
    """A C function of words and pointers, by its name or address."""
    prototype: Any = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(arguments))
    target = prototype((function, _process) if isinstance(function, str) else function)
    return int(target(*map(to_word, arguments)))

"""What compiled code can do beyond arithmetic and calls. `lowering.intrinsics` has their code."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

WORD, HALF_WORD, BYTE = np.dtype("i8"), np.dtype("i4"), np.dtype("u1")
_Struct = TypeVar("_Struct")
_MISUSE = TypeError("only compiled code may call a primitive")


def rows_at(row: np.dtype[Any], address: int) -> NDArray[Any]:
    """An array with no end, and no checks."""
    raise _MISUSE


def struct_at(address: int) -> _Struct:  # type: ignore[type-var]
    """Return it or pass it on, and it has the class that is declared there."""
    raise _MISUSE


def prefetch(address: int) -> None:
    """For writing."""
    raise _MISUSE


def swap_bytes(word: int) -> int:
    raise _MISUSE


def call(code: int, *arguments: object) -> int:
    """A compiled function, by its address."""
    raise _MISUSE


def call_with(code: int, arguments: list[int]) -> int:
    """As `call`, with as many of the `MOST_PARAMETERS` words as the function takes."""
    raise _MISUSE


def call_c(function: str | int, *arguments: int) -> int:
    """A C function of words, by its name or address."""
    raise _MISUSE

"""Where probes keep the general registers that they borrow. Under emulation, memory would cost far more."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_VECTOR_INSTRUCTION = re.compile(r"[\n;:][\t ]*((?:[vw][a-z]+|\.insn)[\t ][^\n]*)")
_NUMBER = re.compile(r"\d+")
_NEVER_PASSED_OR_PRESERVED = range(16, 24)  # vector registers


class Borrowing(NamedTuple):
    """Code that leaves the condition code alone. Ticks borrow %r1, and entry probes also %r0."""

    take_one: str
    return_one: str
    undo_carry: str  # for a subtraction of `{}` that passed zero in the low half
    take_two: str
    return_two: str


_IN_ACCESS_REGISTERS = Borrowing(
    "sar %a2, %r1",
    "ear %r1, %a2",
    "lay %r1, {}(%r1)",
    "sar %a5, %r0\nsrlg %r0, %r0, 32\nsar %a6, %r0\nsar %a7, %r1\nsrlg %r1, %r1, 32\nsar %a8, %r1",
    "ear %r0, %a6\nsllg %r0, %r0, 32\near %r0, %a5\near %r1, %a8\nsllg %r1, %r1, 32\near %r1, %a7",
)


def spare_vectors(assembly: str) -> list[int]:
    """Those that the whole unit leaves alone, since GCC keeps values there across calls of functions that
    it knows. Only a compiler is sure to follow the ABI."""
    vector_code = "\n".join(set(_VECTOR_INSTRUCTION.findall(assembly)))
    if "vlm" in vector_code or "\t.ident\t" not in assembly:
        return []
    named = set(_NUMBER.findall(vector_code))
    return [number for number in _NEVER_PASSED_OR_PRESERVED if str(number) not in named]


def borrowing_with(spares: Sequence[int]) -> Borrowing:
    """A vector register takes half the time."""
    if not spares:
        return _IN_ACCESS_REGISTERS
    vector = spares[-1]
    return Borrowing(
        f"{put_away(1, vector, 1)}\nlghi %r1, 0",
        taken_back(1, vector, 1),
        "",
        _encoded(f"e7{vector % 16:x}010000862"),  # vlvgp VECTOR, %r0, %r1
        f"{taken_back(0, vector, 0)}\n{taken_back(1, vector, 1)}",
    )


def put_away(general: int, spare: int, half: int) -> str:
    return _encoded(f"e7{spare % 16:x}{general:x}000{half}3822")  # vlvgg


def taken_back(general: int, spare: int, half: int) -> str:
    return _encoded(f"e7{general:x}{spare % 16:x}000{half}3421")  # vlgvg


def _encoded(digits: str) -> str:
    """Six bytes as an instruction, in a unit whose own CPU may have no vectors."""
    return f".insn rilu, 0x{digits[:2]}0{digits[3]}00000000, %r{int(digits[2], 16)}, 0x{digits[4:]}"

"""Where probes keep the general registers that they borrow. Under emulation, memory would cost far more."""

import re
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


IN_ACCESS_REGISTERS = Borrowing(
    "sar %a2, %r1",
    "ear %r1, %a2",
    "lay %r1, {}(%r1)",
    "sar %a5, %r0\nsrlg %r0, %r0, 32\nsar %a6, %r0\nsar %a7, %r1\nsrlg %r1, %r1, 32\nsar %a8, %r1",
    "ear %r0, %a6\nsllg %r0, %r0, 32\near %r0, %a5\near %r1, %a8\nsllg %r1, %r1, 32\near %r1, %a7",
)


def borrowing_for(assembly: str) -> Borrowing:
    """A vector register takes half the time. It has to be one that the whole unit leaves alone, since GCC
    keeps values there across calls of functions that it knows. Only a compiler is sure to follow the ABI."""
    vector_code = "\n".join(set(_VECTOR_INSTRUCTION.findall(assembly)))
    named = set(_NUMBER.findall(vector_code))
    free = [number for number in _NEVER_PASSED_OR_PRESERVED if str(number) not in named]
    if not free or "vlm" in vector_code or "\t.ident\t" not in assembly:
        return IN_ACCESS_REGISTERS
    vector = free[-1] - 16
    return Borrowing(
        _encoded(f"e7{vector}100013822") + "\nlghi %r1, 0",  # vlvgg VECTOR, %r1, 1
        return_one := _encoded(f"e71{vector}00013421"),  # vlgvg %r1, VECTOR, 1
        "",
        _encoded(f"e7{vector}010000862"),  # vlvgp VECTOR, %r0, %r1
        _encoded(f"e70{vector}00003421") + f"\n{return_one}",  # vlgvg %r0, VECTOR, 0
    )


def _encoded(digits: str) -> str:
    """Six bytes as an instruction, in a unit whose own CPU may have no vectors."""
    return f".insn rilu, 0x{digits[:2]}0{digits[3]}00000000, %r{digits[2]}, 0x{digits[4:]}"
